// A fault as the runtime writes it down for the fuzzer.
#pragma once

#include "exec/heap_fault.h"

enum {
    FAULT_FRAMES = 16,
    BLOCK_FRAMES = 10, // kept in every block's red zone, twice
};

// Each list of frames ends at the first 0 after its head.
struct heap_report {
    _Atomic uint32_t claimed; // by one of the run's threads and processes
    _Atomic uint32_t written; // released after the rest
    uint32_t kind, writes, owner;
    uint32_t use; // for HEAP_UNINITIALISED: an enum undefined_use
    uint32_t key; // of a lesser fault: a hash that its like shares, and never 0
    uint64_t address, size, block, block_size;
    uint32_t where[FAULT_FRAMES], allocated[BLOCK_FRAMES], freed[BLOCK_FRAMES];
};
