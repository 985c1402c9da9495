// Records the first call of each function, and what happens until it returns.
#include <sys/mman.h>

#include "instrument/calls/runtime_arguments.h"
#include "instrument/calls/shared.h"
#include "runtime/client.h"

#define CALL_MAP ((struct call_map *)SHARED->clients.calls)

// Other threads and children have stacks of their own, and no snapshot can be taken in them.
static bool is_main_task(const struct guest *guest)
{
    return !guest->state.descriptors.released ||
           (!guest->executed && sys(getpid) == guest->worker_pid);
}

static uint32_t count_edges(void)
{
    const struct counters *counters = &SHARED->counters;
    uint32_t count = 0;
    for (uint32_t group = 0; group < SHARED->cache.group_count; group++)
        for (uint32_t i = 0; counters->marks[group] && i < GROUP_SLOTS; i++)
            count += counters->slots[group * GROUP_SLOTS + i] != 0;
    return count;
}

static struct call_totals note_event(const struct guest *guest)
{
    CALL_MAP->totals.events++;
    CALL_MAP->totals.edges = guest->running ? count_edges() : 0;
    return CALL_MAP->totals;
}

// Ends the calls whose return addresses lie below `stack`, which longjmp may have passed over.
static void leave_calls(const struct guest *guest, uint64_t stack)
{
    while (CALL_MAP->innermost) {
        struct first_call *record =
            &CALL_MAP->records[(CALL_MAP->innermost - 1U) % MAX_WATCHED_FUNCTIONS];
        if (record->stack >= stack || record->left.events || !is_main_task(guest))
            return;
        record->left = note_event(guest);
        CALL_MAP->innermost = record->outer;
    }
}

static void enter_call(const struct thread *thread, uint32_t id)
{
    struct first_call *record = &CALL_MAP->records[id];
    if (record->entered.events || !is_main_task(thread->guest))
        return;
    record->entered = note_event(thread->guest);
    record->stack = thread->regs.rsp;
    copy_in(&record->return_address, record->stack, sizeof record->return_address);
    calls_classify_arguments(thread, record->arguments);
    record->outer = CALL_MAP->innermost;
    CALL_MAP->innermost = (uint16_t)(id + 1);
}

static void serve(struct thread *thread)
{
    if (thread->task != &thread->guest->state.main_task)
        return;
    bool returns = thread->target >= ABOUT_TO_RETURN;
    leave_calls(thread->guest, thread->regs.rsp + (returns ? sizeof(uint64_t) : 0));
    if (!returns)
        enter_call(thread, (uint32_t)thread->target);
}

static bool has_read_first_byte(const struct thread *thread, long result)
{
    const struct registers *regs = &thread->regs;
    struct guest *guest = thread->guest;
    switch (regs->rax) {
    case __NR_read:
    case __NR_readv:
        return calls_input_offset(guest, regs->rdi) == result;
    case __NR_pread64:
    case __NR_preadv:
        return regs->r10 == 0 && calls_input_offset(guest, regs->rdi) >= 0;
    case __NR_mmap:
        return regs->r9 == 0 && !(regs->r10 & MAP_ANONYMOUS) &&
               calls_input_offset(guest, regs->r8) >= 0;
    default:
        return false;
    }
}

static void after_syscall(struct thread *thread, long result)
{
    uint64_t number = thread->regs.rax;
    if (number == __NR_open || number == __NR_openat)
        CALL_MAP->totals.opens +=
            result >= 0 && calls_input_offset(thread->guest, (uint64_t)result) >= 0;
    else if (result > 0)
        CALL_MAP->totals.reads += has_read_first_byte(thread, result);
}

// A wrapper has executed the program, on a new stack.
static void start(struct thread *thread)
{
    leave_calls(thread->guest, UINT64_MAX);
}

const struct runtime_client calls_runtime = {
    .start = start, .serve = serve, .after_syscall = after_syscall};
