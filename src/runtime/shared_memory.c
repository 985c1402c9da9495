#include "runtime/shared_memory.h"

#include <sys/mman.h>

#include "runtime/fuzzer.h"
#include "runtime/guest.h"

enum {
    MAX_DEFERRED_BYTES = 256 << 20, // all of which a release reads
};

bool shared_memory_map(struct guest *guest, const struct syscall *call, long *address)
{
    struct deferred_memory *memory = &guest->state.shared_memory;
    if (guest->running || call->arg[2] != READ_WRITE ||
        call->arg[3] != (MAP_SHARED | MAP_ANONYMOUS) || call->arg[1] > MAX_DEFERRED_BYTES)
        return false;
    for (size_t i = 0; i < COUNT_OF(memory->deferred); i++) {
        if (!range_is_empty(memory->deferred[i]))
            continue;
        *address = memory_map_by_kernel(guest, call->arg[1]);
        if (*address >= 0)
            memory->deferred[i] =
                (struct range){(uint64_t)*address, (uint64_t)*address + page_up(call->arg[1])};
        return true;
    }
    return false;
}

bool shared_memory_allows(struct guest *guest, struct range range, bool unmaps)
{
    struct deferred_memory *memory = &guest->state.shared_memory;
    for (size_t i = 0; i < COUNT_OF(memory->deferred); i++) {
        struct range *deferred = &memory->deferred[i];
        if (unmaps && range.start <= deferred->start && deferred->end <= range.end)
            *deferred = (struct range){0, 0};
        else if (ranges_overlap(range, *deferred))
            return false;
    }
    return true;
}

static void share(struct range range)
{
    static const uint8_t zeros[PAGE_BYTES];
    uint64_t size = range.end - range.start;
    uint8_t *copy = (uint8_t *)must(
        sys(mmap, NULL, size, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1), "map shared memory");
    for (uint64_t at = 0; at < size; at += PAGE_BYTES)
        if (memcmp((const void *)(range.start + at), zeros, PAGE_BYTES) != 0)
            memcpy(copy + at, (const void *)(range.start + at), PAGE_BYTES);
    must(sys(mremap, copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, range.start),
         "map shared memory");
}

void shared_memory_release(struct guest *guest)
{
    struct deferred_memory *memory = &guest->state.shared_memory;
    for (size_t i = 0; i < COUNT_OF(memory->deferred); i++)
        if (!range_is_empty(memory->deferred[i]))
            share(memory->deferred[i]);
    *memory = (struct deferred_memory){0};
}
