// The libraries of one program, and when each is loaded. perf's records do not say where in the
// packets that is, but the trace does: the loader calls a library's DT_INIT before anything else.
//
// One that is loaded where another has been lies at an address of its own for the decoder, far
// above user space. Its direct branches are relative, so only the addresses in packets need to
// follow.
#pragma once

#include "pt/images.h"

struct perf_library {
    uint64_t start, end, init; // in the process
    uint64_t shift;            // from there to the decoder's address
    uint32_t calls_left;       // of `init`, until it is this library's turn
    bool is_traced_if_late;
    struct code_image *image;
};

// A zeroed struct is empty.
struct perf_libraries {
    struct perf_library *items;
    size_t count, capacity;
    bool has_shifts; // if not, nothing needs perf_libraries_shift
    bool has_doubts; // if neither, nothing needs perf_libraries_arrive
};

// Adds the ELF file at `path`, which `elf` has open, to both. Files must come in the order in which
// they were mapped. `is_traced` goes by whether it is loaded after the entry point.
bool perf_libraries_add(struct perf_libraries *libraries, struct code_images *images,
                        const char *path, const struct image *elf, uint64_t bias,
                        const bool is_traced[2], struct error *error);

// A branch goes to `address`. `is_late` says that the program has passed its entry point.
void perf_libraries_arrive(struct perf_libraries *libraries, uint64_t address, bool is_late);

// The decoder's address for one in the process, as things stand.
uint64_t perf_libraries_shift(const struct perf_libraries *libraries, uint64_t address);
