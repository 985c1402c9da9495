#include "fuzz/batch.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

void batch_open(struct batch *batch)
{
    *batch = (struct batch){.arena = allocate(BATCH_MAX_INPUTS, INPUT_MAX_SIZE)};
}

void batch_close(struct batch *batch)
{
    free(batch->arena);
}

static uint8_t *free_space(const struct batch *batch)
{
    if (batch->count == 0)
        return batch->arena;
    struct input last = batch->inputs[batch->count - 1];
    return batch->arena + (last.data - batch->arena) + last.size;
}

bool batch_is_long(const struct batch *batch)
{
    const ptrdiff_t bytes = 128 << 10; // they are to stay in the cache
    return batch->count == LONG_BATCH_INPUTS ||
           (batch->count >= BATCH_MAX_INPUTS && free_space(batch) - batch->arena > bytes);
}

uint8_t *batch_draft(struct batch *batch, struct input start)
{
    return memcpy(free_space(batch), start.data, start.size);
}

void batch_add(struct batch *batch, uint32_t size, struct origin origin)
{
    batch->inputs[batch->count] = (struct input){free_space(batch), size};
    batch->origins[batch->count++] = origin;
}
