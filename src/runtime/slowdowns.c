#include "runtime/slowdowns.h"

#include "runtime/guest.h"
#include "runtime/paths.h"

enum {
    TIMED_RUNS = 8 // of each worker, whose first are slowed by page faults
};

static void describe(struct slowdown *slowdown, const struct thread *thread,
                     enum slowdown_kind kind)
{
    const struct registers *regs = &thread->regs;
    slowdown->kind = kind;
    slowdown->call = (uint32_t)regs->rax;
    slowdown->rip = regs->rcx;
    slowdown->rsp = regs->rsp;
    slowdown->rbp = regs->rbp;
    copy_readable(slowdown->stack, regs->rsp, sizeof slowdown->stack);
    uint64_t path = paths_first_path(regs);
    slowdown->path[path ? copy_readable(slowdown->path, path, sizeof slowdown->path - 1) : 0] =
        '\0';
}

void slowdowns_note_snapshot(struct thread *thread)
{
    describe(&SHARED->results.early_snapshot, thread, SLOWDOWN_CALL);
    SHARED->results.early_snapshot.nanoseconds = 0;
}

void slowdowns_begin_run(struct guest *guest)
{
    struct run_timing *timing = &guest->timing;
    timing->awaits_input = timing->runs_timed < TIMED_RUNS;
    timing->run_began = timing->awaits_input ? clock_of_kernel(CLOCK_MONOTONIC) : 0;
    timing->runs_timed += timing->awaits_input;
    timing->has_made_call = false;
}

void slowdowns_check_input(struct guest *guest)
{
    struct run_timing *timing = &guest->timing;
    uint64_t *least = &SHARED->results.early_snapshot.nanoseconds;
    if (SHARED->results.notes.read_input && timing->has_made_call) {
        uint64_t time = clock_of_kernel(CLOCK_MONOTONIC) - timing->run_began;
        *least = *least ? smaller(*least, time) : time;
    }
    timing->awaits_input = !SHARED->results.notes.read_input;
    timing->has_made_call = true;
}

void slowdowns_need_fork(struct guest *guest, enum slowdown_kind kind)
{
    if (!guest->running || kernel_has_taken_over(guest))
        return;
    if (!SHARED->results.notes.needed_fork)
        describe(&SHARED->results.fork, &guest->main_thread, kind);
    originals_abandon(&guest->originals);
    SHARED->results.notes.needed_fork = guest->irreversible = true;
}

void slowdowns_note_exit(const struct guest *guest)
{
    SHARED->results.worker_exited = clock_of_kernel(CLOCK_MONOTONIC) - guest->timing.start_time;
}

void slowdowns_note_reaped(void)
{
    struct results *results = &SHARED->results;
    results->fork.nanoseconds =
        results->worker_exited ? clock_of_kernel(CLOCK_MONOTONIC) - results->worker_exited : 0;
    results->worker_exited = 0;
}
