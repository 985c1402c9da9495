// The stages that run a mutator.
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "fuzz/base.h"
#include "fuzz/entry_fields.h"
#include "fuzz/stages/stages.h"
#include "fuzz/time_budget.h"

// AFL's figures, for an entry with BASE_ENERGY.
enum {
    HAVOC_RUNS = 256,
    MAX_HAVOC_RUNS = 16 * HAVOC_RUNS, // each find doubles a round's runs, up to this
    SPLICE_RUNS = 32,                 // for each partner
    SPLICE_PARTNERS = 15,
};

enum {
    // An open-ended round lasts as long as this many average runs, and as long again after each
    // discovery. Most of what an entry has to give comes early. A large one gets fewer in
    // proportion.
    ROUND_RUNS = 256,
    MIN_ROUND_MICROS = 2000, // choosing an entry and preparing it takes a few per cent of this
    MAX_ADVANTAGE = 4,       // the factor for the rounds of a stage that pays better than another
};

struct havoc_stage {
    struct stage stage;
    struct mutator *mutator;
    bool is_open_ended;
    struct yield yield;  // if it is
    uint8_t *protection; // the current mutant's
    size_t protection_capacity;
};

static void fill_batch(struct havoc_stage *havoc, struct round *round, const struct base *base)
{
    struct origin origin = round_origin(round);
    origin.partner = base->partner;
    if (base->partner != NO_ENTRY)
        origin.stage = "splice";
    const struct entry *donor = round_any_entry(round);
    const struct mutant blank = {
        .size = base->size,
        .min_size = round->options->min_length,
        .max_size = round_size_limit_for(round, base->size),
        .random = round->random,
        .dictionary = round->options->dictionary,
        .donor = entry_input(donor),
        .is_session = round_has_sessions(round),
        .fields = base->fields,
        .donor_fields = entry_fields(donor),
    };
    if (base->protection)
        RESERVE(havoc->protection, havoc->protection_capacity, blank.max_size);
    bool is_long = havoc->is_open_ended && runner_wants_long_batches(round->runner);
    while (!(is_long ? batch_is_long : batch_is_full)(round->batch)) {
        struct mutant mutant = blank;
        mutant.data = batch_draft(round->batch, (struct input){base->data, base->size});
        if (base->protection && !base->ignores_protection)
            mutant.protection = memcpy(havoc->protection, base->protection, base->size);
        mutant.own_fields = batch_draft_fields(round->batch);
        havoc->mutator->mutate(havoc->mutator, &mutant, &origin);
        origin.fields = mutant.fields == mutant.own_fields ? mutant.fields : NULL;
        batch_add(round->batch, mutant.size, origin);
    }
}

static bool run_batch(struct havoc_stage *havoc, struct round *round, const struct base *offered,
                      struct error *error)
{
    struct mutator *mutator = havoc->mutator;
    struct base base = *offered;
    if (mutator->begin_batch)
        mutator->begin_batch(mutator, round, &base);
    struct mark mark = mark_now(round);
    fill_batch(havoc, round, &base);
    round->keeps_checksums = base.fields != NULL;
    if (base.data != offered->data)
        base_close(&base);
    bool ok = (havoc->is_open_ended ? round_execute_for_news : round_execute)(round, error);
    round->keeps_checksums = false;
    if (!ok)
        return false;

    double effort = yield_since(round, mark).effort;
    uint32_t finds = round->runner->stats.corpus_found;
    if (!round_evaluate(round, error))
        return false;
    if (mutator->end_batch)
        mutator->end_batch(mutator, round,
                           (struct batch_result){effort, round->runner->stats.corpus_found > finds,
                                                 round->corpus->discoveries > mark.discoveries});
    return true;
}

// Runs at least `runs` mutants, in whole batches.
static bool run_mutants(struct havoc_stage *havoc, struct round *round, const struct base *base,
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
    return run_mutants((struct havoc_stage *)self, round, &base, runs, error);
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
        ok = run_mutants((struct havoc_stage *)self, round, &base, runs, error);
        base_close(&base);
    }
    return ok;
}

// Where a host has two such stages, the one that pays better gets the longer rounds.
static bool run_while_it_pays(struct stage *self, struct round *round, struct error *error)
{
    struct havoc_stage *havoc = (struct havoc_stage *)self;
    struct yield *all = &round->evaluator->host->havoc_yield;
    uint32_t runs = ROUND_RUNS / MAX(round->entry->size / USUAL_MAX_SIZE, 1);
    double usual = runs * runner_mean_effort(round->runner);
    double advantage = yield_ratio(havoc->yield, *all);
    double length = MAX(usual, MIN_ROUND_MICROS) * MIN(advantage, MAX_ADVANTAGE);
    struct base base = base_of(round->entry);
    struct mark start = mark_now(round);
    for (struct mark latest = start; !round_is_over(round);) {
        if (!run_batch(havoc, round, &base, error))
            return false;
        if (has_run_dry(round, &latest, length))
            break;
    }
    struct yield result = yield_since(round, start);
    yield_add_recent(&havoc->yield, result, start.effort);
    yield_add_recent(all, result, start.effort);
    return true;
}

static void close_stage(struct part *self)
{
    free(((struct havoc_stage *)self)->protection);
}

static struct stage *make_stage(struct stage stage, struct mutator *mutator)
{
    struct havoc_stage *havoc = allocate(1, sizeof *havoc);
    havoc->stage = stage;
    havoc->stage.part.close = close_stage;
    havoc->mutator = mutator;
    havoc->is_open_ended = stage.run == run_while_it_pays;
    return &havoc->stage;
}

struct stage *havoc_stage(struct mutator *mutator)
{
    return make_stage(
        (struct stage){.part.inner = &mutator->part, .name = "havoc", .run = havoc_entry}, mutator);
}

struct stage *splice_stage(struct mutator *mutator)
{
    return make_stage((struct stage){.name = "splice", .run = splice_entry}, mutator);
}

struct stage *open_ended_stage(struct mutator *mutator)
{
    return make_stage(
        (struct stage){.part.inner = &mutator->part, .name = "havoc", .run = run_while_it_pays},
        mutator);
}
