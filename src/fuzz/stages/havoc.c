// Havoc, and splicing, which is havoc on a cross of two entries.
#include <sys/param.h>

#include "base/memory.h"
#include "fuzz/parts.h"
#include "fuzz/stages/base.h"

// AFL's figures, for an entry with BASE_ENERGY.
enum {
    HAVOC_RUNS = 256,
    MAX_HAVOC_RUNS = 16 * HAVOC_RUNS, // each find doubles a round's runs, up to this
    SPLICE_RUNS = 32,                 // for each partner
    SPLICE_PARTNERS = 15,
};

struct havoc_stage {
    struct stage stage;
    struct mutator *mutator;
    uint8_t protection[INPUT_MAX_SIZE]; // the current mutant's
};

static bool run_batch(struct havoc_stage *havoc, struct round *round, const struct base *base,
                      struct error *error)
{
    struct origin origin = round_origin(round);
    origin.partner = base->partner;
    struct mutant mutant = base_mutant(base, round);
    while (!batch_is_full(round->batch)) {
        base_draft(base, round->batch, &mutant, havoc->protection);
        havoc->mutator->mutate(havoc->mutator, &mutant, &origin);
        batch_add(round->batch, mutant.size, origin);
    }
    return round_flush(round, error);
}

// Runs at least `runs` mutants, in whole batches.
static bool wreak(struct havoc_stage *havoc, struct round *round, const struct base *base,
                  uint32_t runs, struct error *error)
{
    for (uint32_t done = 0; done < runs && !round_is_over(round); done += BATCH_MAX_INPUTS) {
        size_t known = round->corpus->count;
        if (!run_batch(havoc, round, base, error))
            return false;
        if (round->corpus->count > known && base->partner == NO_ENTRY && runs <= MAX_HAVOC_RUNS / 2)
            runs *= 2;
    }
    return true;
}

static bool havoc_entry(struct stage *self, struct round *round, struct error *error)
{
    struct base base = base_of(round->entry);
    uint32_t runs = HAVOC_RUNS * round->energy / BASE_ENERGY;
    return wreak((struct havoc_stage *)self, round, &base, runs, error);
}

static bool splice_entry(struct stage *self, struct round *round, struct error *error)
{
    // Batches stay full, so a weak entry gets fewer partners rather than fewer runs with each.
    uint32_t partners = SPLICE_PARTNERS * MIN(round->energy, BASE_ENERGY) / BASE_ENERGY;
    uint32_t runs = SPLICE_RUNS * MAX(round->energy / BASE_ENERGY, 1);

    bool ok = true;
    for (uint32_t i = 0; ok && i < partners && !round_is_over(round); i++) {
        struct base base;
        if (!base_cross(&base, round))
            continue;
        ok = wreak((struct havoc_stage *)self, round, &base, runs, error);
        base_close(&base);
    }
    return ok;
}

static struct stage *make_stage(struct stage stage, struct mutator *mutator)
{
    struct havoc_stage *havoc = allocate(1, sizeof *havoc);
    havoc->stage = stage;
    havoc->mutator = mutator;
    return &havoc->stage;
}

struct stage *havoc_stage(struct mutator *mutator)
{
    return make_stage((struct stage){.name = "havoc", .run = havoc_entry}, mutator);
}

struct stage *splice_stage(struct mutator *mutator)
{
    return make_stage((struct stage){.name = "splice", .run = splice_entry}, mutator);
}
