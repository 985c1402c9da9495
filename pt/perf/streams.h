// Sorts the packets in perf's buffers by program, into traces that a decoder takes as they are.
// Buffers are never merged, because a compressed return goes by the calls that its own CPU saw.
#pragma once

#include "pt/perf/programs.h"

// What one program did in one buffer, without the packets that tell the time. Every gap is an OVF.
struct perf_stream {
    uint32_t program;
    uint64_t count_from; // as in struct trace_setup; a stream from before the entry point is empty
    uint8_t *packets;
    size_t size, capacity;
    size_t psb_offset; // of the last PSB+ that we added
    uint8_t mode;      // which that gave
};

struct perf_streams {
    struct perf_stream *items; // those of one program are not next to each other
    size_t count, capacity;
    bool overflowed; // the CPU dropped packets
    bool lost;       // the kernel or perf did
    bool has_junk;   // bytes were skipped that are no packets, or belong nowhere
};

// It also settles which of the programs' libraries are traced.
void perf_streams_open(struct perf_streams *streams, const struct perf_file *file,
                       struct perf_programs *programs);
void perf_streams_close(struct perf_streams *streams);
