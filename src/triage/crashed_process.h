// The address space of a crashed target, as its crash dump describes it, and the calls that were
// under way in it.
#pragma once

#include "abi/crash_dump.h"
#include "triage/symbols.h"

enum {
    CRASHED_PROCESS_MAX_CALLS = 512 // many turns of any recursion
};

struct region {
    uint64_t start, end;
    uint64_t bias;               // added to the module's ELF addresses
    const struct module *module; // for executable ones; or NULL
    bool is_heap, is_code;
};

struct crashed_process {
    const struct crash_dump *dump;
    struct symbols *symbols;
    struct region *regions;
    size_t region_count, region_capacity;
    struct code_place calls[CRASHED_PROCESS_MAX_CALLS]; // the instruction, then return addresses
    size_t call_count;                                  // at least 1
    bool ends_overrun; // the last of them is the program's, and its return address is no code
};

void crashed_process_open(struct crashed_process *crashed, const struct crash_dump *dump,
                          struct symbols *symbols);
void crashed_process_close(struct crashed_process *crashed);

// NULL where nothing was mapped.
const struct region *crashed_process_region(const struct crashed_process *crashed,
                                            uint64_t address);
struct code_place crashed_process_locate(const struct crashed_process *crashed, uint64_t address);
