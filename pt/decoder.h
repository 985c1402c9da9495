// Turns the PT traces of one program into edge sets. It gets faster with each trace that it sees.
#pragma once

#include "coverage/edge_set.h"
#include "pt/edge_tally.h"
#include "pt/images.h"
#include "pt/trace.h"

enum decoder_kind {
    DECODER_FAST, // with libipt for the traces that it does not understand
    DECODER_LIBIPT,
};

// A zeroed struct gives the fast decoder, unchecked.
struct decoder_options {
    enum decoder_kind kind;
    struct trace_setup setup;
    // If not 0, libipt also decodes the first trace that the fast decoder took, and then one in
    // this many. Where they disagree, libipt's result stands. Traces with compressed returns are
    // left out, and unless this is 1, so are those of over 1 MiB.
    uint32_t check_period;
    // If not 0, lowers the bound on the fast decoder's cache, which is 2^18 steps of some 400
    // bytes.
    uint32_t step_limit;
};

struct decoder_counters {
    uint64_t traces, bytes;
    uint64_t flawed;
    uint64_t handed_over; // by the fast decoder to libipt
    uint64_t checked, disagreements;
};

struct decoded_trace {
    struct edge_set edges; // in the decoder's own ids; lasts until its next trace
    // Unless `status.flaws` is 0, the edges are only a part of what ran.
    struct decode_status status;
};

struct decoder;

// `images` must outlive the decoder, and may grow between traces.
struct decoder *decoder_open(const struct code_images *images, struct decoder_options options);
void decoder_close(struct decoder *decoder);

// Takes any bytes at all. The order of the edges varies with what the decoder has seen before.
struct decoded_trace decoder_decode(struct decoder *decoder, const uint8_t *trace, size_t size);

// The two ends of an edge. Ids count up from 0 and never change their meaning.
struct tally_branch decoder_edge(const struct decoder *decoder, uint32_t id);

struct decoder_counters decoder_counters(const struct decoder *decoder);
