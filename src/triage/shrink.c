#include "triage/shrink.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "abi/session.h"
#include "base/memory.h"

enum {
    FILLER = '0',            // as in afl-tmin: printable, and a number to a parser of text
    SHORT_INPUT = 64,        // bytes, up to which blocks of every size are tried at every offset
    LARGE_INPUT_BLOCKS = 64, // at most, into which a large input is cut: each try copies all of it
};

struct work {
    struct shrink *shrink;
    uint8_t *room;      // for a batch of candidates
    uint32_t max_width; // of such a batch
    bool changed, halted;
};

struct edit {
    bool removes; // or else fills
    uint32_t length, stride;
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
            count +=
                apply(shrink, edit, offset, work->room + count * shrink->size, &candidates[count]);
        }
        if (must_halt(work) || !count)
            break;
        if (!shrink->test(shrink->context, candidates, count, &first, error))
            return false;
        shrink->tries += count;
        width = first < count ? 1 : MIN(width * 2, work->max_width);
        if (first < count) {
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

bool shrink_run(struct shrink *shrink, struct error *error)
{
    uint32_t width = MIN(BATCH_MAX_INPUTS, BATCH_FULL_BYTES / (shrink->size + 1) + 1);
    struct work work = {shrink, allocate(width, shrink->size + 1), width, .changed = true};
    bool ok = true;
    while (ok && work.changed && !work.halted) {
        work.changed = false;
        ok = (!shrink->is_session || remove_messages(&work, error)) &&
             sweep_by_halves(&work, true, error) && remove_odd_blocks(&work, error) &&
             sweep_by_halves(&work, false, error);
    }
    free(work.room);
    return ok;
}
