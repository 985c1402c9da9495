#include <emmintrin.h>

#include "abi/shared.h"

// A bit for each of the sixteen bytes that is not zero.
static unsigned nonzero_bytes(__m128i bytes)
{
    return (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_setzero_si128())) ^ 0xffff;
}

static struct slot_hit *collect_group(uint32_t *slots, uint32_t first, struct slot_hit *hit)
{
    __m128i *line = (__m128i *)&slots[first];
    // Saturation keeps a count that is not zero from becoming zero.
    __m128i bytes =
        _mm_packs_epi16(_mm_packs_epi32(line[0], line[1]), _mm_packs_epi32(line[2], line[3]));
    for (unsigned live = nonzero_bytes(bytes); live; live &= live - 1) {
        uint32_t slot = first + (uint32_t)__builtin_ctz(live);
        *hit++ = (struct slot_hit){slot, slots[slot]};
    }
    line[0] = line[1] = line[2] = line[3] = _mm_setzero_si128();
    return hit;
}

uint32_t counters_collect(struct counters *counters, uint32_t group_count, struct slot_hit *hits)
{
    struct slot_hit *end = hits;
    for (uint32_t base = 0; base < group_count; base += sizeof(__m128i)) {
        __m128i *marks = (__m128i *)&counters->marks[base];
        unsigned marked = nonzero_bytes(*marks);
        if (marked)
            *marks = _mm_setzero_si128();
        for (; marked; marked &= marked - 1) {
            uint32_t group = base + (uint32_t)__builtin_ctz(marked);
            end = collect_group(counters->slots, group * GROUP_SLOTS, end);
        }
    }
    return (uint32_t)(end - hits);
}
