// Follows control through the graph, one packet at a time. It knows only what a healthy trace of
// 64-bit user space holds, and refuses the rest.
#pragma once

#include "pt/call_stack.h"
#include "pt/edge_tally.h"
#include "pt/graph.h"
#include "pt/packet.h"
#include "pt/trace.h"

enum flow_phase {
    FLOW_AT_START, // the first PSB+ is still to come
    FLOW_OUTSIDE,  // of the filters, or in the kernel
    FLOW_INSIDE,
    FLOW_INTERRUPTED, // a FUP has come; where control went is still to be told
    FLOW_RETURNING,   // at a compressed return, whose call came before flow_begin
};

// All that decides what the next packets mean.
struct flow_state {
    uint64_t last_address; // without its low 16 bits, which every packet replaces
    uint64_t waiting_tnt;  // bits that wait for a deferred TIP, or for a return's address
    uint32_t node;         // 0 unless the phase is FLOW_INSIDE
    uint8_t phase;
    bool is_64_bit, counting;
};

// Room for the edges that follow one flow_begin: 16 bytes of packets, and the bits of
// a long TNT that were left waiting.
#define FLOW_EDGE_LIMIT 192
// Room for the calls that are open since then. A trace with more is refused.
#define FLOW_CALL_LIMIT 512

struct flow {
    struct graph graph;
    struct edge_tally *tally; // for ids only
    uint64_t count_from;
    bool apl12;         // the CPU has this erratum
    bool follows_calls; // or else every compressed return gives FLOW_RETURNING

    struct flow_state state;
    // What happened since flow_begin.
    uint32_t edges[FLOW_EDGE_LIMIT];
    uint32_t edge_count;
    bool moved;        // control has advanced
    bool ends_on_edge; // and the last thing it did was the last of `edges`
    struct call_change calls;
    uint64_t return_addresses[FLOW_CALL_LIMIT];
};

void flow_open(struct flow *flow, const struct code_images *images, const struct trace_setup *setup,
               bool follows_calls, struct edge_tally *tally);
void flow_close(struct flow *flow);

// The state before a trace's first packet.
struct flow_state flow_initial_state(const struct flow *flow);

void flow_begin(struct flow *flow, struct flow_state state);

// Takes the packet at `at`, or all of a PSB+. Returns what follows, or NULL to refuse.
const uint8_t *flow_take(struct flow *flow, struct packet packet, const uint8_t *at,
                         const uint8_t *end);

// What must come in place of a packet after FLOW_RETURNING. False to refuse.
bool flow_return(struct flow *flow, uint64_t to);
