#include "fuzz/base.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "fuzz/messages.h"
#include "truzz/protection.h"

struct base base_of(const struct entry *entry)
{
    return (struct base){entry->data, entry->protection, entry->size, .partner = NO_ENTRY};
}

// A place with a difference between the two on either side of it, or 0 if there is none.
static uint32_t pick_seam(const struct entry *head, const struct entry *tail, struct random *random)
{
    uint32_t first = 0;
    uint32_t end = MIN(head->size, tail->size);
    while (first < end && head->data[first] == tail->data[first])
        first++;
    while (end > first && head->data[end - 1] == tail->data[end - 1])
        end--;
    return end - first < 2 ? 0 : first + 1 + random_below(random, end - first - 1);
}

// Each byte keeps the protection that it had in its own entry. A partner that has not been
// analysed borrows the head's, as the two are mostly relatives with the same layout.
static uint8_t *cross_protection(const struct entry *head, const struct entry *tail, uint32_t seam)
{
    if (!head->protection && !tail->protection)
        return NULL;
    uint8_t *protection = memset(allocate(tail->size, 1), TRUZZ_UNPROTECTED, tail->size);
    if (head->protection)
        memcpy(protection, head->protection, MIN(head->size, tail->size));
    if (tail->protection)
        memcpy(protection + seam, tail->protection + seam, tail->size - seam);
    return protection;
}

// The first messages of one, and the last of the other.
static bool cross_sessions(struct base *base, struct round *round, const struct entry *tail)
{
    const struct entry *head = round->entry;
    uint32_t kept = span_end(message_draw(entry_input(head), round->random));
    uint32_t from = message_draw(entry_input(tail), round->random).at;
    uint32_t size = kept + SEPARATOR_BYTES + tail->size - from;
    if (size < round->options->min_length || size > round_size_limit(round))
        return false;
    *base = (struct base){allocate(size, 1), NULL, size, .partner = tail->id};
    memcpy(base->data, head->data, kept);
    memcpy(base->data + kept, SESSION_SEPARATOR, SEPARATOR_BYTES);
    memcpy(base->data + kept + SEPARATOR_BYTES, tail->data + from, tail->size - from);
    return true;
}

bool base_cross(struct base *base, struct round *round)
{
    const struct entry *head = round->entry;
    const struct entry *tail = round_any_entry(round);
    if (round_has_sessions(round))
        return cross_sessions(base, round, tail);
    uint32_t seam = pick_seam(head, tail, round->random);
    if (seam == 0)
        return false;
    *base = (struct base){duplicate(tail->data, tail->size), cross_protection(head, tail, seam),
                          tail->size, .partner = tail->id};
    memcpy(base->data, head->data, seam);
    return true;
}

void base_close(struct base *base)
{
    if (base->partner == NO_ENTRY)
        return;
    free(base->data);
    free(base->protection);
}
