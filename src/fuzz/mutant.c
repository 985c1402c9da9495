#include "fuzz/mutant.h"

#include <string.h>
#include <sys/param.h>

#include "base/integer.h"
#include "base/memory.h"
#include "exec/executor.h"
#include "truzz/protection.h"

static uint32_t draw(struct mutant *mutant, uint32_t limit)
{
    return random_below(mutant->random, limit);
}

static bool accepts(struct mutant *mutant, uint32_t at, uint32_t count)
{
    return !mutant->protection ||
           truzz_accepts(mutant->protection + at, count, (uint8_t)draw(mutant, 256));
}

// Headers and indices lie at the ends of a file, where an even draw among millions would miss them.
// Each doubling of the distance from an end is as likely as the next.
static uint32_t draw_near_end(struct mutant *mutant, uint32_t limit)
{
    uint32_t reach = 16U << draw(mutant, 13);
    uint32_t distance = draw(mutant, MIN(reach, limit));
    return draw(mutant, 2) ? distance : limit - 1 - distance;
}

// From 0 to `limit` - 1.
static uint32_t draw_place(struct mutant *mutant, uint32_t limit)
{
    if (mutant->radius == 0 && is_large(mutant->size) && draw(mutant, 2))
        return draw_near_end(mutant, limit);
    uint32_t from = mutant->focus - MIN(mutant->focus, mutant->radius);
    if (mutant->radius == 0 || from >= limit)
        return draw(mutant, limit);
    return from + draw(mutant, MIN(limit, mutant->focus + mutant->radius) - from);
}

// Picks `count` bytes to overwrite. NULL if there are not so many, or if protection says no.
static uint8_t *pick(struct mutant *mutant, uint32_t count)
{
    if (count > mutant->size)
        return NULL;
    uint32_t at = draw_place(mutant, mutant->size - count + 1);
    return accepts(mutant, at, count) ? mutant->data + at : NULL;
}

struct mapped_input mutant_mapped(struct mutant *mutant)
{
    if (mutant->fields != mutant->own_fields)
        field_map_copy(mutant->own_fields, mutant->fields);
    mutant->fields = mutant->own_fields;
    return (struct mapped_input){mutant->data, mutant->size, mutant->max_size, mutant->own_fields};
}

const struct format_field *mutant_draw_field(struct mutant *mutant)
{
    const struct field_map *map = mutant->fields;
    if (mutant->radius)
        return field_map_at(map, draw_place(mutant, mutant->size));
    return map->count ? &map->fields[draw(mutant, map->count)] : NULL;
}

uint8_t *mutant_insert(struct mutant *mutant, struct insertion insertion)
{
    uint32_t at = insertion.at, count = insertion.count, tail = mutant->size - at;
    if (count > mutant->max_size - mutant->size)
        return NULL;
    if (mutant->fields) {
        struct mapped_input mapped = mutant_mapped(mutant);
        if (!mapped_insert(&mapped, insertion))
            return NULL;
    } else {
        memmove(mutant->data + at + count, mutant->data + at, tail);
    }
    if (mutant->protection) {
        memmove(mutant->protection + at + count, mutant->protection + at, tail);
        memset(mutant->protection + at, TRUZZ_UNPROTECTED, count);
    }
    mutant->size += count;
    return mutant->data + at;
}

bool mutant_cut(struct mutant *mutant, struct byte_range cut)
{
    uint32_t tail = mutant->size - cut.to;
    if (range_size(cut) > mutant->size - mutant->min_size)
        return false;
    if (mutant->fields) {
        struct mapped_input mapped = mutant_mapped(mutant);
        if (!mapped_cut(&mapped, cut))
            return false;
    } else {
        memmove(mutant->data + cut.from, mutant->data + cut.to, tail);
    }
    if (mutant->protection)
        memmove(mutant->protection + cut.from, mutant->protection + cut.to, tail);
    mutant->size -= range_size(cut);
    return true;
}

// A gap is judged by the byte that it displaces.
static uint8_t *pick_gap(struct mutant *mutant, uint32_t count)
{
    if (count > mutant->max_size - mutant->size)
        return NULL;
    uint32_t at = draw_place(mutant, mutant->size + 1);
    if (at < mutant->size && !accepts(mutant, at, 1))
        return NULL;
    return mutant_insert(mutant, insertion_at(at, count));
}

// From 1 to `limit`. Mostly short, which keeps inputs small and most of their structure whole.
static uint32_t block_size(struct mutant *mutant, uint32_t limit)
{
    uint32_t roll = draw(mutant, 256);
    uint32_t longest = roll < 96    ? 8
                       : roll < 208 ? 32
                       : roll < 248 ? 128
                       : roll < 255 ? 1500
                                    : 32768;
    return 1 + draw(mutant, MIN(longest, limit));
}

static bool flip_bit(struct mutant *mutant)
{
    uint8_t *byte = pick(mutant, 1);
    if (byte)
        *byte ^= (uint8_t)(1 << draw(mutant, 8));
    return byte;
}

static bool randomise_byte(struct mutant *mutant)
{
    uint8_t *byte = pick(mutant, 1);
    if (byte)
        *byte ^= (uint8_t)(1 + draw(mutant, 255));
    return byte;
}

// Counts, indices and enumerations are mostly small.
static bool set_small_byte(struct mutant *mutant)
{
    uint8_t *byte = pick(mutant, 1);
    if (byte)
        *byte = (uint8_t)draw(mutant, MAX_ADDEND);
    return byte;
}

static bool set_interesting(struct mutant *mutant, uint32_t width)
{
    uint8_t *bytes = pick(mutant, width);
    if (!bytes)
        return false;
    int64_t value = interesting_value(draw(mutant, interesting_count(width)));
    integer_store(bytes, width, draw(mutant, 2), (uint64_t)value);
    return true;
}

static bool add(struct mutant *mutant, uint32_t width)
{
    uint8_t *bytes = pick(mutant, width);
    if (!bytes)
        return false;
    bool big_endian = draw(mutant, 2);
    uint64_t value = integer_load(bytes, width, big_endian);
    uint64_t addend = 1 + draw(mutant, MAX_ADDEND);
    integer_store(bytes, width, big_endian, draw(mutant, 2) ? value + addend : value - addend);
    return true;
}

static bool set_interesting_byte(struct mutant *mutant)
{
    return set_interesting(mutant, 1);
}

static bool set_interesting_word(struct mutant *mutant)
{
    return set_interesting(mutant, 2U << draw(mutant, 3));
}

static bool add_to_byte(struct mutant *mutant)
{
    return add(mutant, 1);
}

static bool add_to_word(struct mutant *mutant)
{
    return add(mutant, 2U << draw(mutant, 2));
}

static bool delete_block(struct mutant *mutant)
{
    if (mutant->size == mutant->min_size)
        return false;
    uint32_t count = block_size(mutant, mutant->size - mutant->min_size);
    uint8_t *block = pick(mutant, count);
    if (!block)
        return false;

    uint32_t at = (uint32_t)(block - mutant->data);
    return mutant_cut(mutant, (struct byte_range){at, at + count});
}

static bool copy_block(struct mutant *mutant)
{
    uint32_t count = block_size(mutant, mutant->size);
    uint8_t *block = pick(mutant, count);
    if (block)
        memmove(block, mutant->data + draw(mutant, mutant->size - count + 1), count);
    return block;
}

static bool clone_block(struct mutant *mutant)
{
    uint32_t count = block_size(mutant, mutant->size);
    const uint8_t *source = mutant->data + draw(mutant, mutant->size - count + 1);
    uint8_t *gap = pick_gap(mutant, count);
    if (!gap)
        return false;
    // Whatever part of the source lay at or after the gap has moved up.
    size_t unmoved = source < gap ? MIN((size_t)(gap - source), count) : 0;
    memcpy(gap, source, unmoved);
    memcpy(gap + unmoved, source + unmoved + count, count - unmoved);
    return true;
}

// The operators below come in pairs: `place` either overwrites or inserts.
typedef uint8_t *placer(struct mutant *mutant, uint32_t count);

static bool put_run(struct mutant *mutant, placer *place, uint32_t longest)
{
    uint32_t count = block_size(mutant, longest);
    uint32_t value = draw(mutant, 2) ? draw(mutant, 256) : mutant->data[draw(mutant, mutant->size)];
    uint8_t *block = place(mutant, count);
    if (block)
        memset(block, (int)value, count);
    return block;
}

static bool put_token(struct mutant *mutant, placer *place)
{
    const struct dictionary *dictionary = mutant->dictionary;
    if (!dictionary || dictionary->count == 0)
        return false;
    const struct token *token = &dictionary->tokens[draw(mutant, (uint32_t)dictionary->count)];
    uint8_t *block = place(mutant, token->size);
    if (block)
        memcpy(block, token->bytes, token->size);
    return block;
}

static bool put_donation(struct mutant *mutant, placer *place)
{
    struct input donor = mutant->donor;
    if (donor.size == 0)
        return false;
    uint32_t count = block_size(mutant, donor.size);
    uint8_t *block = place(mutant, count);
    if (block)
        memcpy(block, donor.data + draw(mutant, donor.size - count + 1), count);
    return block;
}

static bool overwrite_run(struct mutant *mutant)
{
    return put_run(mutant, pick, mutant->size);
}

static bool insert_run(struct mutant *mutant)
{
    return put_run(mutant, pick_gap, mutant->max_size);
}

static bool overwrite_token(struct mutant *mutant)
{
    return put_token(mutant, pick);
}

static bool insert_token(struct mutant *mutant)
{
    return put_token(mutant, pick_gap);
}

static bool overwrite_donation(struct mutant *mutant)
{
    return put_donation(mutant, pick);
}

static bool insert_donation(struct mutant *mutant)
{
    return put_donation(mutant, pick_gap);
}

// Operators that change the size get few draws, because they break every offset behind them.
// Deletion weighs as much as the insertions that need no dictionary, so that sizes do not drift.
const struct havoc_operator havoc_operators[] = {
    {"flip bit", 8, 0, flip_bit},
    {"randomise byte", 10, 0, randomise_byte},
    {"small byte", 4, 0, set_small_byte},
    {"interesting byte", 5, 0, set_interesting_byte},
    {"interesting word", 8, 0, set_interesting_word},
    {"add to byte", 8, 0, add_to_byte},
    {"add to word", 6, 0, add_to_word},
    {"copy block", 4, OPERATOR_ON_BLOCKS, copy_block},
    {"overwrite with run", 2, OPERATOR_ON_BLOCKS, overwrite_run},
    {"overwrite with token", 4, 0, overwrite_token},
    {"overwrite from donor", 3, OPERATOR_ON_BLOCKS, overwrite_donation},
    {"delete block", 4, OPERATOR_RESIZES | OPERATOR_ON_BLOCKS, delete_block},
    {"clone block", 2, OPERATOR_RESIZES | OPERATOR_ON_BLOCKS, clone_block},
    {"insert run", 1, OPERATOR_RESIZES | OPERATOR_ON_BLOCKS, insert_run},
    {"insert token", 3, OPERATOR_RESIZES, insert_token},
    {"insert from donor", 1, OPERATOR_RESIZES | OPERATOR_ON_BLOCKS, insert_donation},
};

const size_t havoc_operator_count = COUNT_OF(havoc_operators);
