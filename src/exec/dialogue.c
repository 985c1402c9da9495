#include "exec/dialogue.h"

#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

static struct dialogue_part *last_part(const struct dialogue *dialogue)
{
    return (struct dialogue_part *)(dialogue->bytes + dialogue->last);
}

static uint32_t append(struct dialogue *dialogue, const void *bytes, size_t size)
{
    size = MIN(size, MAX_DIALOGUE_BYTES - dialogue->size);
    RESERVE(dialogue->bytes, dialogue->capacity, dialogue->size + size);
    if (size)
        memcpy(dialogue->bytes + dialogue->size, bytes, size);
    dialogue->size += size;
    return (uint32_t)size;
}

static void lengthen(struct dialogue *dialogue, struct input bytes)
{
    uint32_t added = append(dialogue, bytes.data, bytes.size);
    last_part(dialogue)->size += added;
}

void dialogue_add(struct dialogue *dialogue, struct dialogue_turn turn)
{
    const struct dialogue_part part = {turn.is_from_target, 0};
    if (dialogue->size + sizeof part >= MAX_DIALOGUE_BYTES)
        return;
    dialogue->last = dialogue->size;
    append(dialogue, &part, sizeof part);
    lengthen(dialogue, turn.bytes);
}

void dialogue_extend(struct dialogue *dialogue, struct dialogue_turn turn)
{
    if (dialogue->size && last_part(dialogue)->is_from_target == turn.is_from_target)
        lengthen(dialogue, turn.bytes);
    else
        dialogue_add(dialogue, turn);
}

bool dialogue_next(struct input dialogue, uint32_t *offset, struct dialogue_turn *turn)
{
    struct dialogue_part part;
    if (dialogue.size - *offset < sizeof part)
        return false;
    memcpy(&part, dialogue.data + *offset, sizeof part);
    uint32_t start = *offset + (uint32_t)sizeof part, size = MIN(part.size, dialogue.size - start);
    *turn = (struct dialogue_turn){part.is_from_target, {dialogue.data + start, size}};
    *offset = start + size;
    return true;
}
