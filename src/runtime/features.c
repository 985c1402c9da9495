#include "runtime/features.h"

#define ALL               UINT32_MAX
#define BIT(n)            (1U << (n))
#define BITS(first, last) ((ALL >> (31 - (last))) & (ALL << (first)))

// Subleaves that stand for more than one.
#define IGNORED ALL       // the leaf has none
#define EACH    (ALL - 1) // they all have the same layout

// Leaf 1, ebx: not the APIC id.
#define BASIC_EBX BITS(0, 23)
// SSE3 to RDRAND and the hypervisor's bit; not the one that is reserved.
#define BASIC_ECX (~BIT(16))
// FPU to PBE, likewise.
#define BASIC_EDX (~(BIT(10) | BIT(20) | BIT(30)))

// Leaf 7, ebx: FSGSBASE to AVX512VL; not SGX (2), which enters code by itself, nor MPX (14), whose
// registers the snapshot lacks.
#define STRUCTURED_EBX (~(BIT(2) | BIT(14) | BIT(22)))
// PREFETCHWT1 to AVX512_VBMI2, GFNI to AVX512_VPOPCNTDQ, LA57, RDPID to CLDEMOTE, MOVDIRI to
// ENQCMD. Not shadow stacks (7).
#define STRUCTURED_ECX (BITS(0, 6) | BITS(8, 14) | BIT(16) | BITS(22, 25) | BITS(27, 29))
// AVX512_4VNNIW to FSRM, AVX512_VP2INTERSECT to RTM_ALWAYS_ABORT, SERIALIZE to TSXLDTRK,
// AVX512_FP16, and the controls of speculation. Not user interrupts (5) or IBT (20), which know
// nothing of translation, nor AMX (22, 24, 25), whose registers the snapshot lacks.
#define STRUCTURED_EDX (BITS(2, 4) | BITS(8, 11) | BITS(14, 16) | BIT(23) | BITS(26, 31))
// Subleaf 1, eax: AVX-VNNI, AVX512_BF16 and the fast string operations. Zydis 4.0 lacks the rest:
// SHA512, SM3, SM4, RAO-INT, CMPccXADD, AVX-IFMA and MOVRS; and in edx, AVX-VNNI-INT8 and -INT16,
// AVX-NE-CONVERT, AVX10 and APX.
#define STRUCTURED_1_EAX (BITS(4, 5) | BITS(10, 12))

// Leaf 0x80000001, ecx: LAHF to MONITORX; not LWP (15), whose state the snapshot lacks.
#define EXTENDED_ECX (BITS(0, 13) | BITS(16, 17) | BIT(19) | BITS(21, 24) | BITS(26, 29))
// Those of leaf 1, with SYSCALL, NX, RDTSCP, long mode and 3DNow!.
#define EXTENDED_EDX (~(BIT(10) | BIT(18) | BIT(21) | BIT(28)))
// Leaf 0x80000008, ebx: CLZERO to the error pointers of FXSAVE, MCOMMIT, WBNOINVD and the controls
// of speculation; not RDPRU (4), which reads a clock.
#define CAPACITY_EBX (BITS(0, 2) | BITS(8, 9) | BITS(12, 19) | BITS(24, 26))

static const struct leaves {
    uint32_t first, last, subleaf;
    struct cpuid_answer shown;
} known[] = {
    {0x0, 0x0, IGNORED, {ALL, ALL, ALL, ALL}}, // the vendor
    {0x1, 0x1, IGNORED, {ALL, BASIC_EBX, BASIC_ECX, BASIC_EDX}},
    {0x2, 0x2, IGNORED, {ALL, ALL, ALL, ALL}}, // caches
    {0x4, 0x4, EACH, {ALL, ALL, ALL, ALL}},    // caches
    {0x5, 0x6, IGNORED, {ALL, ALL, ALL, 0}},   // power; edx has the core's row in a table
    {0x7, 0x7, 0, {ALL, STRUCTURED_EBX, STRUCTURED_ECX, STRUCTURED_EDX}},
    {0x7, 0x7, 1, {STRUCTURED_1_EAX, 0, 0, 0}},
    {0xb, 0xb, EACH, {ALL, ALL, ALL, 0}},                    // topology, without the APIC id
    {0xd, 0xd, EACH, {ALL, ALL, ALL, ALL}},                  // the layout of XSAVE
    {0x15, 0x16, IGNORED, {ALL, ALL, ALL, ALL}},             // frequencies
    {0x18, 0x18, EACH, {ALL, ALL, ALL, ALL}},                // TLBs
    {0x19, 0x19, IGNORED, {ALL, BIT(0) | BIT(2), 0, 0}},     // Key Locker
    {0x1f, 0x1f, EACH, {ALL, ALL, ALL, 0}},                  // topology
    {0x40000000, 0x40000001, IGNORED, {ALL, ALL, ALL, ALL}}, // the hypervisor
    {0x80000000, 0x80000000, IGNORED, {ALL, ALL, ALL, ALL}},
    {0x80000001, 0x80000001, IGNORED, {ALL, ALL, EXTENDED_ECX, EXTENDED_EDX}},
    {0x80000002, 0x80000007, IGNORED, {ALL, ALL, ALL, ALL}}, // the name, caches and power
    {0x80000008, 0x80000008, IGNORED, {ALL, CAPACITY_EBX, ALL, 0}},
    {0x80000019, 0x8000001a, IGNORED, {ALL, ALL, 0, 0}},                 // TLBs, and tuning
    {0x8000001d, 0x8000001d, EACH, {ALL, ALL, ALL, ALL}},                // caches
    {0x8000001e, 0x8000001e, IGNORED, {0, BITS(8, 15), BITS(8, 10), 0}}, // topology, without ids
};

#define KNOWN_END (known + sizeof known / sizeof *known)

struct cpuid_question features_question(uint32_t eax, uint32_t ecx)
{
    for (const struct leaves *row = known; row < KNOWN_END; row++)
        if (eax >= row->first && eax <= row->last && row->subleaf != IGNORED)
            return (struct cpuid_question){eax, ecx};
    return (struct cpuid_question){eax, 0};
}

struct cpuid_answer features_mask(struct cpuid_question question, struct cpuid_answer real)
{
    for (const struct leaves *row = known; row < KNOWN_END; row++)
        if (question.leaf >= row->first && question.leaf <= row->last &&
            (row->subleaf >= EACH || row->subleaf == question.subleaf))
            return (struct cpuid_answer){real.eax & row->shown.eax, real.ebx & row->shown.ebx,
                                         real.ecx & row->shown.ecx, real.edx & row->shown.edx};
    return (struct cpuid_answer){0};
}
