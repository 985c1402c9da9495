// Crashes, hangs and lost runs: which are worth a second look, and what that look shows.
#pragma once

#include "base/map.h"
#include "coverage/fault_map.h"
#include "fuzz/runner.h"
#include "fuzz/schedules.h"

// The crashes of one signal, or the hangs, that have had a second look.
struct fault_record {
    struct fault_map confirmed, refuted;
    uint64_t next_retry; // the execution from which a look-alike of a refuted one gets a look too
};

// A zeroed struct has seen no fault.
struct faults {
    struct fault_record crashes[NSIG], hangs;
    struct map lost_crashes; // how many have been confirmed, by the loss's reason and the signal
    uint64_t hang_check_ms, loss_check_ms; // spent on second looks
    struct schedules schedules;
};

// Whether a run that did not exit is unlike those before it, and we can afford to look at it.
bool faults_want(const struct faults *faults, const struct runner *runner, const struct run *run);
// Whether there is time for a second look at a time-out.
bool faults_afford_hang(const struct faults *faults, const struct runner *runner);

// Runs a crashing input natively, and reports it as confirmed or not. A request to stop waits.
bool faults_check_crash(struct faults *faults, struct runner *runner, struct input input,
                        struct origin origin, const struct run *run, struct error *error);
// Reports a crash or a deadlock that has come twice under this schedule.
bool faults_save_scheduled(struct faults *faults, struct runner *runner, struct input input,
                           struct origin origin, const struct run *run, uint32_t schedule,
                           struct error *error);
// Runs natively an input whose run was lost, and reports it if it crashes.
bool faults_check_loss(struct faults *faults, struct runner *runner, struct input input,
                       struct origin origin, const struct run *run, struct error *error);
// Gives a timed-out input more time, and reports it if it still hangs. `*again` is that run.
bool faults_check_hang(struct faults *faults, struct runner *runner, struct input input,
                       struct origin origin, const struct run *run, struct run *again,
                       struct error *error);
// Runs a fault that an earlier run of the campaign saved, so that its like is known.
bool faults_recall(struct faults *faults, struct runner *runner, enum finding_kind kind,
                   struct input input, uint32_t schedule, struct error *error);
void faults_close(struct faults *faults);

uint32_t faults_native_timeout_ms(const struct runner *runner);
