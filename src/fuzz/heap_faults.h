// Runs inputs under the heap checker, and saves those that have a new fault.
#pragma once

#include "base/map.h"
#include "fuzz/runner.h"

// A zeroed struct knows of no fault.
struct heap_faults {
    struct map known; // the signatures of saved faults
    bool given_up;
    bool lacks_allocator; // so that only the stack and the globals are checked
    uint64_t spent_us;
    uint64_t spent_work; // in branches, which unlike time repeat
    uint64_t run_cost;   // lately, as heap_faults_cost counts
};

// The option's, or HEAP_CHECK_OFF if the checker cannot be used on this target.
enum heap_check_mode heap_faults_mode(const struct heap_faults *faults,
                                      const struct runner *runner);
// The checker's microseconds so far. A campaign that must repeat goes by a model.
uint64_t heap_faults_cost(const struct heap_faults *faults, const struct runner *runner);
// What a run costs in that model without the checker, in branches.
uint64_t heap_faults_plain_work(const struct run *run);

// For 1 to BATCH_MAX_INPUTS inputs. With `must_finish`, a request to stop waits for them.
bool heap_faults_seek(struct heap_faults *faults, struct runner *runner, const struct input *inputs,
                      const struct origin *origins, size_t count, bool must_finish,
                      struct error *error);
// For a fault that an earlier run of the campaign saved, so that its like is not saved again.
void heap_faults_recall(struct heap_faults *faults, struct runner *runner, struct input input);

void heap_faults_close(struct heap_faults *faults);
