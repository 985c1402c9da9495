// Cuts objects from a pool of its own. The input's first letter says how it misuses one.
#include "guests/guest.h"

struct pool {
    size_t used, given_back;
    char room[PAGE];
};

NOINLINE char *pool_take(struct pool *pool, size_t size)
{
    pool->used += size;
    return pool->room + pool->used - size;
}

NOINLINE char *pool_grow(size_t size, struct pool *pool, size_t old_size, char *old)
{
    return memcpy(pool_take(pool, size), old, old_size);
}

NOINLINE void pool_give(struct pool *pool, char *object)
{
    pool->given_back += object != NULL;
}

int main(int argc, char **argv)
{
    static struct pool pool;
    unsigned char story = read_input(argc, argv).bytes[0];
    char *first = pool_take(&pool, 20);
    EXPECT(first[19] == 0);
    first[19] = 'k';
    volatile char *grown = pool_grow(40, &pool, 20, first);
    EXPECT(grown[19] == 'k');
    grown[story == 'o' ? 40 : 39] = 1;
    pool_give(&pool, (char *)grown);
    if (story == 'u')
        *grown = 1;
    pool_give(&pool, story == 'd' ? (char *)grown : pool.room);
    return 0;
}
