#include "custom/protocol.h"

#include <string.h>

const char *const hook_names[HOOK_COUNT] = {
    [HOOK_INIT] = "afl_custom_init",
    [HOOK_DEINIT] = "afl_custom_deinit",
    [HOOK_FUZZ] = "afl_custom_fuzz",
    [HOOK_FUZZ_COUNT] = "afl_custom_fuzz_count",
    [HOOK_SPLICE_OPTOUT] = "afl_custom_splice_optout",
    [HOOK_HAVOC] = "afl_custom_havoc_mutation",
    [HOOK_HAVOC_PROBABILITY] = "afl_custom_havoc_mutation_probability",
    [HOOK_POST_PROCESS] = "afl_custom_post_process",
    [HOOK_INIT_TRIM] = "afl_custom_init_trim",
    [HOOK_TRIM] = "afl_custom_trim",
    [HOOK_POST_TRIM] = "afl_custom_post_trim",
    [HOOK_QUEUE_GET] = "afl_custom_queue_get",
    [HOOK_QUEUE_NEW_ENTRY] = "afl_custom_queue_new_entry",
};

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
