#include "fuzz/mutators/changes.h"

#include <sys/param.h>

#include "base/random.h"

enum {
    CHANGE_SIZE = 8 // bytes: the widest field
};

static struct changes outer_changes(struct input parent, struct input child)
{
    uint32_t common = MIN(parent.size, child.size);
    uint32_t head = 0;
    uint32_t tail = 0;
    while (head < common && parent.data[head] == child.data[head])
        head++;
    while (head + tail < common &&
           parent.data[parent.size - 1 - tail] == child.data[child.size - 1 - tail])
        tail++;
    return (struct changes){{head, child.size - tail}, 2};
}

struct changes changes_between(struct input parent, struct input child)
{
    if (parent.size != child.size)
        return outer_changes(parent, child);

    struct changes changes = {0};
    struct random random = {child.size};
    for (uint32_t at = 0, seen = 0; at < child.size; at++) {
        if (parent.data[at] == child.data[at])
            continue;
        seen++;
        uint32_t slot = seen <= MAX_CHANGES ? changes.count++ : random_below(&random, seen);
        if (slot < MAX_CHANGES)
            changes.at[slot] = at;
        at += CHANGE_SIZE - 1;
    }
    return changes;
}

void changes_cut(struct changes *changes, uint32_t at, uint32_t size)
{
    for (uint32_t i = 0; i < changes->count; i++)
        if (changes->at[i] > at)
            changes->at[i] -= MIN(size, changes->at[i] - at);
}
