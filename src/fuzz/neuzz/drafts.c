#include "fuzz/neuzz/drafts.h"

#include <string.h>
#include <sys/param.h>

#include "truzz/protection.h"

enum {
    MAX_BLOCK_LOG2 = 10
};

// A push is lost if any one of its validation bytes moves, and it may have hundreds. So they stay
// or move together, and move with the least probability, whatever the fitness of each.
static uint8_t draw_for_group(const struct round *round)
{
    const struct analysis_options *options = &round->options->analysis;
    return random_fraction(round->random) < options->floor ? 0 : truzz_odds(1 - options->threshold);
}

void draft_push(struct round *round, const struct byte_gradient *group, uint32_t count,
                int distance)
{
    const struct entry *entry = round->entry;
    uint8_t *draft = batch_draft(round->batch, entry_input(entry));
    uint8_t draw = draw_for_group(round);
    bool moved = false;
    for (const struct byte_gradient *byte = group; byte < group + count; byte++) {
        if (entry->protection && !truzz_accepts(entry->protection + byte->offset, 1, draw))
            continue;
        int value = draft[byte->offset] + (byte->slope > 0 ? distance : -distance);
        moved |= value >= 0 && value <= UINT8_MAX;
        draft[byte->offset] = (uint8_t)MAX(0, MIN(value, UINT8_MAX));
    }
    struct origin origin = round_origin(round);
    origin.position = group->offset;
    origin.has_value = true;
    origin.value = distance;
    if (moved)
        batch_add(round->batch, entry->size, origin);
}

// From 1 to `limit`, and mostly short.
static uint32_t draw_block_size(struct random *random, uint32_t limit)
{
    uint32_t longest = 2U << random_below(random, MAX_BLOCK_LOG2);
    return 1 + random_below(random, MIN(longest, limit));
}

static struct origin block_origin(const struct round *round, const char *name, uint32_t at)
{
    struct origin origin = round_origin(round);
    origin.stage = name;
    origin.position = at;
    return origin;
}

void draft_cut(struct round *round, uint32_t at)
{
    struct input input = entry_input(round->entry);
    if (input.size <= round->options->min_length)
        return;
    uint32_t spare = MIN(input.size - at, input.size - round->options->min_length);
    uint32_t count = draw_block_size(round->random, spare);
    if (!round_accepts(round, at, count))
        return;
    uint8_t *draft = batch_draft(round->batch, input);
    memcpy(draft + at, input.data + at + count, input.size - at - count);
    batch_add(round->batch, input.size - count, block_origin(round, "gradient_cut", at));
}

void draft_insertion(struct round *round, uint32_t at)
{
    struct input input = entry_input(round->entry);
    uint32_t limit = round_size_limit(round);
    if (input.size >= limit || !round_accepts(round, at, 1))
        return;
    uint32_t count =
        draw_block_size(round->random, MIN(MIN(input.size, DRAFT_GROWTH), limit - input.size));
    uint8_t *draft = batch_draft(round->batch, input);
    memcpy(draft + at, input.data + random_below(round->random, input.size - count + 1), count);
    memcpy(draft + at + count, input.data + at, input.size - at);
    batch_add(round->batch, input.size + count, block_origin(round, "gradient_insert", at));
}
