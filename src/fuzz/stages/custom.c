// The stage that runs the mutants of the user's custom mutators.
#include <sys/param.h>

#include "base/memory.h"
#include "custom/custom_mutator.h"
#include "fuzz/i2s/autodict.h"
#include "fuzz/mutators/mutators.h"
#include "fuzz/mutators/stack.h"
#include "fuzz/round.h"
#include "fuzz/stages/stages.h"

enum {
    CUSTOM_RUNS = 256,       // for an entry with BASE_ENERGY, as in AFL++
    HAVOC_PERCENT = 6,       // AFL++'s default for afl_custom_havoc_mutation_probability
    HAVOC_DEPTH = 4,         // our operators, on top of afl_custom_havoc_mutation
    MAX_IDLE_ROUNDS = 16384, // in a row without a mutant, when nothing else makes any
};

struct custom_stage {
    struct stage stage;
    struct custom_mutators *mutators;
    struct mutator *havoc;
    struct weighted_choice operators; // for LLVMFuzzerMutate
    struct round *round;              // likewise
    size_t announced;                 // entries
    uint32_t idle_rounds;
};

static void announce_entries(struct custom_stage *custom, const struct corpus *corpus)
{
    for (; custom->announced < corpus->count; custom->announced++) {
        const struct entry *entry = corpus->entries[custom->announced];
        for (size_t i = 0; i < custom->mutators->count; i++) {
            struct custom_mutator *mutator = &custom->mutators->items[i];
            custom_mutator_select(mutator, entry->id, entry->parent);
            custom_mutator_call(mutator, HOOK_QUEUE_NEW_ENTRY, NULL, 0);
        }
    }
}

// `usual` stands in for a hook that the mutator lacks, and 0 for one that fails.
static uint64_t consult(struct custom_mutator *mutator, enum hook hook, const struct entry *entry,
                        uint64_t usual)
{
    struct input input = entry_input(entry);
    if (!mutator->has[hook])
        return usual;
    return custom_mutator_call(mutator, hook, &input, 1) ? (uint64_t)mutator->exchange->result : 0;
}

static void add_mutant(struct round *round, struct input input, struct mutator *havoc)
{
    struct origin origin = round_origin(round);
    origin.repeats = 1;
    struct mutant mutant = {
        .data = batch_draft(round->batch, input),
        .size = input.size,
        .min_size = round->options->min_length,
        .max_size = round_size_limit_for(round, input.size),
        .random = round->random,
        .dictionary = round->options->dictionary,
        .is_session = round_has_sessions(round),
    };
    if (havoc)
        havoc->mutate(havoc, &mutant, &origin);
    batch_add(round->batch, mutant.size, origin);
}

static bool run_results(struct custom_stage *custom, struct round *round, const struct parcel *out,
                        enum hook hook, struct error *error)
{
    bool is_stacked = hook == HOOK_HAVOC && !custom->mutators->config.are_alone;
    for (uint32_t i = 0; i < BATCH_MAX_INPUTS && !batch_is_full(round->batch); i++) {
        struct input input = parcel_get(out, i);
        if (input.size >= round->options->min_length)
            add_mutant(round, input, is_stacked ? custom->havoc : NULL);
    }
    if (round->batch->count)
        custom->idle_rounds = 0;
    return round_flush(round, error);
}

// LLVMFuzzerMutate: one operator, as in libFuzzer.
static uint32_t mutate_for_harness(void *context, uint8_t *data, uint32_t size, uint32_t max_size)
{
    struct custom_stage *custom = context;
    struct round *round = custom->round;
    const struct autodict *autodict = round->evaluator->host->autodict;
    const struct dictionary *users = round->options->dictionary;
    if (size == 0)
        data[size++] = (uint8_t)random_next(round->random);
    struct mutant mutant = {
        .data = data,
        .size = size,
        .min_size = 1,
        .max_size = max_size,
        .random = round->random,
        .dictionary = autodict ? autodict_draw(autodict, users, round->random) : users,
    };
    stack_operators(&custom->operators, 1, &mutant, &(struct origin){0});
    return mutant.size;
}

// A harness's mutator may fill all the room that it is given, which libFuzzer keeps small.
static uint32_t max_size_for(const struct custom_mutator *mutator, const struct round *round)
{
    return mutator->harness ? MAX(round_size_limit(round), round->entry->size)
                            : round_max_length(round);
}

static bool run_hook(struct custom_stage *custom, struct round *round,
                     struct custom_mutator *mutator, enum hook hook, uint64_t runs,
                     struct error *error)
{
    struct custom_exchange *exchange = mutator->exchange;
    bool splices = hook == HOOK_FUZZ && !mutator->has[HOOK_SPLICE_OPTOUT];
    for (bool is_well = true; is_well && runs > 0 && !round_is_over(round);) {
        struct input inputs[] = {entry_input(round->entry), entry_input(round_any_entry(round))};
        exchange->wanted = (uint32_t)MIN(runs, BATCH_MAX_INPUTS);
        exchange->max_size = max_size_for(mutator, round);
        runs -= MIN(runs, BATCH_MAX_INPUTS);
        is_well = custom_mutator_call(mutator, hook, inputs, splices ? 2 : 1);
        if (!run_results(custom, round, &exchange->out, hook, error))
            return false;
        announce_entries(custom, round->corpus);
    }
    return true;
}

static bool run_mutator(struct custom_stage *custom, struct round *round,
                        struct custom_mutator *mutator, struct error *error)
{
    const struct entry *entry = round->entry;
    uint64_t usual = (uint64_t)CUSTOM_RUNS * round->energy / BASE_ENERGY;
    round_set_deadline(round);
    custom_mutator_select(mutator, entry->id, entry->parent);
    if (!consult(mutator, HOOK_QUEUE_GET, entry, true))
        return true;
    uint64_t runs = consult(mutator, HOOK_FUZZ_COUNT, entry, usual);
    if (!run_hook(custom, round, mutator, HOOK_FUZZ, runs, error))
        return false;
    uint64_t percent = consult(mutator, HOOK_HAVOC_PROBABILITY, entry, HAVOC_PERCENT);
    return run_hook(custom, round, mutator, HOOK_HAVOC, usual * percent / 100, error);
}

static bool run_mutators(struct stage *self, struct round *round, struct error *error)
{
    struct custom_stage *custom = (struct custom_stage *)self;
    struct custom_mutators *mutators = custom->mutators;
    custom->round = round;
    announce_entries(custom, round->corpus);
    for (size_t i = 0; i < mutators->count; i++)
        if (!run_mutator(custom, round, &mutators->items[i], error))
            return false;
    if (mutators->config.are_alone && ++custom->idle_rounds > MAX_IDLE_ROUNDS)
        return fail(error, "the custom mutators make nothing of any entry; give them seeds that "
                           "they accept, or unset AFL_CUSTOM_MUTATOR_ONLY");
    return custom_mutators_check(mutators, error);
}

struct stage *custom_stage(struct custom_mutators *mutators)
{
    struct custom_stage *custom = allocate(1, sizeof *custom);
    struct mutator *havoc = shallow_mutator(HAVOC_DEPTH);
    *custom = (struct custom_stage){.stage = {{.inner = &havoc->part}, "custom", run_mutators},
                                    .mutators = mutators,
                                    .havoc = havoc};
    weighted_choice_add_family(&custom->operators, 0, 0);
    for (size_t i = 0; i < mutators->count; i++)
        if (mutators->items[i].harness)
            mutators->items[i].harness->havoc = (struct havoc_service){mutate_for_harness, custom};
    return &custom->stage;
}
