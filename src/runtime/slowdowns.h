// Tells the fuzzer why the snapshot is early and why a run costs a fork, and what each costs.
#pragma once

#include "runtime/thread.h"

struct run_timing {
    uint64_t start_time; // that the worker took
    uint64_t run_began;  // by the kernel's clock, in a worker's first runs
    uint32_t runs_timed;
    bool awaits_input;
    bool has_made_call; // in this run, so the input was not what the first was for
};

// The snapshot is being taken at the thread's system call.
void slowdowns_note_snapshot(struct thread *thread);
void slowdowns_begin_run(struct guest *guest);
// While `awaits_input`, after each system call.
void slowdowns_check_input(struct guest *guest);

// The worker cannot restore itself after this run. For SLOWDOWN_CALL, that is the current call's
// doing.
void slowdowns_need_fork(struct guest *guest, enum slowdown_kind kind);
// In a worker that is about to exit, and in the server once it has.
void slowdowns_note_exit(const struct guest *guest);
void slowdowns_note_reaped(void);
