#include "custom/post_processor.h"

#include <stdlib.h>
#include <sys/param.h>
#include <xxhash.h>

#include "base/memory.h"

// When the newer results exceed either, the older ones are forgotten.
enum {
    MAX_RESULTS = 4096,
    MAX_RESULT_BYTES = 2 * BATCH_FULL_BYTES,
};

static void forget(struct post_results *results)
{
    for (size_t i = 0; i < results->count; i++)
        free((void *)results->items[i].data);
    free(results->items);
    map_close(&results->by_hash);
}

static const struct input *recall(const struct post_results *results, XXH128_hash_t hash)
{
    uint32_t index = map_get(&results->by_hash, hash.low64, hash.high64);
    return index == MAP_ABSENT ? NULL : &results->items[index];
}

static void remember(struct post_results *results, XXH128_hash_t hash, struct input output)
{
    if (recall(results, hash))
        return;
    RESERVE(results->items, results->capacity, results->count + 1);
    map_put(&results->by_hash, hash.low64, hash.high64, (uint32_t)results->count);
    results->items[results->count++] =
        (struct input){duplicate(output.data, output.size), output.size};
    results->bytes += output.size;
}

static void replace(struct input *owned, struct input contents)
{
    free((void *)owned->data);
    *owned = (struct input){duplicate(contents.data, contents.size), contents.size};
}

static void apply_hook(struct custom_mutator *mutator, struct input *owned, size_t count)
{
    const struct parcel *out = &mutator->exchange->out;
    for (size_t done = 0; done < count;) {
        size_t stretch = 0;
        while (done + stretch < count && owned[done + stretch].size)
            stretch++;
        bool ok = stretch && custom_mutator_call(mutator, HOOK_POST_PROCESS, owned + done, stretch);
        for (uint32_t i = 0; i < MIN(out->count, stretch); i++)
            replace(&owned[done++], parcel_get(out, i));
        if (!ok && done < count)
            owned[done++].size = 0;
    }
}

void post_process(struct post_processor *processor, const struct input *inputs, size_t count,
                  struct input *outputs)
{
    struct post_results *newer = &processor->newer;
    if (newer->count > MAX_RESULTS || newer->bytes > MAX_RESULT_BYTES) {
        forget(&processor->older);
        processor->older = *newer;
        *newer = (struct post_results){0};
    }
    XXH128_hash_t hashes[BATCH_MAX_INPUTS], fresh_hashes[BATCH_MAX_INPUTS];
    struct input fresh[BATCH_MAX_INPUTS] = {0};
    size_t fresh_count = 0;
    for (size_t i = 0; i < count; i++) {
        hashes[i] = XXH3_128bits(inputs[i].data, inputs[i].size);
        const struct input *old = recall(&processor->older, hashes[i]);
        if (old) {
            remember(newer, hashes[i], *old);
        } else if (!recall(newer, hashes[i])) {
            fresh_hashes[fresh_count] = hashes[i];
            replace(&fresh[fresh_count++], inputs[i]);
        }
    }
    for (size_t i = 0; i < processor->mutators->count; i++)
        if (processor->mutators->items[i].has[HOOK_POST_PROCESS])
            apply_hook(&processor->mutators->items[i], fresh, fresh_count);
    for (size_t i = 0; i < fresh_count; i++) {
        remember(newer, fresh_hashes[i], fresh[i]);
        free((void *)fresh[i].data);
    }
    for (size_t i = 0; i < count; i++)
        outputs[i] = *recall(newer, hashes[i]);
}

void post_processor_close(struct post_processor *processor)
{
    forget(&processor->newer);
    forget(&processor->older);
}
