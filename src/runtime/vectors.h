// The guest's x87 and vector registers, which the runtime otherwise leaves where they are.
#pragma once

#include "runtime/bare.h"

struct vectors {
    _Alignas(64) uint8_t area[2688]; // as from XSAVE, up to the end of AVX-512's registers
};

// How to load one area fastest.
struct vector_plan {
    bool loads_singly;
    uint32_t masks_at, high_at; // in the area, of k0 to k7 and of zmm16 to zmm31; or 0
};

// For an area that is not all zeros, before its first use.
void vectors_prepare(struct vectors *vectors);
void vectors_save(struct vectors *vectors);
void vectors_plan(struct vector_plan *plan, const struct vectors *vectors);
void vectors_restore(const struct vectors *vectors, const struct vector_plan *plan);
// From any XSAVE area.
void vectors_load(const void *area);
