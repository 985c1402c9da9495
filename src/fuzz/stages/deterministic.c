// Walks an entry through every step, position and variant, in as many rounds as that takes.
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "coverage/bucket.h"
#include "fuzz/round.h"
#include "fuzz/stages/stages.h"
#include "fuzz/stages/steps.h"

enum {
    MIN_MAPPED_SIZE = 128, // bytes; a shorter entry is cheap enough to walk in full
    WALK_GRANT = 8192,     // executions
    WALK_PERCENT = 3,
    WALK_SLICE = 2048, // executions in one round, so that the budget reaches several entries
};

enum {
    WALK_BLOCK_SIZE = 8 // bytes that share one verdict in the effector map, as in AFL
};

// Where an entry's walk goes on in its next round.
struct walk {
    uint32_t step, position, variant;
    bool *block_matters; // AFL's effector map, while the walk lasts; NULL if every block does
};

static size_t walk_blocks(uint32_t size)
{
    return size / WALK_BLOCK_SIZE + 1;
}

static void close_walk(void *walk)
{
    free(((struct walk *)walk)->block_matters);
}

static void save_walk(const void *data, const struct entry *entry, FILE *out)
{
    const struct walk *walk = data;
    const uint32_t place[] = {walk->step, walk->position, walk->variant};
    if (!walk->step && !walk->position && !walk->variant)
        return;
    fwrite(place, sizeof place, 1, out);
    if (walk->block_matters)
        fwrite(walk->block_matters, 1, walk_blocks(entry->size), out);
}

static void load_walk(void *data, const struct entry *entry, struct input saved)
{
    struct walk *walk = data;
    uint32_t place[3];
    size_t blocks = saved.size - sizeof place;
    if (saved.size < sizeof place || (blocks && blocks != walk_blocks(entry->size)))
        return;
    memcpy(place, saved.data, sizeof place);
    close_walk(walk);
    *walk = (struct walk){MIN(place[0], step_count), place[1], place[2],
                          blocks ? allocate(blocks, sizeof(bool)) : NULL};
    for (size_t i = 0; i < blocks; i++)
        walk->block_matters[i] = saved.data[sizeof place + i];
}

static const struct entry_data_type walk_type = {sizeof(struct walk), close_walk, .tag = "walk",
                                                 .save = save_walk, .load = load_walk};

struct deterministic_stage {
    struct stage stage;
    struct budget budget;
    bool budgeted;
};

static bool is_worth_trying(const struct walk *walk)
{
    return walk->step == 0 || steps[walk->step].inserts || !walk->block_matters ||
           walk->block_matters[walk->position / WALK_BLOCK_SIZE];
}

// Adds the mutant that the walk stands at to the batch, if there is one and protection allows it.
static void propose(struct round *round, const struct walk *walk)
{
    const struct step *step = &steps[walk->step];
    struct input input = entry_input(round->entry);
    uint32_t at = walk->position;
    struct patch patch = {0};
    if (!step->make(step, (struct step_site){input, at, round->options->dictionary}, walk->variant,
                    &patch))
        return;
    uint32_t size = input.size + (step->inserts ? patch.size : 0);
    uint32_t judged = step->inserts ? at < input.size : patch.size;
    if (size > round_max_length(round))
        return;
    if (!round_accepts(round, at, judged)) {
        // A protected byte is known to matter, without the flip that would have shown it.
        if (walk->step == 0 && walk->block_matters)
            walk->block_matters[at / WALK_BLOCK_SIZE] = true;
        return;
    }

    uint8_t *draft = batch_draft(round->batch, input);
    if (step->inserts)
        memcpy(draft + at + patch.size, input.data + at, input.size - at);
    memcpy(draft + at, patch.bytes, patch.size);

    struct origin origin = round_origin(round);
    origin.stage = step->name;
    origin.position = at;
    origin.has_value = patch.has_value;
    origin.big_endian = patch.big_endian;
    origin.value = patch.value;
    batch_add(round->batch, size, origin);
}

// Fills the batch from the walk's step. Returns whether that step has more.
static bool fill(struct round *round, struct walk *walk)
{
    const struct step *step = &steps[walk->step];
    uint32_t variants = step_variants(step, round->options->dictionary);
    for (; walk->position < round->entry->size + step->inserts; walk->position++) {
        for (; walk->variant < variants && is_worth_trying(walk); walk->variant++) {
            if (batch_is_full(round->batch))
                return true;
            propose(round, walk);
        }
        walk->variant = 0;
    }
    return false;
}

static void map_effects(const struct walk *walk, const struct entry *entry,
                        const struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        const struct run *run = &batch->runs[i];
        if (run->outcome != OUTCOME_EXIT || path_hash(run->edges) != entry->path)
            walk->block_matters[batch->origins[i].position / WALK_BLOCK_SIZE] = true;
    }
}

static bool walk_one_batch(struct round *round, struct walk *walk, struct budget *budget,
                           struct error *error)
{
    struct entry *entry = round->entry;
    if (walk->step == 0 && !walk->block_matters && entry->size >= MIN_MAPPED_SIZE)
        walk->block_matters = allocate(walk_blocks(entry->size), sizeof(bool));

    bool more = fill(round, walk);
    budget->spent += round->batch->count;
    if (!round_execute(round, error))
        return false;
    if (walk->step == 0 && walk->block_matters)
        map_effects(walk, entry, round->batch);

    if (!more) {
        walk->position = 0;
        if (++walk->step == step_count) {
            free(walk->block_matters);
            walk->block_matters = NULL;
        }
    }
    return round_evaluate(round, error);
}

static bool walk_entry(struct stage *self, struct round *round, struct error *error)
{
    struct deterministic_stage *walker = (struct deterministic_stage *)self;
    struct budget *budget = &walker->budget;
    uint64_t limit = UINT64_MAX;
    if (walker->budgeted) {
        if (!round->entry->favoured || is_large(round->entry->size) ||
            budget_left(budget, round) < WALK_SLICE)
            return true;
        limit = budget->spent + MIN(WALK_SLICE, WALK_SLICE * round->energy / BASE_ENERGY);
    } else {
        round_lift_deadline(round);
    }
    struct walk *walk = part_data(&self->part, round->entry);
    while (walk->step < step_count && budget->spent < limit && !round_is_over(round))
        if (!walk_one_batch(round, walk, budget, error))
            return false;
    return true;
}

struct stage *deterministic_stage(bool budgeted)
{
    struct deterministic_stage *walker = allocate(1, sizeof *walker);
    *walker = (struct deterministic_stage){
        {.part.data_type = &walk_type, .name = "deterministic", .run = walk_entry},
        {WALK_GRANT, WALK_PERCENT, 0},
        budgeted};
    return &walker->stage;
}
