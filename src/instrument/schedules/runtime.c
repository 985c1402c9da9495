// A schedule is a seed. It draws how many accesses a turn has on average, how many go by before the
// first is cut short, the threads' priorities, and then each turn's length.
#include "abi/crash_dump.h"
#include "runtime/client.h"
#include "runtime/guest.h"
#include "runtime/hold.h"

#define DUMP ((struct crash_dump *)SHARED->clients.schedules)

enum {
    USUAL_SCHEDULE = 1, // that of all other runs
    MAX_TURN_BITS = 14,
    FEW_TURNS = 4, // most races need only one or two at the right place
    MAX_QUIET_BITS = 22,
    TURNS_PER_DOUBLING = 128, // of their length, so that a long run is not slowed much
    LONELY_ACCESSES = 4096,   // between looks, while no other thread can run
    SHOWN_CORES = 3,          // a mask of two, so that the guest uses threads wherever it is bound
};

struct schedule_plan {
    uint32_t turn_bits, turns, max_turns; // those that are cut short
    bool is_quiet;
};

#define PLAN ((struct schedule_plan *)(DUMP + 1))

_Static_assert(sizeof *DUMP + sizeof *PLAN <= sizeof SHARED->clients.schedules, "abi/clients.h");

static uint32_t draw(struct thread *thread, uint32_t bound)
{
    return random_below(&thread->guest->state.scheduler.random, bound);
}

static bool is_on(const struct thread *thread)
{
    return thread->guest->state.scheduler.has_priorities && PLAN->turns < PLAN->max_turns &&
           !kernel_has_taken_over(thread->guest);
}

static void may_switch(struct thread *thread)
{
    if (!is_on(thread) || PLAN->is_quiet)
        return;
    unsigned bits = (unsigned)smaller(PLAN->turn_bits + PLAN->turns / TURNS_PER_DOUBLING, 30);
    thread->accesses = 1 + draw(thread, 2U << bits);
}

static void begin_run(struct thread *thread)
{
    uint32_t schedule = SHARED->batch.schedule + SHARED->results.done;
    thread->accesses = 0;
    if (schedule <= USUAL_SCHEDULE)
        return;
    scheduler_draw_priorities(thread->guest, schedule);
    *PLAN = (struct schedule_plan){.turn_bits = 1 + draw(thread, 1 + draw(thread, MAX_TURN_BITS))};
    PLAN->max_turns = draw(thread, 3) ? 1 + draw(thread, FEW_TURNS) : UINT32_MAX;
    PLAN->is_quiet = draw(thread, 3) == 0;
    thread->accesses = 1 + draw(thread, 1U << draw(thread, MAX_QUIET_BITS));
    may_switch(thread);
}

static void serve(struct thread *thread)
{
    if (!is_on(thread))
        return;
    PLAN->is_quiet = false;
    thread->accesses = LONELY_ACCESSES;
    if (thread->step || !scheduler_has_choice(thread))
        return;
    PLAN->turns++;
    may_switch(thread);
    scheduler_preempt(thread);
}

static void after_syscall(struct thread *thread, long result)
{
    if (thread->regs.rax != __NR_sched_getaffinity || result <= 0)
        return;
    memset((void *)thread->regs.rdx, 0, (size_t)result);
    *(uint8_t *)thread->regs.rdx = SHOWN_CORES;
}

// The crash dump.

static void copy_stack(uint64_t rsp)
{
    // An overflow leaves the stack pointer in a guard page, or further.
    uint64_t start = rsp - RED_ZONE_BYTES;
    while (start < rsp + sizeof DUMP->stack &&
           !(DUMP->stack_size = copy_readable(DUMP->stack, start, sizeof DUMP->stack)))
        start = page_down(start) + PAGE_BYTES;
    DUMP->stack_address = DUMP->stack_size ? start : 0;
}

static void copy_maps(void)
{
    long size = read_whole_file("/proc/thread-self/maps", DUMP->maps, sizeof DUMP->maps);
    DUMP->maps_size = size < 0 ? 0 : (uint32_t)size;
}

// A fault says more than the signal by which it ends the process, or its handler does.
static void signalled(struct thread *thread, const siginfo_t *info, const greg_t *context)
{
    bool has_fault = DUMP->state == CRASH_DUMP_FATAL &&
                     (DUMP->signal == info->si_signo || thread->task->signals.crash.frame);
    if (!context && has_fault)
        return;
    greg_t *registers = DUMP->registers;
    if (context) {
        memcpy(registers, context, sizeof DUMP->registers);
    } else {
        registers_to_context(&thread->regs, registers);
        registers[REG_RIP] = (greg_t)thread->regs.rcx;
    }
    DUMP->first_pid = DUMP->pid = thread->guest->pid;
    DUMP->tid = thread->task->id;
    DUMP->signal = info->si_signo;
    DUMP->code = context ? info->si_code : SI_TKILL;
    DUMP->address = (uint64_t)info->si_addr;
    DUMP->code_size =
        copy_readable(DUMP->code_bytes, (uint64_t)registers[REG_RIP], sizeof DUMP->code_bytes);
    copy_stack((uint64_t)registers[REG_RSP]);
    copy_maps();
    DUMP->state = CRASH_DUMP_FATAL;
    hold_at_signal(thread, info, context);
}

const struct runtime_client schedules_runtime = {
    .serve = serve,
    .begin_run = begin_run,
    .after_syscall = after_syscall,
    .may_switch = may_switch,
    .signalled = signalled,
};
