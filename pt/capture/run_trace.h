// The packets of one run, and whether they are all of it.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Why a trace is not the whole path of a run. An overflow inside the CPU is not among these: only
// the decoder sees its packet.
enum trace_flaw {
    TRACE_CORRUPT = 1 << 0,      // the ring's positions or records make no sense
    TRACE_TRUNCATED = 1 << 1,    // the buffer filled, and tracing stopped
    TRACE_PARTIAL = 1 << 2,      // the kernel reports gaps
    TRACE_RECORDS_LOST = 1 << 3, // records were dropped, so any other flaw may have gone unseen
    TRACE_SHARED = 1 << 4,   // threads or child processes, under a tracer that cannot follow them
    TRACE_EXEC = 1 << 5,     // the process became another program, which is not traced
    TRACE_UNTRACED = 1 << 6, // the target ran for a while with no tracing
    TRACE_NO_SYNC = 1 << 7,  // it does not open with a PSB, so its start cannot be decoded
};

struct run_trace {
    const uint8_t *bytes;
    size_t size;
    unsigned flaws; // of enum trace_flaw; 0 means whole
};

// The most telling of `flaws`, as words that complete "the trace is incomplete: ".
const char *trace_flaw_text(unsigned flaws);
