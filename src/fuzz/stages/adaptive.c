// Havoc that learns what pays on this target. For each batch it chooses where to mutate, with which
// operators, how many to stack, and whether to obey protection.
#include "base/memory.h"
#include "fuzz/mutators/autodict.h"
#include "fuzz/mutators/bandit.h"
#include "fuzz/mutators/stack.h"
#include "fuzz/stages/adapt.h"
#include "fuzz/stages/base.h"
#include "fuzz/time_budget.h"

enum {
    // A round lasts as long as this many average runs, and as long again after each discovery. Most
    // of what an entry has to give comes early.
    ROUND_RUNS = 256,
    DEPTHS = 7,             // stacks of 1, 2, 4, ... operators
    BYTES_PER_OPERATOR = 4, // the densest stack that leaves a short input recognisable
    // What has been learnt fades over this part of the campaign. Bandits need many rewards, but
    // havoc's yield falls so fast that the price of a discovery must be a recent one.
    BANDIT_MEMORY_PERCENT = 33,
    PRICE_MEMORY_PERCENT = 10,
};

// For a batch that finds only new hit counts, where one with a new edge gets 1.
static const double bucket_reward = 0.1;

enum place {
    ANYWHERE,
    CROSS,
    AT_CHANGE, // and further from it: around one of the entry's changes from its parent
    NEAR_CHANGE,
    AROUND_CHANGE,
    PLACES,
};

static const struct window {
    uint32_t radius, max_depth;
} windows[PLACES] = {[AT_CHANGE] = {4, 2}, [NEAR_CHANGE] = {16, 4}, [AROUND_CHANGE] = {64, 4}};

// The operators that a stack is drawn from. Binary formats favour the second family, which leaves
// offsets alone, and text the third.
static const struct family {
    unsigned with, without; // of enum operator_trait
} families[] = {{0, 0}, {0, OPERATOR_RESIZES}, {OPERATOR_ON_BLOCKS, 0}};

enum choice {
    PLACE,
    FAMILY,
    DEPTH,
    OBEDIENCE, // 1 obeys protection
    CHOICES,
};

struct settings {
    size_t arms[CHOICES];
    bool made[CHOICES];
};

struct adaptive_stage {
    struct stage stage;
    const struct autodict *autodict;
    struct bandit bandits[CHOICES];
    struct weighted_choice operators[COUNT_OF(families)];
    uint8_t protection[INPUT_MAX_SIZE]; // the current mutant's
};

static size_t count_depths(uint32_t size)
{
    size_t count = 2;
    while (count < DEPTHS && (uint32_t)BYTES_PER_OPERATOR << count <= size)
        count++;
    return count;
}

// Sets `*base` too, which the caller closes.
static struct settings choose_tactic(const struct adaptive_stage *self, struct round *round,
                                     struct base *base)
{
    static const uint8_t priors[CHOICES][MAX_ARMS] = {
        [PLACE] = {2, 1, 1, 1, 1},
        [FAMILY] = {1, 1, 1},
        [DEPTH] = {1, 1, 1, 1, 1, 1, 1},
        [OBEDIENCE] = {1, 3},
    };
    size_t place = bandit_choose(&self->bandits[PLACE], priors[PLACE],
                                 round->entry->changes.count ? PLACES : AT_CHANGE, round->random);
    *base = base_of(round->entry);
    if (place == CROSS && !base_cross(base, round))
        place = ANYWHERE;

    const size_t counts[CHOICES] = {
        [FAMILY] = COUNT_OF(families),
        [DEPTH] = windows[place].radius ? 0 : count_depths(base->size),
        [OBEDIENCE] = base->protection ? 2 : 0,
    };
    struct settings settings = {{place}, {true}};
    for (enum choice choice = FAMILY; choice < CHOICES; choice++) {
        settings.made[choice] = counts[choice] > 0;
        settings.arms[choice] =
            bandit_choose(&self->bandits[choice], priors[choice], counts[choice], round->random);
    }
    return settings;
}

static void fill_batch(struct adaptive_stage *self, struct round *round, const struct base *base,
                       const struct settings *settings)
{
    const struct changes *changes = &round->entry->changes;
    struct window window = windows[settings->arms[PLACE]];
    struct origin origin = round_origin(round);
    origin.partner = base->partner;
    if (base->partner != NO_ENTRY)
        origin.stage = "splice";

    struct mutant mutant = base_mutant(base, round);
    mutant.radius = window.radius;
    while (!batch_is_full(round->batch)) {
        base_draft(base, round->batch, &mutant,
                   settings->arms[OBEDIENCE] ? self->protection : NULL);
        mutant.dictionary =
            autodict_draw(self->autodict, round->options->dictionary, round->random);
        uint32_t depth = 1U << settings->arms[DEPTH];
        if (window.radius) {
            mutant.focus = changes->at[random_below(round->random, changes->count)];
            depth = 1 + random_below(round->random, window.max_depth);
        }
        stack_operators(&self->operators[settings->arms[FAMILY]], depth, &mutant, &origin);
        batch_add(round->batch, mutant.size, origin);
    }
}

static void learn(struct adaptive_stage *self, struct round *round, const struct settings *settings,
                  struct yield result)
{
    double memory = (double)runner_effort(round->runner) * BANDIT_MEMORY_PERCENT / 100;
    for (enum choice choice = PLACE; choice < CHOICES; choice++)
        if (settings->made[choice])
            bandit_learn(&self->bandits[choice], settings->arms[choice], result, memory);
}

static bool run_batch(struct adaptive_stage *self, struct round *round, struct error *error)
{
    struct base base;
    struct settings settings = choose_tactic(self, round, &base);
    struct mark mark = mark_now(round);
    fill_batch(self, round, &base, &settings);
    base_close(&base);
    if (!round_execute(round, error))
        return false;

    // Confirming a find takes time too, which must not count against the settings.
    struct yield result = yield_since(round, mark);
    uint32_t finds = round->runner->stats.corpus_found;
    if (!round_evaluate(round, error))
        return false;
    if (round->runner->stats.corpus_found > finds)
        result.reward = round->corpus->discoveries > mark.discoveries ? 1 : bucket_reward;
    learn(self, round, &settings, result);
    return true;
}

static bool adapt(struct stage *self, struct round *round, struct error *error)
{
    double length = ROUND_RUNS * runner_mean_effort(round->runner);
    struct mark start = mark_now(round);
    for (struct mark latest = start; !round_is_over(round);) {
        if (!run_batch((struct adaptive_stage *)self, round, error))
            return false;
        struct yield since = yield_since(round, latest);
        if (since.reward > 0)
            latest = mark_now(round);
        else if (since.effort >= length)
            break;
    }
    struct yield *recent = &round->evaluator->host->havoc_yield;
    struct yield result = yield_since(round, start);
    yield_fade(recent, result.effort, (double)start.effort * PRICE_MEMORY_PERCENT / 100);
    yield_add(recent, result);
    return true;
}

struct stage *adaptive_stage(const struct autodict *autodict)
{
    struct adaptive_stage *self = allocate(1, sizeof *self);
    self->stage = (struct stage){.name = "havoc", .run = adapt};
    self->autodict = autodict;
    for (size_t i = 0; i < COUNT_OF(families); i++)
        weighted_choice_add_family(&self->operators[i], families[i].with, families[i].without);
    return &self->stage;
}
