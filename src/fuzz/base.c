#include "fuzz/base.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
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

bool base_cross(struct base *base, struct round *round)
{
    const struct entry *head = round->entry;
    const struct entry *tail = round_any_entry(round);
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
