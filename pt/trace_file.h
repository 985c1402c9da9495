// A trace saved with all that is needed to decode it. docs/reference.md gives the layout.
#pragma once

#include "pt/images.h"
#include "pt/trace.h"

enum trace_origin {
    TRACE_FROM_HARDWARE = 1,
    TRACE_FROM_SOFTWARE = 2,
};

struct trace_module {
    char *path;
    uint64_t bias; // an address in the process less the ELF virtual address
    bool traced;
    uint64_t size, hash; // of the file when the trace was made
};

// To make one, fill in the first five fields of a zeroed struct, and add the modules.
struct trace_file {
    enum trace_origin origin;
    struct trace_setup setup;
    uint32_t capture_flaws; // as the capture reported them; 0 if it lost nothing
    const uint8_t *packets;
    size_t packet_size;

    struct trace_module *modules;
    size_t module_count, module_capacity;
    uint8_t *contents; // of a file that was read; `packets` points into it
};

bool trace_file_read(struct trace_file *file, const char *path, struct error *error);
void trace_file_close(struct trace_file *file);

// Notes a module with the size and hash that its file has now.
bool trace_file_add_module(struct trace_file *file, const char *path, uint64_t bias, bool traced,
                           struct error *error);

// Leaves at `path` either the whole new file or what was there before.
bool trace_file_write(const struct trace_file *file, const char *path, struct error *error);

// Adds every module to `images`. Fails if one has changed since the trace was made.
bool trace_file_load_images(const struct trace_file *file, struct code_images *images,
                            struct error *error);
