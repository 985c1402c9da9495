// The CPU that the guest is shown: the real one, less what translated code cannot carry.
// Compiled into both sides.
//
// Only listed leaves and bits get through, so a feature that is invented later is hidden too.
// xgetbv and leaf 0xd stay true: the real xsave fills the buffers that programs size by them, and
// no feature may be used on their word alone.
#pragma once

#include <stdint.h>

struct cpuid_question {
    uint32_t leaf, subleaf;
};

struct cpuid_answer {
    uint32_t eax, ebx, ecx, edx;
};

// Most leaves ignore ecx, and get the subleaf 0.
struct cpuid_question features_question(uint32_t eax, uint32_t ecx);
// What the guest may see of the CPU's answer. Nothing in it names the core.
struct cpuid_answer features_mask(struct cpuid_question question, struct cpuid_answer real);
