// The fast decoder. It looks at the trace through a window of 16 bytes, and remembers what the
// packets in each window did from each state. Such a step is never parsed again: it costs one
// lookup and one increment, and its edges are added once per trace, times its uses.
//
// The call stack is no part of a state, or steps would seldom recur. A step ends at a compressed
// return to an earlier call, and the next looks through a window that holds the return address.
#pragma once

#include "pt/edge_tally.h"
#include "pt/trace.h"

// Steps: room for every window of a 4 MB trace in which nothing recurs, in about 100 MB.
#define FAST_STEP_LIMIT (1U << 18)

struct fast;

enum fast_verdict {
    FAST_DECODED,
    FAST_NEEDS_CALLS, // the trace has compressed returns, and calls were not followed
    FAST_REFUSED,     // the trace is one for the reference decoder
};

// The cache is emptied whenever it comes to hold `step_limit` steps, at most FAST_STEP_LIMIT.
// Following calls takes time, and only compressed returns need it.
struct fast *fast_open(const struct code_images *images, const struct trace_setup *setup,
                       size_t step_limit, bool follows_calls, struct edge_tally *tally);
void fast_close(struct fast *fast);

// Adds the edges of a trace that begins with a PSB to the tally, as the reference decoder would.
// Unless it gives FAST_DECODED, it has added only some.
enum fast_verdict fast_decode(struct fast *fast, const uint8_t *trace, size_t size,
                              struct decode_status *status);
