// How the target ends on an input, as the witness inside it sees that in a native run.
#pragma once

#include "abi/crash_dump.h"
#include "target/target.h"

struct inquest {
    struct run run;                // the outcome, the code and the kind of crash alone
    struct testimony *testimony;   // with its sizes in range; NULL if the witness saw nothing
    const struct samples *samples; // if it was stopped at the memory limit under WATCH_MEMORY
    bool was_handled;              // the target has a handler of its own for that signal
    bool is_static;                // it, or a program that it started
    bool has_traceback;            // Go's run-time has printed one
    char program[4096];            // the last static one, or else the target
    char *errors;                  // the end of its stderr, or a Go traceback; any bytes but NUL
};

struct inquest_plan {
    uint32_t timeout_ms; // a target that is filling memory gets longer, to reach the limit
    uint32_t watches;
    int extra_signal, exit_status; // as in a testimony
};

// One run. Both kinds obey the stop flag of the harness's native executor, and must be closed even
// after a failure.
bool inquest_open_once(struct inquest *inquest, const struct harness *harness, struct input input,
                       struct inquest_plan plan, struct error *error);
// As many as it takes to see the place, with that executor's time-out. `expects_flood` saves one
// if the target does reach the memory limit.
bool inquest_open(struct inquest *inquest, const struct harness *harness, struct input input,
                  bool expects_flood, struct error *error);
void inquest_close(struct inquest *inquest);

static inline bool inquest_has_state(const struct inquest *inquest, enum testimony_state state)
{
    return inquest->testimony && inquest->testimony->state == state;
}

static inline bool inquest_has_signal(const struct inquest *inquest)
{
    return inquest_has_state(inquest, TESTIMONY_HANDLED) ||
           inquest_has_state(inquest, TESTIMONY_FATAL);
}

static inline bool run_is_flood(const struct run *run)
{
    return run->outcome == OUTCOME_CRASH && run->crash == CRASH_MEMORY;
}

// Whether Rust's run-time has panicked, by its message or by the witness.
bool inquest_shows_panic(const struct inquest *inquest);
