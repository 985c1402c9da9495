#include "fuzz/batch.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

enum {
    LONG_BATCH_BYTES = 128 << 10 // they are to stay in the cache
};

void batch_open(struct batch *batch)
{
    *batch = (struct batch){.arena = allocate(BATCH_FULL_BYTES, 1), .capacity = BATCH_FULL_BYTES};
}

void batch_close(struct batch *batch)
{
    free(batch->arena);
    for (size_t i = 0; i < COUNT_OF(batch->fields); i++)
        field_map_close(&batch->fields[i]);
}

static size_t used_bytes(const struct batch *batch)
{
    if (batch->count == 0)
        return 0;
    struct input last = batch->inputs[batch->count - 1];
    return (size_t)(last.data - batch->arena) + last.size;
}

bool batch_is_full(const struct batch *batch)
{
    return !batch_has_room(batch->count, used_bytes(batch));
}

bool batch_is_long(const struct batch *batch)
{
    return batch->count == LONG_BATCH_INPUTS ||
           (batch_is_full(batch) && used_bytes(batch) > LONG_BATCH_BYTES);
}

// So that a draft of this size fits behind any inputs that leave the batch open.
static void enlarge(struct batch *batch, size_t draft_bytes)
{
    size_t used = used_bytes(batch);
    batch->capacity = MAX(used, BATCH_FULL_BYTES) + draft_bytes;
    uint8_t *arena = memcpy(allocate(batch->capacity, 1), batch->arena, used);
    for (size_t i = 0; i < batch->count; i++)
        batch->inputs[i].data = arena + (batch->inputs[i].data - batch->arena);
    free(batch->arena);
    batch->arena = arena;
}

uint8_t *batch_draft(struct batch *batch, struct input start)
{
    size_t used = used_bytes(batch), draft_bytes = (size_t)start.size + DRAFT_GROWTH;
    if (used + draft_bytes > batch->capacity)
        enlarge(batch, draft_bytes);
    return memcpy(batch->arena + used, start.data, start.size);
}

void batch_add(struct batch *batch, uint32_t size, struct origin origin)
{
    batch->inputs[batch->count] = (struct input){batch->arena + used_bytes(batch), size};
    batch->origins[batch->count++] = origin;
}
