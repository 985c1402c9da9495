// Where the traced modules lie in a process.
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    LAYOUT_MAX_MODULES = 32, // traced at once; readelf has four
    LAYOUT_MAX_CODE = 2 * LAYOUT_MAX_MODULES,
};

struct span {
    char name[NAME_MAX + 1];
    uint64_t start, end; // around all of the module's PT_LOAD segments
    uint64_t bias;       // an address in the process, minus the ELF virtual address
};

struct layout {
    struct span spans[LAYOUT_MAX_MODULES];
    size_t count;
    struct {
        uint64_t start, end;
    } code[LAYOUT_MAX_CODE]; // their executable mappings
    size_t code_count;
    bool has_writable_code;
};

void layout_read(struct layout *layout, pid_t pid);

// The traced module that holds `address`, or NULL.
const struct span *layout_find(const struct layout *layout, uint64_t address);
