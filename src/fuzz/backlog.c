#include "fuzz/backlog.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum {
    MAX_INPUTS = 4096,
    MAX_BYTES = 64 << 20,
};

static const char *copy_text(const char *text)
{
    return text ? format_string("%s", text) : NULL;
}

bool backlog_add(struct backlog *backlog, struct input input, struct origin origin,
                 uint32_t context)
{
    if (backlog->count == MAX_INPUTS || backlog->bytes + input.size > MAX_BYTES)
        return false;
    input.data = duplicate(input.data, input.size);
    origin.seed_name = copy_text(origin.seed_name);
    origin.peer = copy_text(origin.peer);
    origin.fields = NULL;
    RESERVE(backlog->items, backlog->capacity, backlog->count + 1);
    backlog->items[backlog->count++] = (struct held_input){input, origin, context};
    backlog->bytes += input.size;
    return true;
}

bool backlog_take(struct backlog *backlog, uint32_t context, struct held_input *held)
{
    for (size_t i = 0; i < backlog->count; i++) {
        if (backlog->items[i].context != context)
            continue;
        *held = backlog->items[i];
        backlog->bytes -= held->input.size;
        memmove(backlog->items + i, backlog->items + i + 1, (--backlog->count - i) * sizeof *held);
        return true;
    }
    return false;
}

void held_input_close(struct held_input *held)
{
    free((void *)held->input.data);
    free((void *)held->origin.seed_name);
    free((void *)held->origin.peer);
}

void backlog_close(struct backlog *backlog)
{
    for (size_t i = 0; i < backlog->count; i++)
        held_input_close(&backlog->items[i]);
    free(backlog->items);
}
