// Decides what becomes of each run: nothing, a queue entry, a crash or a hang.
#pragma once

#include "coverage/stability.h"
#include "fuzz/backlog.h"
#include "fuzz/faults.h"
#include "fuzz/heap_check.h"
#include "fuzz/host.h"
#include "fuzz/pace.h"

// Set the pointers and zero the rest.
struct evaluator {
    struct runner *runner;
    struct corpus *corpus;
    struct host *host;
    struct stability stability;
    struct faults faults;
    struct heap_check heap_check;
    uint64_t steady_finds; // in a row, whose runs all agreed
    struct pace pace;
    struct backlog time_outs;    // with new edges, for when there is time for a second look
    struct fault_map held_hangs; // their edges
    struct backlog imports;      // for when their context is selected
    bool knows_earlier_faults;   // so a seed's fault may be one that is saved already
    bool takes_rejected_seeds;
};

// Judges up to a batch of runs. This may run the executor, which ends the life of their edge sets.
bool evaluate_runs(struct evaluator *evaluator, const struct input *inputs,
                   const struct origin *origins, const struct run *runs, size_t count,
                   struct error *error);

// Runs one input, and judges it.
bool evaluate_input(struct evaluator *evaluator, struct input input, struct origin origin,
                    struct error *error);
// Takes the second looks at time-outs that there was no time for, as far as there is now.
bool evaluator_catch_up(struct evaluator *evaluator, struct error *error);
// Makes later runs take place in this context.
bool evaluator_select_context(struct evaluator *evaluator, uint32_t context, struct error *error);

// Queues an input of an earlier run of the campaign, whether or not it is still wanted, and without
// reporting it. The last batch was its `count` runs, and all have exited.
bool evaluator_restore(struct evaluator *evaluator, struct input input, struct origin origin,
                       struct run *runs, size_t count, struct error *error);
void evaluator_close(struct evaluator *evaluator);
