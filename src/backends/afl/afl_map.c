// Scanning and clearing are one pass, which writes only to the parts of the map that the run did.
#include "backends/afl/afl_map.h"

#include <immintrin.h>
#include <string.h>

// A process that the run left behind may still be counting, so each part is read only once.

uint32_t afl_map_drain_plain(uint8_t *map, uint32_t size, struct edge_hit *hits)
{
    uint32_t count = 0;
    for (uint32_t start = 0; start < size; start += sizeof(uint64_t)) {
        uint64_t counters;
        memcpy(&counters, map + start, sizeof counters);
        if (!counters)
            continue;
        memset(map + start, 0, sizeof counters);
        for (uint32_t slot = start; counters; slot++, counters >>= 8)
            if ((uint8_t)counters)
                hits[count++] = (struct edge_hit){slot, (uint8_t)counters};
    }
    return count;
}

__attribute__((target("avx2"))) uint32_t afl_map_drain_avx2(uint8_t *map, uint32_t size,
                                                            struct edge_hit *hits)
{
    const __m256i zero = _mm256_setzero_si256();
    uint32_t count = 0;
    for (uint32_t start = 0; start < size; start += AFL_MAP_STRIDE) {
        __m256i *line = (__m256i *)(map + start);
        const union {
            __m256i halves[2];
            uint8_t counters[AFL_MAP_STRIDE];
        } copy = {{_mm256_load_si256(line), _mm256_load_si256(line + 1)}};
        __m256i either = _mm256_or_si256(copy.halves[0], copy.halves[1]);
        if (_mm256_testz_si256(either, either))
            continue;
        line[0] = line[1] = zero;

        uint64_t low = (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(copy.halves[0], zero));
        uint64_t high = (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(copy.halves[1], zero));
        for (uint64_t used = ~(high << 32 | low); used; used &= used - 1) {
            uint32_t index = (uint32_t)__builtin_ctzll(used);
            hits[count++] = (struct edge_hit){start + index, copy.counters[index]};
        }
    }
    return count;
}

afl_map_drain *afl_map_best_drain(void)
{
    return __builtin_cpu_supports("avx2") ? afl_map_drain_avx2 : afl_map_drain_plain;
}
