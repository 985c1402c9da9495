// Havoc behind a checksum. Nearly every mutant of a sealed input fails the same check, so these
// are shown to the spy first, and have that field mended.
#include "base/memory.h"
#include "fuzz/cmplog.h"
#include "fuzz/i2s/fixup.h"
#include "fuzz/i2s/i2s.h"
#include "fuzz/mutators/stack.h"

enum {
    SEAL_BATCHES = 4, // in a round,
    MIN_MENDED = 4,   // as long as so many mutants of each have needed mending
    MAX_SEALS = 3,    // in one mutant: a checksum may lie inside another
    MAX_DEPTH = 2,    // operators; more would mostly break something that cannot be mended
};

struct seal_stage {
    struct stage stage;
    struct lottery lottery;
    struct batch mended;
};

static void draft_mutants(struct seal_stage *sealer, struct round *round)
{
    struct input entry = entry_input(round->entry);
    struct origin origin = round_origin(round);
    while (!batch_is_full(round->batch)) {
        struct mutant mutant = {.data = batch_draft(round->batch, entry),
                                .size = entry.size,
                                .min_size = entry.size,
                                .max_size = entry.size,
                                .random = round->random,
                                .dictionary = round->options->dictionary};
        stack_operators(&sealer->lottery, 1 + random_below(round->random, MAX_DEPTH), &mutant,
                        &origin);
        batch_add(round->batch, mutant.size, origin);
    }
}

// Replaces the batch by those of its inputs that had broken a check, with that mended. Inputs
// that have been mended before are judged on the way.
static bool mend_batch(struct seal_stage *sealer, struct round *round, struct operand_log log,
                       bool first, struct error *error)
{
    struct batch *batch = round->batch;
    struct batch *mended = &sealer->mended;
    spy_execute(round, ALL_SITES);
    mended->count = 0;
    for (size_t i = 0; i < batch->count; i++) {
        struct input input = batch->inputs[i];
        struct edit edits[MAX_FIELDS];
        if (batch->runs[i].outcome == OUTCOME_EXIT &&
            mend(log, batch->runs[i].operands, input, round->random, edits) > 0 &&
            edited_size(input.size, edits) == input.size)
            batch_add(mended, edit_apply(batch_draft(mended, input), input.size, edits),
                      batch->origins[i]);
    }
    if (!(first ? spy_dismiss : round_flush)(round, error))
        return false;
    for (size_t i = 0; i < mended->count; i++) {
        batch_draft(batch, mended->inputs[i]);
        batch_add(batch, mended->inputs[i].size, mended->origins[i]);
    }
    return true;
}

static bool fuzz_sealed(struct seal_stage *sealer, struct round *round, struct operand_log log,
                        struct error *error)
{
    size_t mended = MIN_MENDED;
    for (int i = 0; i < SEAL_BATCHES && mended >= MIN_MENDED && !round_is_over(round); i++) {
        draft_mutants(sealer, round);
        mended = 0;
        for (int seal = 0; seal < MAX_SEALS && round->batch->count > 0; seal++) {
            if (!mend_batch(sealer, round, log, seal == 0, error))
                return false;
            mended += round->batch->count;
        }
        if (!round_flush(round, error))
            return false;
    }
    return true;
}

static bool seal(struct stage *self, struct round *round, struct error *error)
{
    struct input entry = entry_input(round->entry);
    struct operand_log log = spy_on(round, entry);
    bool ok = !is_sealed(log, entry, round->random) ||
              fuzz_sealed((struct seal_stage *)self, round, log, error);
    operand_log_free(log);
    return ok;
}

static void close_stage(struct part *self)
{
    batch_close(&((struct seal_stage *)self)->mended);
}

struct stage *seal_stage(void)
{
    struct seal_stage *sealer = allocate(1, sizeof *sealer);
    sealer->stage = (struct stage){.part.close = close_stage, .name = "mend", .run = seal};
    lottery_add_family(&sealer->lottery, 0, OPERATOR_RESIZES);
    batch_open(&sealer->mended);
    return &sealer->stage;
}
