#include "fuzz/checkpoint_format.h"

#include <string.h>

bool checkpoint_take(struct stretch *rest, size_t size, struct stretch *taken)
{
    if (rest->size < size)
        return false;
    *taken = (struct stretch){rest->data, size};
    *rest = (struct stretch){rest->data + size, rest->size - size};
    return true;
}

bool checkpoint_read(struct stretch *rest, void *copy, size_t size)
{
    struct stretch taken;
    return checkpoint_take(rest, size, &taken) && memcpy(copy, taken.data, size);
}

void checkpoint_put_item(FILE *out, const char *tag, const void *bytes, size_t size)
{
    struct checkpoint_item item = {.size = (uint32_t)size};
    memcpy(item.tag, tag, sizeof item.tag);
    fwrite(&item, sizeof item, 1, out);
    if (size)
        fwrite(bytes, 1, size, out);
}

// Version 1 had no items, but fixed places for these.

enum {
    HAS_PROTECTION = 1 << 0, // the record is followed by a byte for each of the entry's
    HAS_EFFECTS = 1 << 1,    // and then by the effector map of its walk
    EFFECT_BYTES = 8,        // of the entry, for each of that map's
};

struct record_1 {
    uint64_t hash, handicap;
    uint32_t size, flags;
    uint32_t rank, rounds, stalls, protected_bytes;
    uint32_t walk[3];
    uint32_t reserved;
};

bool checkpoint_upgrade(struct stretch records, uint32_t count, FILE *out)
{
    for (; count; count--) {
        struct record_1 old;
        struct stretch protection, effects;
        if (!checkpoint_read(&records, &old, sizeof old) ||
            !checkpoint_take(&records, old.flags & HAS_PROTECTION ? old.size : 0, &protection) ||
            !checkpoint_take(&records, old.flags & HAS_EFFECTS ? old.size / EFFECT_BYTES + 1 : 0,
                             &effects))
            return false;
        struct checkpoint_record record = {
            old.hash, old.size, old.rank, old.rounds, old.stalls, old.protected_bytes, 0};
        fwrite(&record, sizeof record, 1, out);
        if (old.flags & HAS_PROTECTION)
            checkpoint_put_item(out, PROTECTION_TAG, protection.data, protection.size);
        checkpoint_put_item(out, "owed", &old.handicap, sizeof old.handicap);
        struct checkpoint_item walk = {"walk", (uint32_t)(sizeof old.walk + effects.size)};
        fwrite(&walk, sizeof walk, 1, out);
        fwrite(old.walk, sizeof old.walk, 1, out);
        fwrite(effects.data, 1, effects.size, out);
        checkpoint_put_item(out, END_TAG, NULL, 0);
    }
    return records.size == 0;
}
