#include "compare/collisions.h"

#include <math.h>
#include <stdbool.h>

#include "backends/afl/afl_map.h"

// afl-cc sizes a map to its edges when it numbers them, and to a power of two when it hashes them.
static bool is_hashed(uint32_t map_size)
{
    return map_size >= AFL_CLASSIC_MAP_SIZE && (map_size & (map_size - 1)) == 0;
}

// A slot escapes n edges with the chance (1 - 1/slots)^n. These solve that each way.

static double slots_filled_by(double edges, double slots)
{
    return -slots * expm1(edges * log1p(-1 / slots));
}

static double edges_that_fill(double filled, double slots)
{
    return filled < slots ? log1p(-filled / slots) / log1p(-1 / slots) : NAN;
}

// Rounding can leave the difference a hair below zero. NAN stays.
static double excess(double edges, double filled)
{
    return edges < filled ? 0 : edges - filled;
}

struct collisions collisions_of(size_t seen, uint32_t map_size)
{
    bool hashed = is_hashed(map_size);
    double edges = hashed ? edges_that_fill((double)seen, map_size) : (double)seen;
    return (struct collisions){
        .basis = hashed     ? COLLISIONS_ESTIMATED
                 : map_size ? COLLISIONS_INFERRED
                            : COLLISIONS_IMPOSSIBLE,
        .hidden = excess(edges, (double)seen),
        .hidden_if_classic = excess(edges, slots_filled_by(edges, AFL_CLASSIC_MAP_SIZE)),
    };
}
