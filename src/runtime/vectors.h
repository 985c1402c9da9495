// The guest's x87 and vector registers, which the runtime otherwise leaves where they are.
#pragma once

#include "runtime/bare.h"

struct vectors {
    _Alignas(64) uint8_t area[4096]; // as from XSAVE
    bool loads_singly;
    uint32_t masks_at, high_at; // in the area, of k0 to k7 and of zmm16 to zmm31; or 0
};

void vectors_save(struct vectors *vectors);
void vectors_restore(const struct vectors *vectors);
// From any XSAVE area.
void vectors_load(const void *area);
