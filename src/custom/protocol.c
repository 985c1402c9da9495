#include "custom/protocol.h"

#include <string.h>

#define HOOK_NAME(constant, name) "afl_custom_" #name,
const char *const hook_names[HOOK_COUNT] = {CUSTOM_HOOKS(HOOK_NAME)};

static size_t offset_of(const struct parcel *parcel, uint32_t index)
{
    size_t offset = 0;
    for (uint32_t i = 0; i < index; i++)
        offset += parcel->sizes[i];
    return offset;
}

bool parcel_has_room(const struct parcel *parcel)
{
    return parcel->count < BATCH_MAX_INPUTS && offset_of(parcel, parcel->count) <= INPUT_MAX_SIZE;
}

void parcel_add(struct parcel *parcel, struct input input)
{
    if (input.size)
        memcpy(parcel->bytes + offset_of(parcel, parcel->count), input.data, input.size);
    parcel->sizes[parcel->count] = input.size;
    parcel->count++;
}

struct input parcel_get(const struct parcel *parcel, uint32_t index)
{
    if (index >= parcel->count || index >= BATCH_MAX_INPUTS ||
        offset_of(parcel, index + 1) > sizeof parcel->bytes ||
        parcel->sizes[index] > INPUT_MAX_SIZE)
        return (struct input){parcel->bytes, 0};
    return (struct input){parcel->bytes + offset_of(parcel, index), parcel->sizes[index]};
}
