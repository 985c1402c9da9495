// Havoc that learns what pays on this target. For each batch it chooses where to mutate, with which
// operators, how many to stack, and whether to obey protection and the field map.
#include <sys/param.h>

#include "base/memory.h"
#include "fuzz/base.h"
#include "fuzz/entry_fields.h"
#include "fuzz/i2s/autodict.h"
#include "fuzz/mutators/bandit.h"
#include "fuzz/mutators/changes.h"
#include "fuzz/mutators/chunks.h"
#include "fuzz/mutators/mutators.h"
#include "fuzz/mutators/numbers.h"
#include "fuzz/mutators/stack.h"

enum {
    DONOR_DRAWS = 4,
    MAX_CHUNK_DEPTH = 4,
    DRAWS_PER_FIELD_OPERATOR = 8,
    DEPTHS = 7,             // stacks of 1, 2, 4, ... operators
    BYTES_PER_OPERATOR = 4, // the densest stack that leaves a short input recognisable
    MEMORY_PERCENT = 33,    // of the campaign, over which what has been learnt fades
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

// The operators that a stack is drawn from.
enum family {
    ALL_OPERATORS,
    SAME_SIZE, // leaves offsets alone, which binary formats favour
    BLOCKS,    // which text favours
    NUMBERS,   // and on: these need a field map
    CHUNKS,
    FAMILIES,
};

static const struct {
    unsigned with, without; // of enum operator_trait
} traits[NUMBERS] = {[SAME_SIZE] = {0, OPERATOR_RESIZES}, [BLOCKS] = {OPERATOR_ON_BLOCKS, 0}};

enum choice {
    PLACE,
    FAMILY,
    DEPTH,
    OBEDIENCE, // 1 obeys protection
    RELATIONS, // 1 keeps those of the map true
    CHOICES,
};

struct settings {
    size_t arms[CHOICES];
    bool made[CHOICES];
};

struct adaptive_mutator {
    struct mutator mutator;
    const struct autodict *autodict;
    struct bandit bandits[CHOICES];
    struct weighted_choice operators[COUNT_OF(traits)];

    // For the current batch.
    struct settings settings;
    struct changes changes; // the entry's
    struct round *round;
};

static size_t count_depths(uint32_t size)
{
    size_t count = 2;
    while (count < DEPTHS && (uint32_t)BYTES_PER_OPERATOR << count <= size)
        count++;
    return count;
}

static void begin_batch(struct mutator *mutator, struct round *round, struct base *base)
{
    static const uint8_t priors[CHOICES][MAX_ARMS] = {
        [PLACE] = {2, 1, 1, 1, 1}, [FAMILY] = {1, 1, 1, 2, 2}, [DEPTH] = {1, 1, 1, 1, 1, 1, 1},
        [OBEDIENCE] = {1, 3},      [RELATIONS] = {1, 3},
    };
    struct adaptive_mutator *self = (struct adaptive_mutator *)mutator;
    self->round = round;
    self->changes = *(const struct changes *)part_data(&mutator->part, round->entry);
    size_t place = bandit_choose(&self->bandits[PLACE], priors[PLACE],
                                 self->changes.count ? PLACES : AT_CHANGE, round->random);
    if (place == CROSS && !base_cross(base, round))
        place = ANYWHERE;

    const struct field_map *fields = place == CROSS ? NULL : entry_fields(round->entry);
    bool has_relations = fields && field_map_has_relations(fields);
    const size_t counts[CHOICES] = {
        [FAMILY] = has_relations ? FAMILIES
                   : fields      ? CHUNKS
                                 : NUMBERS,
        [DEPTH] = windows[place].radius ? 0 : count_depths(base->size),
        [OBEDIENCE] = base->protection ? 2 : 0,
        [RELATIONS] = has_relations ? 2 : 0,
    };
    struct settings *settings = &self->settings;
    *settings = (struct settings){{place}, {true}};
    for (enum choice choice = FAMILY; choice < CHOICES; choice++) {
        settings->made[choice] = counts[choice] > 0;
        settings->arms[choice] =
            bandit_choose(&self->bandits[choice], priors[choice], counts[choice], round->random);
    }
    base->ignores_protection = !settings->arms[OBEDIENCE];
    settings->made[RELATIONS] &= settings->arms[FAMILY] < NUMBERS;
    base->fields = settings->arms[FAMILY] >= NUMBERS || settings->arms[RELATIONS] ? fields : NULL;
}

static uint32_t stack_field_operators(bool (*apply)(struct mutant *mutant), uint32_t depth,
                                      struct mutant *mutant)
{
    uint32_t applied = 0;
    for (uint32_t draws = 0; applied < depth && draws < depth * DRAWS_PER_FIELD_OPERATOR; draws++)
        applied += apply(mutant);
    return applied;
}

// An entry that has reached new code is likely to have a chunk that others lack. Few pairs of
// entries complete each other, so each mutant has a donor of its own.
static void choose_donor(struct adaptive_mutator *self, struct mutant *mutant)
{
    const struct entry *donor = round_any_entry(self->round);
    for (int i = 1; i < DONOR_DRAWS && !(donor->new_edges && donor->fields); i++)
        donor = round_any_entry(self->round);
    const struct changes *changes = part_data(&self->mutator.part, donor);
    mutant->donor = entry_input(donor);
    mutant->donor_fields = entry_fields(donor);
    if (changes->count && random_one_in(mutant->random, 2))
        mutant->donor_focus = changes->at[random_below(mutant->random, changes->count)];
}

static uint32_t stack_on_chunks(uint32_t depth, struct mutant *mutant)
{
    depth = 1 + random_below(mutant->random, MIN(depth, MAX_CHUNK_DEPTH));
    return stack_field_operators(mutate_chunks, depth, mutant);
}

static void stack_on_fields(struct adaptive_mutator *self, uint32_t depth, struct mutant *mutant,
                            struct origin *origin)
{
    bool on_chunks = self->settings.arms[FAMILY] == CHUNKS;
    choose_donor(self, mutant);
    uint32_t applied = on_chunks ? stack_on_chunks(depth, mutant)
                                 : stack_field_operators(mutate_number, depth, mutant);
    origin->operators = origin->repeats = 0;
    // A copy alone seldom leads to new code, so half of the new chunks are changed within.
    if (applied == 0 || (on_chunks && random_one_in(mutant->random, 2)))
        stack_operators(&self->operators[SAME_SIZE], 1 + random_below(mutant->random, 2), mutant,
                        origin);
    origin->repeats += applied;
    origin->position = mutant->focus;
}

static void mutate(struct mutator *mutator, struct mutant *mutant, struct origin *origin)
{
    struct adaptive_mutator *self = (struct adaptive_mutator *)mutator;
    const size_t *arms = self->settings.arms;
    struct window window = windows[arms[PLACE]];
    mutant->dictionary = autodict_draw(self->autodict, mutant->dictionary, mutant->random);
    uint32_t depth = 1U << arms[DEPTH];
    if (window.radius) {
        mutant->radius = window.radius;
        mutant->focus = self->changes.at[random_below(mutant->random, self->changes.count)];
        depth = 1 + random_below(mutant->random, window.max_depth);
    }
    if (arms[FAMILY] < NUMBERS)
        stack_operators(&self->operators[arms[FAMILY]], depth, mutant, origin);
    else
        stack_on_fields(self, depth, mutant, origin);
}

static void end_batch(struct mutator *mutator, const struct round *round,
                      struct batch_result result)
{
    struct adaptive_mutator *self = (struct adaptive_mutator *)mutator;
    struct yield yield = {result.effort, result.discovered ? 1 : result.found ? bucket_reward : 0};
    double memory = (double)runner_effort(round->runner) * MEMORY_PERCENT / 100;
    for (enum choice choice = PLACE; choice < CHOICES; choice++)
        if (self->settings.made[choice])
            bandit_learn(&self->bandits[choice], self->settings.arms[choice], yield, memory);
}

static void watch(struct part *part, const struct evaluation *evaluation)
{
    const struct entry *entry = evaluation->entry;
    if (!entry || entry->parent == NO_ENTRY)
        return;
    struct changes *changes = part_data(part, entry);
    *changes = changes_between(entry_input(evaluation->corpus->entries[entry->parent]),
                               entry_input(entry));
    // With a map, the first difference is in a length that has only followed the edit.
    const struct origin *origin = evaluation->origin;
    if (origin->fields && origin->position)
        changes->at[0] = MIN(origin->position, entry->size);
}

static void cut(void *changes, uint32_t at, uint32_t size)
{
    changes_cut(changes, at, size);
}

struct mutator *adaptive_mutator(const struct autodict *autodict)
{
    static const struct entry_data_type changes_type = {sizeof(struct changes), .cut = cut};
    struct adaptive_mutator *self = allocate(1, sizeof *self);
    self->mutator =
        (struct mutator){{watch, .data_type = &changes_type}, mutate, begin_batch, end_batch};
    self->autodict = autodict;
    for (size_t i = 0; i < COUNT_OF(traits); i++)
        weighted_choice_add_family(&self->operators[i], traits[i].with, traits[i].without);
    return &self->mutator;
}
