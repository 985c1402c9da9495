// AFL's coverage map: a counter of one byte in each slot, nearly all of them zero after a run.
#pragma once

#include <stdint.h>

#include "coverage/edge_set.h"

enum {
    AFL_MAP_STRIDE = 64, // bytes; a map is aligned to this, and its size is a multiple of it
    AFL_CLASSIC_MAP_SIZE = 65536,
};

// Lists the counters that are not zero in rising order, with the slot as the id, and zeroes them.
// `hits` has room for `size`. Returns how many there were.
typedef uint32_t afl_map_drain(uint8_t *map, uint32_t size, struct edge_hit *hits);

afl_map_drain afl_map_drain_plain, afl_map_drain_avx2;

// The faster of those that this CPU can run.
afl_map_drain *afl_map_best_drain(void);
