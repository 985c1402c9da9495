#include "triage/shrink.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "abi/session.h"
#include "base/memory.h"
#include "fields/checksum.h"
#include "fields/edit.h"

enum {
    FILLER = '0',            // as in afl-tmin: printable, and a number to a parser of text
    SHORT_INPUT = 64,        // bytes, up to which blocks of every size are tried at every offset
    LARGE_INPUT_BLOCKS = 64, // at most, into which a large input is cut: each try copies all of it
};

struct work {
    struct shrink *shrink;
    uint8_t *room;        // for a batch of candidates
    uint32_t max_width;   // of such a batch
    struct field_map map; // of the last candidate, while `shrink->fields` is followed
    bool follows_fields;
    bool changed, halted;
};

struct edit {
    bool removes;            // or else fills
    uint32_t length, stride; // a length of 0 is that of the chunk or the record at the place
};

// False if the edit would change nothing.
static bool apply(const struct shrink *shrink, struct edit edit, uint32_t offset, uint8_t *room,
                  struct input *candidate)
{
    uint32_t length = MIN(edit.length, shrink->size - offset), end = offset + length,
             plain = offset;
    while (plain < end && shrink->data[plain] == FILLER)
        plain++;
    if (!edit.removes && plain == end)
        return false;

    uint32_t gap = edit.removes ? 0 : length;
    memcpy(room, shrink->data, offset);
    memset(room + offset, FILLER, gap);
    memcpy(room + offset + gap, shrink->data + end, shrink->size - end);
    *candidate = (struct input){room, shrink->size - length + gap};
    return true;
}

static bool apply_with_fields(struct work *work, struct edit edit, uint32_t offset, uint8_t *room,
                              struct input *candidate)
{
    const struct shrink *shrink = work->shrink;
    struct mapped_input input = {room, shrink->size, shrink->size, &work->map};
    struct byte_range block =
        edit.length ? (struct byte_range){offset, MIN(offset + edit.length, shrink->size)}
                    : field_map_item_at(shrink->fields, offset);
    if (range_size(block) == 0)
        return false;
    memcpy(room, shrink->data, shrink->size);
    field_map_copy(&work->map, shrink->fields);
    if (edit.removes && !mapped_cut(&input, block))
        return false;
    for (uint32_t at = block.from; !edit.removes && at < block.to; at++) {
        const struct format_field *field = field_map_at(&work->map, at);
        room[at] = field && is_relation(field) ? room[at] : FILLER;
    }
    *candidate = (struct input){room, input.size};
    if (!edit.removes && memcmp(room, shrink->data, input.size) == 0)
        return false;
    checksums_update(&work->map, room);
    return true;
}

static bool make_candidate(struct work *work, struct edit edit, uint32_t offset, uint8_t *room,
                           struct input *candidate)
{
    return work->follows_fields ? apply_with_fields(work, edit, offset, room, candidate)
                                : apply(work->shrink, edit, offset, room, candidate);
}

static bool must_halt(struct work *work)
{
    const struct shrink *shrink = work->shrink;
    work->halted = work->halted || (shrink->proceed && !shrink->proceed(shrink->watcher, shrink));
    return work->halted;
}

static void keep(struct work *work, struct input candidate)
{
    work->shrink->size = candidate.size;
    memcpy(work->shrink->data, candidate.data, candidate.size);
    if (work->follows_fields)
        field_map_copy(work->shrink->fields, &work->map);
    work->changed = true;
}

// Candidates after one that is kept are wasted, so batches grow only while they fail.
static bool sweep(struct work *work, struct edit edit, struct error *error)
{
    struct shrink *shrink = work->shrink;
    for (uint32_t offset = 0, width = 1; offset < shrink->size && !work->halted;) {
        struct input candidates[BATCH_MAX_INPUTS];
        uint32_t offsets[BATCH_MAX_INPUTS];
        size_t count = 0, first;
        for (; count < width && offset < shrink->size; offset += edit.stride) {
            offsets[count] = offset;
            count += make_candidate(work, edit, offset, work->room + count * shrink->size,
                                    &candidates[count]);
        }
        if (must_halt(work) || !count)
            break;
        if (!shrink->test(shrink->context, candidates, count, &first, error))
            return false;
        shrink->tries += count;
        width = first < count ? 1 : MIN(width * 2, work->max_width);
        if (first < count) {
            make_candidate(work, edit, offsets[first], work->room, &candidates[first]);
            keep(work, candidates[first]);
            offset = offsets[first] + (edit.removes ? 0 : edit.stride);
        }
    }
    return true;
}

static uint32_t shortest_block(uint32_t size)
{
    return is_large(size) ? size / LARGE_INPUT_BLOCKS : 1;
}

static bool sweep_by_halves(struct work *work, bool removes, struct error *error)
{
    uint32_t length = 1;
    while (length * 2 <= work->shrink->size)
        length *= 2;
    for (; length >= shortest_block(work->shrink->size); length /= 2)
        if (!sweep(work, (struct edit){removes, length, length}, error))
            return false;
    return true;
}

// A record goes only as a whole, and is seldom aligned to a power of two.
static bool remove_odd_blocks(struct work *work, struct error *error)
{
    for (uint32_t length = 2; work->shrink->size <= SHORT_INPUT && length < work->shrink->size;
         length++)
        if (!sweep(work, (struct edit){true, length, 1}, error))
            return false;
    return true;
}

// Gives the offset of the message that comes so many later, or the session's size.
static uint32_t skip_messages(const struct shrink *shrink, uint32_t offset, uint32_t count)
{
    struct session_message message;
    while (count && session_next(shrink->data, shrink->size, &offset, &message))
        count--;
    return MIN(offset, shrink->size);
}

static bool sweep_messages(struct work *work, uint32_t count, struct error *error)
{
    struct shrink *shrink = work->shrink;
    for (uint32_t offset = 0; offset < shrink->size && !must_halt(work);) {
        uint32_t end = skip_messages(shrink, offset, count);
        // The last message takes the separator before it along.
        uint32_t start = offset && end == shrink->size ? offset - SEPARATOR_BYTES : offset;
        struct input candidate;
        size_t first;
        apply(shrink, (struct edit){.removes = true, end - start}, start, work->room, &candidate);
        if (!shrink->test(shrink->context, &candidate, 1, &first, error))
            return false;
        shrink->tries++;
        if (first == 0)
            keep(work, candidate);
        else
            offset = end;
    }
    return true;
}

static bool remove_messages(struct work *work, struct error *error)
{
    uint32_t count = 1;
    while (skip_messages(work->shrink, 0, count * 2) < work->shrink->size)
        count *= 2;
    for (; count; count /= 2)
        if (!sweep_messages(work, count, error))
            return false;
    return true;
}

static bool shrink_until_steady(struct work *work, struct error *error)
{
    bool ok = true;
    for (work->changed = true; ok && work->changed && !work->halted;) {
        work->changed = false;
        ok = (!work->shrink->is_session || remove_messages(work, error)) &&
             (!work->follows_fields || sweep(work, (struct edit){true, 0, 1}, error)) &&
             sweep_by_halves(work, true, error) && remove_odd_blocks(work, error) &&
             sweep_by_halves(work, false, error);
    }
    return ok;
}

bool shrink_run(struct shrink *shrink, struct error *error)
{
    uint32_t width = MIN(BATCH_MAX_INPUTS, BATCH_FULL_BYTES / (shrink->size + 1) + 1);
    struct work work = {shrink, allocate(width, shrink->size + 1), width, .follows_fields = true};
    bool ok = !shrink->fields || !field_map_has_relations(shrink->fields) ||
              shrink_until_steady(&work, error);
    work.follows_fields = false;
    ok = ok && shrink_until_steady(&work, error);
    field_map_close(&work.map);
    free(work.room);
    return ok;
}
