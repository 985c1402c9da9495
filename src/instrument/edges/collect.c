#include <tmmintrin.h>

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

// As bucket_of in coverage/bucket.h, by one table for each half of a byte.
__attribute__((target("ssse3"))) static __m128i buckets_of(const __m128i *line)
{
    const __m128i by_low = _mm_setr_epi8(0, 1, 2, 4, 8, 8, 8, 8, 16, 16, 16, 16, 16, 16, 16, 16);
    const __m128i by_high = _mm_setr_epi8(0, 32, 64, 64, 64, 64, 64, 64, -128, -128, -128, -128,
                                          -128, -128, -128, -128);
    __m128i bytes =
        _mm_packus_epi16(_mm_packs_epi32(line[0], line[1]), _mm_packs_epi32(line[2], line[3]));
    __m128i high = _mm_and_si128(_mm_srli_epi16(bytes, 4), _mm_set1_epi8(15));
    // Adding 112 sets the top bit from 16 on, for which a shuffle gives 0.
    return _mm_or_si128(_mm_shuffle_epi8(by_low, _mm_adds_epu8(bytes, _mm_set1_epi8(112))),
                        _mm_shuffle_epi8(by_high, high));
}

static uint16_t *list_marked(const struct counters *counters, uint32_t group_count,
                             uint16_t *groups)
{
    for (uint32_t base = 0; base < group_count; base += 4 * sizeof(__m128i)) {
        const __m128i *marks = (const __m128i *)&counters->marks[base];
        uint64_t marked = 0;
        for (unsigned i = 0; i < 4; i++)
            marked |= (uint64_t)nonzero_bytes(marks[i]) << i * sizeof(__m128i);
        for (; marked; marked &= marked - 1)
            *groups++ = (uint16_t)(base + (uint32_t)__builtin_ctzl(marked));
    }
    return groups;
}

__attribute__((target("ssse3"))) bool counters_dismiss(struct counters *counters,
                                                       uint32_t group_count, const uint8_t *known,
                                                       uint32_t *sum)
{
    const uint16_t *end = list_marked(counters, group_count, counters->marked);
    __m128i news = _mm_setzero_si128(), sums = news;
    for (const uint16_t *group = counters->marked; group < end; group++) {
        const __m128i *line = (const __m128i *)&counters->slots[*group * GROUP_SLOTS];
        news |= _mm_andnot_si128(((const __m128i *)known)[*group], buckets_of(line));
        sums = _mm_add_epi32(
            sums, _mm_add_epi32(_mm_add_epi32(line[0], line[1]), _mm_add_epi32(line[2], line[3])));
    }
    if (nonzero_bytes(news))
        return false;
    for (const uint16_t *group = counters->marked; group < end; group++) {
        __m128i *line = (__m128i *)&counters->slots[*group * GROUP_SLOTS];
        line[0] = line[1] = line[2] = line[3] = _mm_setzero_si128();
        counters->marks[*group] = 0;
    }
    sums = _mm_hadd_epi32(sums, sums);
    *sum = (uint32_t)_mm_cvtsi128_si32(_mm_hadd_epi32(sums, sums));
    return true;
}

uint32_t counters_collect(struct counters *counters, uint32_t group_count, struct slot_hit *hits)
{
    const uint16_t *last = list_marked(counters, group_count, counters->marked);
    struct slot_hit *end = hits;
    for (const uint16_t *group = counters->marked; group < last; group++) {
        end = collect_group(counters->slots, *group * (uint32_t)GROUP_SLOTS, end);
        counters->marks[*group] = 0;
    }
    return (uint32_t)(end - hits);
}
