#include "runtime/hold.h"

#include <sys/prctl.h>

#include "runtime/delivery.h"
#include "runtime/fuzzer.h"
#include "runtime/guest.h"

#define HELD (&SHARED->results.held)

enum {
    MARK_OPCODE = 0xc6,
    MARK_BYTES = 7,
    JUMP_OPCODE = 0xe9,
    JUMP_BYTES = 5,
};

// The guest's instruction in whose translation a thread goes on. A stub in the cold code leads back
// there, perhaps after it has marked a group of counters.
static uint64_t instruction_at(uint64_t resume)
{
    if (resume - (uint64_t)SHARED->cache.cold < sizeof SHARED->cache.cold) {
        const uint8_t *code = (const uint8_t *)resume;
        code += *code == MARK_OPCODE ? MARK_BYTES : 0;
        if (*code == JUMP_OPCODE)
            resume = (uint64_t)(code + JUMP_BYTES + *(const int32_t *)(code + 1));
    }
    const struct point *point = delivery_point_before(resume);
    return point ? point->guest : 0;
}

// As the guest's libc has noted it.
static int id_of(const struct guest *guest, const struct task *task)
{
    int kernels = (int)sys(gettid);
    return task->id ? task->id : kernels == guest->worker_pid ? guest->pid : kernels;
}

static struct thread_state *add_thread(const struct guest *guest, const struct task *task,
                                       const struct saved_thread *saved, bool is_in_call)
{
    struct thread_state *state = &HELD->threads[HELD->count++];
    *state =
        (struct thread_state){id_of(guest, task), task->wait.has_begun && task->wait.is_for_lock,
                              .fs_base = saved->fs_base};
    memcpy(&state->vectors, saved->vectors.area, sizeof state->vectors);
    greg_t *registers = state->registers;
    registers_to_context(&saved->regs, registers);
    if (is_in_call) {
        registers[REG_RIP] = (greg_t)saved->regs.rcx;
    } else if (saved->resume == SHARED->cache.dispatcher) {
        registers[REG_RIP] = (greg_t)saved->target;
        registers[REG_RCX] = (greg_t)saved->spill;
    } else {
        registers[REG_RIP] = (greg_t)instruction_at(saved->resume);
    }
    return state;
}

// Gives the running thread's state, which comes first.
static struct thread_state *list_threads(struct thread *thread)
{
    struct guest *guest = thread->guest;
    struct saved_thread now;
    vectors_prepare(&now.vectors);
    thread_save(thread, &now);
    __asm__("fxsave64 %0" : "=m"(now.vectors)); // XSAVE leaves out registers that are unused
    HELD->count = 0;
    struct thread_state *first =
        add_thread(guest, thread->task, &now, thread->exit == EXIT_SYSCALL);
    if (kernel_has_taken_over(guest)) // the others are the kernel's, and run on
        return first;
    FOR_EACH_TASK (task, guest)
        if (task != thread->task && HELD->count < COUNT_OF(HELD->threads))
            add_thread(guest, task, task->saved, task->is_in_call);
    return first;
}

static void hold(const struct thread *thread, enum hold_reason reason, const siginfo_t *info)
{
    const char *program = thread->guest->executable;
    HELD->signal = info->si_signo;
    HELD->code = info->si_code;
    HELD->address = (uint64_t)info->si_addr;
    sys(prctl, PR_SET_DUMPABLE, 1); // or only root could read our memory
    fuzzer_ask((struct question){
        CALL_HOLD, {reason, (uint64_t)sys(getpid)}, program, string_length(program) + 1});
}

void hold_at_finding(struct thread *thread)
{
    hold_at_signal(thread, &(siginfo_t){.si_signo = SIGABRT}, NULL);
}

void hold_at_signal(struct thread *thread, const siginfo_t *info, const greg_t *context)
{
    if (!SHARED->batch.is_observed)
        return;
    struct thread_state *first = list_threads(thread);
    if (context) {
        const mcontext_t *machine = (const mcontext_t *)context;
        memcpy(first->registers, machine->gregs, sizeof first->registers);
        memcpy(&first->vectors, machine->fpregs, sizeof first->vectors);
    }
    hold(thread, HOLD_CRASH, info);
}

void hold_at_deadlock(struct thread *thread)
{
    if (!SHARED->batch.is_observed)
        return;
    // The thread may have been given its turn from another's tick.
    list_threads(thread)->registers[REG_RIP] = (greg_t)thread->regs.rcx;
    hold(thread, HOLD_DEADLOCK, &(siginfo_t){0});
}
