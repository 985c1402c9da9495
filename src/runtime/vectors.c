#include "runtime/vectors.h"

#include <cpuid.h>

// XSAVE's components, by their numbers.
enum {
    X87,
    SSE,
    YMM_UPPER,
    MASKS = 5,
    ZMM_UPPER,
    ZMM_HIGH,
    SAVED = 1 << X87 | 1 << SSE | 1 << YMM_UPPER | 1 << MASKS | 1 << ZMM_UPPER | 1 << ZMM_HIGH,
    IN_USE_OFFSET = 512, // of the bits for those that are not in their initial state
    HEADER_BYTES = 64,   // from there
    XSAVE_LEAF = 13,     // of cpuid
    HAS_XGETBV_1 = 1 << 2,
};

// 0 gives the components that the kernel has turned on, and 1 those of them in use.
static uint32_t components(uint32_t which)
{
    uint32_t low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(which));
    return low;
}

static uint32_t offset_of(unsigned component)
{
    uint32_t size, offset, ecx, edx;
    __cpuid_count(XSAVE_LEAF, component, size, offset, ecx, edx);
    return components(0) & 1U << component ? offset : 0;
}

void vectors_prepare(struct vectors *vectors)
{
    memset(vectors->area + IN_USE_OFFSET, 0, HEADER_BYTES);
}

void vectors_save(struct vectors *vectors)
{
    __asm__ volatile("xsave64 (%0)" : : "r"(vectors->area), "a"(SAVED), "d"(0) : "memory");
}

void vectors_plan(struct vector_plan *plan, const struct vectors *vectors)
{
    uint32_t xsave_features, features, other, ecx, edx;
    __cpuid_count(XSAVE_LEAF, 1, xsave_features, other, ecx, edx);
    __cpuid_count(7, 0, other, features, ecx, edx);
    plan->masks_at = offset_of(MASKS);
    plan->high_at = offset_of(ZMM_HIGH);
    plan->loads_singly =
        (xsave_features & HAS_XGETBV_1) && (!plan->masks_at || (features & bit_AVX512BW)) &&
        !(vectors->area[IN_USE_OFFSET] & (1 << X87 | 1 << YMM_UPPER | 1 << ZMM_UPPER));
}

void vectors_load(const void *area)
{
    __asm__ volatile("xrstor64 (%0)" : : "r"(area), "a"(SAVED), "d"(0) : "memory");
}

// xrstor takes some 150 ns. Most programs never use the x87, and have cleared the upper halves.
void vectors_restore(const struct vectors *vectors, const struct vector_plan *plan)
{
    if (!plan->loads_singly || (components(1) & 1 << X87)) {
        vectors_load(vectors->area);
        return;
    }
    __asm__ volatile("vzeroupper; ldmxcsr 24(%0)\n"
                     ".irp i, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
                     "vmovaps 160 + 16 * \\i(%0), %%xmm\\i\n"
                     ".endr"
                     :
                     : "r"(vectors->area)
                     : "memory");
    if (!plan->masks_at)
        return;
    __asm__ volatile(".irp i, 0, 1, 2, 3, 4, 5, 6, 7\n"
                     "kmovq 8 * \\i(%0), %%k\\i\n"
                     ".endr\n"
                     ".irp i, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31\n"
                     "vmovaps 64 * (\\i - 16)(%1), %%zmm\\i\n"
                     ".endr"
                     :
                     : "r"(vectors->area + plan->masks_at), "r"(vectors->area + plan->high_at)
                     : "memory");
}
