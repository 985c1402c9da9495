#include "runtime/pool.h"

#include "runtime/fuzzer.h"
#include "runtime/guest.h"

enum {
    LEAST_BYTES = 64,
    CHUNK_BYTES = 256 << 10,
    LISTS = 32,
};

struct pool_block {
    struct pool_block *next;
};

static unsigned list_for(size_t size)
{
    return 64 - (unsigned)__builtin_clzl(larger(size, LEAST_BYTES) - 1);
}

static void *cut(struct guest *guest, size_t size)
{
    struct range *unused = &guest->state.pool.unused;
    if (size > unused->end - unused->start) {
        size_t length = larger(size, CHUNK_BYTES);
        uint64_t chunk = (uint64_t)must(memory_map_private(guest, length),
                                        "get memory for the target's threads and files");
        if (size >= CHUNK_BYTES)
            return (void *)chunk;
        *unused = (struct range){chunk, chunk + length};
    }
    unused->start += size;
    return (void *)(unused->start - size);
}

void *pool_take(struct guest *guest, size_t size)
{
    struct pool *pool = &guest->state.pool;
    if (!pool->free)
        pool->free = cut(guest, LISTS * sizeof(void *));
    unsigned list = list_for(size);
    struct pool_block *block = pool->free[list];
    if (!block)
        return cut(guest, 1UL << list);
    pool->free[list] = block->next;
    return block;
}

void pool_give(struct guest *guest, void *block, size_t size)
{
    struct pool_block **list = &guest->state.pool.free[list_for(size)];
    ((struct pool_block *)block)->next = *list;
    *list = block;
}
