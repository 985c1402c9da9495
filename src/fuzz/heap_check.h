// Chooses which of a campaign's inputs run again under the heap checker, and when.
// It changes nothing else: the campaign makes the same inputs with it as without.
#pragma once

#include "base/random.h"
#include "fuzz/backlog.h"
#include "fuzz/heap_faults.h"

// A zeroed struct is ready for use.
struct heap_check {
    struct heap_faults faults;
    struct backlog entries; // that wait to fill a batch, or for the budget; all of one context

    // Copies of an even sample of the inputs since the last was checked.
    struct input sample[BATCH_MAX_INPUTS];
    struct origin sample_origins[BATCH_MAX_INPUTS];
    uint32_t offered;
    struct random random;

    uint64_t sample_cost, large_cost; // as heap_faults_cost counts
    uint64_t campaign_work;           // in branches, for a campaign that must repeat
};

void heap_check_close(struct heap_check *check);

// Sees every batch that the campaign has run, and checks as much as the mode and the budget allow.
bool heap_check_batch(struct heap_check *check, struct runner *runner, const struct input *inputs,
                      const struct origin *origins, const struct run *runs, size_t count,
                      struct error *error);
// For an input of such a batch that has joined the corpus, or replaced an entry by trimming. It
// may wait until heap_check_finish.
bool heap_check_entry(struct heap_check *check, struct runner *runner, struct input input,
                      struct origin origin, struct error *error);
// The same for an entry that has been in no such batch.
bool heap_check_unseen(struct heap_check *check, struct runner *runner, struct input input,
                       struct origin origin, struct error *error);
// Checks as many of the entries that wait as the budget allows.
bool heap_check_catch_up(struct heap_check *check, struct runner *runner, struct error *error);
// Checks them all, and forgets the sample, before another context is selected.
bool heap_check_leave_context(struct heap_check *check, struct runner *runner, struct error *error);
// Gives them a last allowance, even if the campaign has been told to stop, and tells of any rest.
bool heap_check_finish(struct heap_check *check, struct runner *runner, struct error *error);
