// How the target ends on an input, as the crash handler inside it sees that in a native run.
#pragma once

#include "abi/crash_dump.h"
#include "exec/back_end.h"

struct inspection_plan {
    struct request request; // a target that is filling memory gets longer, to reach the limit
    uint32_t watches;
    int extra_signal, exit_status; // as in a crash dump
    // Of an earlier run with this plan. This one ends there, and is shown to the request's
    // observer.
    const struct crash_dump *hold_at;
};

struct inspection {
    struct run run;                // the outcome, the code and the kind of crash alone
    struct crash_dump *dump;       // with its sizes in range; NULL if the crash handler saw nothing
    struct inspection_plan plan;   // of the run that gave that
    const struct samples *samples; // if it was stopped at the memory limit under WATCH_MEMORY
    bool was_handled;              // the target has a handler of its own for that signal
    bool is_static;                // it, or a program that it started
    bool has_traceback;            // Go's run-time has printed one
    char program[4096];            // the last static one, or else the target
    char *errors;                  // the end of its stderr, or a Go traceback; any bytes but NUL
};

// One run. Both kinds must be closed even after a failure.
bool inspection_open_once(struct inspection *inspection, const struct executor_setup *setup,
                          struct input input, struct inspection_plan plan, struct error *error);
// As many as it takes to see the place. `expects_flood` saves one if the target does reach the
// memory limit.
bool inspection_open(struct inspection *inspection, const struct executor_setup *setup,
                     struct request request, struct input input, bool expects_flood,
                     struct error *error);
// Runs the input up to the inspection's crash dump once more, for the observer.
bool inspection_show(const struct inspection *inspection, const struct executor_setup *setup,
                     struct input input, struct observer *observer, struct error *error);
void inspection_close(struct inspection *inspection);

static inline bool inspection_has_state(const struct inspection *inspection,
                                        enum crash_dump_state state)
{
    return inspection->dump && inspection->dump->state == state;
}

static inline bool inspection_has_signal(const struct inspection *inspection)
{
    return inspection_has_state(inspection, CRASH_DUMP_HANDLED) ||
           inspection_has_state(inspection, CRASH_DUMP_FATAL);
}

static inline bool run_is_flood(const struct run *run)
{
    return run->outcome == OUTCOME_CRASH && run->crash == CRASH_MEMORY;
}

// Whether Rust's run-time has panicked, by its message or by the crash handler.
bool inspection_shows_panic(const struct inspection *inspection);
