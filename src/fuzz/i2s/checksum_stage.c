// Havoc behind a checksum. Nearly every mutant of such an input fails the same check, so these
// are shown to the cmplog executor first, and have that field fixed up.
#include "base/memory.h"
#include "fuzz/cmplog.h"
#include "fuzz/i2s/fixup.h"
#include "fuzz/i2s/i2s.h"

enum {
    CHECKSUM_BATCHES = 4, // in a round,
    MIN_FIXED = 4,        // as long as so many mutants of each have needed a fix-up
    MAX_CHECKSUMS = 3,    // in one mutant: a checksum may lie inside another
};

struct checksum_stage {
    struct stage stage;
    struct mutator *mutator;
    struct batch fixed;
};

static void draft_mutants(struct checksum_stage *self, struct round *round)
{
    struct input entry = entry_input(round->entry);
    struct origin origin = round_origin(round);
    while (!batch_is_full(round->batch)) {
        struct mutant mutant = {.data = batch_draft(round->batch, entry),
                                .size = entry.size,
                                .min_size = entry.size,
                                .max_size = entry.size,
                                .random = round->random,
                                .dictionary = round->options->dictionary,
                                .is_session = round_has_sessions(round)};
        self->mutator->mutate(self->mutator, &mutant, &origin);
        batch_add(round->batch, mutant.size, origin);
    }
}

// Replaces the batch by those of its inputs that had broken a check, with that fixed up. Inputs
// that have been fixed up before are judged on the way.
static bool fix_batch(struct checksum_stage *self, struct round *round, struct operand_log log,
                      bool first, struct error *error)
{
    struct batch *batch = round->batch;
    struct batch *fixed = &self->fixed;
    cmplog_execute(round, ALL_SITES);
    fixed->count = 0;
    for (size_t i = 0; i < batch->count; i++) {
        struct input input = batch->inputs[i];
        struct edit edits[MAX_FIELDS];
        if (batch->runs[i].outcome == OUTCOME_EXIT &&
            fixup(log, batch->runs[i].operands, input, round->random, edits) > 0 &&
            edited_size(input.size, edits) == input.size)
            batch_add(fixed, edit_apply(batch_draft(fixed, input), input.size, edits),
                      batch->origins[i]);
    }
    if (!(first ? cmplog_dismiss : round_flush)(round, error))
        return false;
    for (size_t i = 0; i < fixed->count; i++)
        batch_add_copy(batch, fixed->inputs[i], fixed->origins[i]);
    return true;
}

static bool fuzz_checksummed(struct checksum_stage *self, struct round *round,
                             struct operand_log log, struct error *error)
{
    size_t fixed = MIN_FIXED;
    for (int i = 0; i < CHECKSUM_BATCHES && fixed >= MIN_FIXED && !round_is_over(round); i++) {
        draft_mutants(self, round);
        fixed = 0;
        for (int pass = 0; pass < MAX_CHECKSUMS && round->batch->count > 0; pass++) {
            if (!fix_batch(self, round, log, pass == 0, error))
                return false;
            fixed += round->batch->count;
        }
        if (!round_flush(round, error))
            return false;
    }
    return true;
}

static bool run_stage(struct stage *self, struct round *round, struct error *error)
{
    struct input entry = entry_input(round->entry);
    struct operand_log log = cmplog_of(round, entry);
    bool ok = !has_checksum(log, entry, round->random) ||
              fuzz_checksummed((struct checksum_stage *)self, round, log, error);
    operand_log_free(log);
    return ok;
}

static void close_stage(struct part *self)
{
    batch_close(&((struct checksum_stage *)self)->fixed);
}

struct stage *checksum_stage(struct mutator *mutator)
{
    struct checksum_stage *self = allocate(1, sizeof *self);
    self->stage = (struct stage){
        .part = {.close = close_stage, .inner = &mutator->part}, .name = "mend", .run = run_stage};
    self->mutator = mutator;
    batch_open(&self->fixed);
    return &self->stage;
}
