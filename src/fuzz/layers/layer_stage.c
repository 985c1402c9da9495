// The decoded bytes stand in for the entry in a round of their own, whose inputs are encoded on
// their way to the target. So the solver and havoc need not know of layers.
#include "fuzz/layers/layer_stage.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "coverage/bucket.h"
#include "fuzz/cmplog.h"
#include "fuzz/i2s/attempt.h"
#include "fuzz/i2s/colour.h"
#include "fuzz/layers/container.h"
#include "fuzz/mutators/stack.h"
#include "fuzz/stages/stages.h"

enum {
    MAX_NESTING = 3,
    MAX_THOROUGH_SIZE = 64 << 10, // bytes
    DEPTHS = 4,                   // stacks of 1, 2, 4, ... operators
};

struct notes {
    bool lacks_layers;
    bool has_bare_deflate; // so its children may too
};

// A layer of the entry, or of the level before.
struct level {
    struct input outer;
    struct layers layers;
    const struct encoded_span *layer;
    struct container container;
};

struct nest {
    struct input_encoder encoder;
    struct level levels[MAX_NESTING];
    size_t count;
    const struct round *round; // the entry's
    struct batch encoded;
};

struct plain_mutator {
    struct mutator mutator;
    const struct autodict *autodict;
    struct weighted_choice operators;
    uint8_t *donor; // the decoded bytes of an earlier round
    uint32_t donor_size;
};

struct layer_stage {
    struct stage stage;
    struct stage *havoc;
    struct plain_mutator *mutator;
    struct autodict *autodict;
    struct nest nest;
    struct goal_history history;
    struct goals goals;
    struct attempt_buffers buffers;
};

// Empty if it would be beyond -g or -G.
static struct input rebuild(struct nest *nest, struct input input)
{
    for (size_t i = nest->count; i-- > 0;)
        input = container_rebuild(&nest->levels[i].container, input);
    uint32_t longest = MIN(round_max_length(nest->round), USUAL_MAX_SIZE);
    bool fits = input.size >= nest->round->options->min_length && input.size <= longest;
    return fits ? input : (struct input){0};
}

static const struct input *encode(struct input_encoder *encoder, const struct input *inputs,
                                  size_t count)
{
    struct nest *nest = (struct nest *)encoder;
    nest->encoded.count = 0;
    for (size_t i = 0; i < count; i++) {
        struct input input = rebuild(nest, inputs[i]);
        if (!input.size)
            input = entry_input(nest->round->entry);
        batch_add_copy(&nest->encoded, input, (struct origin){0});
    }
    return nest->encoded.inputs;
}

static bool has_bare_deflate(const struct layers *layers)
{
    for (size_t i = 0; i < layers->count; i++)
        if (layers->items[i].kind == LAYER_DEFLATE)
            return true;
    return false;
}

// Draws a layer, and perhaps one within that.
static void nest_open(struct nest *nest, const struct round *round, bool is_thorough)
{
    nest->round = round;
    for (struct input outer = entry_input(round->entry); nest->count < MAX_NESTING;) {
        struct level *level = &nest->levels[nest->count];
        layers_find(&level->layers, outer, is_thorough && outer.size <= MAX_THOROUGH_SIZE);
        if (!level->layers.count)
            return;
        level->outer = outer;
        level->layer =
            &level->layers.items[random_below(round->random, (uint32_t)level->layers.count)];
        outer = layer_plain(level->layer);
        is_thorough = level->layer->kind == LAYER_BASE64;
        nest->count++;
        if (random_one_in(round->random, 4))
            return;
    }
}

static void nest_close(struct nest *nest)
{
    while (nest->count > 0) {
        struct level *level = &nest->levels[--nest->count];
        container_close(&level->container);
        layers_close(&level->layers);
    }
}

static void nest_relate(struct nest *nest, bool is_bold)
{
    for (struct level *level = nest->levels; level < nest->levels + nest->count; level++) {
        container_close(&level->container);
        container_open(&level->container, level->outer, level->layer, is_bold);
    }
}

// Runs the decoded bytes as they are, and gives their stand-in the run's path.
static bool try_relations(struct nest *nest, struct round *inner, bool is_bold, struct error *error)
{
    struct entry *plain = inner->entry;
    nest_relate(nest, is_bold);
    plain->edge_count = 0;
    if (!rebuild(nest, entry_input(plain)).size)
        return true;
    batch_add_copy(inner->batch, entry_input(plain), round_origin(inner));
    if (!round_execute(inner, error))
        return false;
    const struct run *run = &inner->batch->runs[0];
    if (run->outcome == OUTCOME_EXIT) {
        plain->edge_count = run->edges.count;
        plain->path = path_hash(run->edges);
    }
    return round_evaluate(inner, error);
}

// The target shows which guesses are right: with wrong ones it stops early.
static bool choose_relations(struct nest *nest, struct round *inner, struct error *error)
{
    if (!try_relations(nest, inner, true, error))
        return false;
    uint32_t bold_edges = inner->entry->edge_count;
    return try_relations(nest, inner, false, error) &&
           (inner->entry->edge_count >= bold_edges - bold_edges / 16 ||
            try_relations(nest, inner, true, error));
}

static bool solve(struct layer_stage *self, struct round *inner, struct error *error)
{
    struct goals *goals = &self->goals;
    struct operand_log log = cmplog_of(inner, entry_input(inner->entry));
    goal_history_choose(&self->history, log, false, inner->random, goals);
    bool ok = goals->count == 0 || colour_entry(inner, goals, error);
    for (size_t i = 0; ok && i < goals->count; i++)
        autodict_learn(self->autodict, &goals->items[i], inner->random);
    ok = ok && (goals->count == 0 || attempt_goals(inner, log, goals, &self->buffers, error));
    operand_log_free(log);
    return ok;
}

static bool fuzz_nest(struct layer_stage *self, struct round *round, struct error *error)
{
    struct nest *nest = &self->nest;
    const struct entry *entry = round->entry;
    const struct encoded_span *layer = nest->levels[nest->count - 1].layer;
    struct entry plain = {.id = entry->id,
                          .parent = entry->parent,
                          .context = entry->context,
                          .data = layer->plain,
                          .size = layer->plain_size,
                          .cost = entry->cost};
    struct fuzzer_options options = *round->options;
    options.min_length = 1;
    struct round inner = *round;
    inner.entry = &plain;
    inner.options = &options;
    inner.encoder = &nest->encoder;

    bool ok = choose_relations(nest, &inner, error);
    if (ok && plain.edge_count) {
        ok = solve(self, &inner, error);
        round_set_deadline(&inner);
        ok = ok && self->havoc->run(self->havoc, &inner, error);
    }
    round->timeouts = inner.timeouts;
    round->branches = inner.branches;
    free(self->mutator->donor);
    self->mutator->donor = duplicate(plain.data, self->mutator->donor_size = plain.size);
    return ok;
}

static bool run(struct stage *stage, struct round *round, struct error *error)
{
    struct layer_stage *self = (struct layer_stage *)stage;
    const struct entry *entry = round->entry;
    if (round_has_sessions(round) || is_large(entry->size) ||
        ((struct notes *)part_data(&stage->part, entry))->lacks_layers)
        return true;
    bool is_thorough = entry->parent == NO_ENTRY;
    for (const struct entry *up = entry; !is_thorough && up->parent != NO_ENTRY;) {
        up = round->corpus->entries[up->parent];
        is_thorough = ((struct notes *)part_data(&stage->part, up))->has_bare_deflate;
    }
    nest_open(&self->nest, round, is_thorough);
    *(struct notes *)part_data(&stage->part, entry) =
        (struct notes){!self->nest.count, has_bare_deflate(&self->nest.levels[0].layers)};
    bool ok = !self->nest.count || fuzz_nest(self, round, error);
    nest_close(&self->nest);
    return ok;
}

static void mutate(struct mutator *mutator, struct mutant *mutant, struct origin *origin)
{
    struct plain_mutator *self = (struct plain_mutator *)mutator;
    mutant->dictionary = autodict_draw(self->autodict, mutant->dictionary, mutant->random);
    mutant->donor = (struct input){self->donor, self->donor_size};
    mutant->donor_fields = NULL;
    mutant->max_size = MAX(MIN(mutant->max_size, MAX_PLAIN_SIZE), mutant->size);
    stack_operators(&self->operators, 1U << random_below(mutant->random, DEPTHS), mutant, origin);
}

static void close_mutator(struct part *part)
{
    free(((struct plain_mutator *)part)->donor);
}

static void close_stage(struct part *part)
{
    struct layer_stage *self = (struct layer_stage *)part;
    batch_close(&self->nest.encoded);
    goal_history_close(&self->history);
    free(self->buffers.bytes);
}

struct stage *layer_stage(struct autodict *autodict)
{
    static const struct entry_data_type notes_type = {.size = sizeof(struct notes)};
    struct plain_mutator *mutator = allocate(1, sizeof *mutator);
    mutator->mutator = (struct mutator){.part.close = close_mutator, .mutate = mutate};
    mutator->autodict = autodict;
    weighted_choice_add_family(&mutator->operators, 0, 0);

    struct layer_stage *self = allocate(1, sizeof *self);
    self->mutator = mutator;
    self->havoc = havoc_stage(&mutator->mutator);
    self->stage = (struct stage){
        {.close = close_stage, .inner = &self->havoc->part, .data_type = &notes_type},
        "layer",
        run};
    self->autodict = autodict;
    self->nest.encoder.encode = encode;
    batch_open(&self->nest.encoded);
    return &self->stage;
}
