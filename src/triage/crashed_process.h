// The address space of a crashed target, as its testimony describes it, and the calls that were
// under way in it.
#pragma once

#include "abi/crash_dump.h"
#include "triage/symbols.h"

enum {
    SCENE_MAX_CALLS = 512 // many turns of any recursion
};

struct region {
    uint64_t start, end;
    uint64_t bias;               // added to the module's ELF addresses
    const struct module *module; // for executable ones; or NULL
    bool is_heap, is_code;
};

struct scene {
    const struct testimony *testimony;
    struct symbols *symbols;
    struct region *regions;
    size_t region_count, region_capacity;
    struct code_place calls[SCENE_MAX_CALLS]; // the instruction, then return addresses
    size_t call_count;                        // at least 1
    bool ends_overrun; // the last of them is the program's, and its return address is no code
};

void scene_open(struct scene *scene, const struct testimony *testimony, struct symbols *symbols);
void scene_close(struct scene *scene);

// NULL where nothing was mapped.
const struct region *scene_region(const struct scene *scene, uint64_t address);
struct code_place scene_locate(const struct scene *scene, uint64_t address);
