// Writes past an object from the program's own pool.
// Builds: symbols
// Options: --allocator 'pool_take(_, size)'
#include "fault.h"

struct pool {
    char *next;
};

NOINLINE char *pool_take(struct pool *pool, size_t size)
{
    pool->next += size;
    return pool->next - size;
}

int main(void)
{
    struct pool pool = {letters(1000)};
    opaque(pool_take(&pool, 20))[19 + is_faulty()] = 1;
    use(*opaque(&pool));
}
