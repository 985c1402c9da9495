// What `perf record -e intel_pt//u` writes, as far as decoding needs it. The format is that of
// tools/perf/Documentation/perf.data-file-format.txt in Linux's source.
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "pt/trace.h"

#define BUILD_ID_LIMIT 20

// A file that a process has mapped as code.
struct perf_mapping {
    const char *path; // or a name such as "[vdso]" or "//anon"
    uint64_t address, size, offset;
    struct build_id {
        uint8_t bytes[BUILD_ID_LIMIT];
        uint8_t size; // 0 if perf has not noted it
    } build_id;
};

// A stretch of a buffer, which ends where its task was switched out or the buffer was half full.
struct perf_stretch {
    uint32_t buffer;
    uint64_t end; // an offset; it may lie past the packets that were saved
    bool lost;    // packets are missing after it
};

struct perf_event {
    enum {
        EVENT_FORK,
        EVENT_EXEC,
        EVENT_MAPPING,
        EVENT_STRETCH,
    } kind;
    uint32_t pid;
    uint64_t time, position; // the second is in the file, and orders those of one time
    union {
        uint32_t parent;
        struct perf_mapping mapping;
        struct perf_stretch stretch;
    };
};

// The packets of one CPU, or with --per-thread of one thread.
struct perf_buffer {
    uint8_t *packets;
    size_t size, capacity;
};

struct perf_file {
    struct trace_cpu cpu;
    struct perf_event *events; // in the order in which they happened
    size_t event_count, event_capacity;
    struct perf_buffer *buffers;
    size_t buffer_count, buffer_capacity;
    bool lost_records;
    uint8_t *contents; // paths point into it
};

// Whether it is a regular file that begins as perf's do.
bool perf_file_is_at(const char *path);

bool perf_file_read(struct perf_file *file, const char *path, struct error *error);
void perf_file_close(struct perf_file *file);
