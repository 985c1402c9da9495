// Which of a process's memory goes into its core file, and which a debugger reads from the modules.
#pragma once

#include "triage/tracee.h"

struct core_mapping {
    uint64_t start, end;
    uint64_t offset;  // in the file
    const char *name; // as the kernel gives it; may be empty
    uint32_t flags;   // PF_R, PF_W and PF_X
    bool is_shared;
    bool is_module; // some of its file is mapped as code
};

// The first `stored` bytes are in the core file. The rest are a module's, or else zeros.
struct core_segment {
    uint64_t start, size, stored;
    uint32_t flags;
    bool is_module;
};

struct core_layout {
    struct core_mapping *mappings;
    size_t mapping_count, mapping_capacity;
    struct core_segment *segments;
    size_t segment_count, segment_capacity;
    uint64_t stored; // bytes in all
    char *names;
};

// What the translator has in the process is left out.
void core_layout_open(struct core_layout *layout, const struct tracee *tracee, bool is_translated);
void core_layout_close(struct core_layout *layout);
