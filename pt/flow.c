#include "pt/flow.h"

#include <intel-pt.h>

#include "pt/reference.h"

void flow_open(struct flow *flow, const struct code_images *images, const struct trace_setup *setup,
               bool follows_calls, struct edge_tally *tally)
{
    struct pt_config config;
    reference_configure(&config, setup);
    *flow = (struct flow){
        .tally = tally,
        .count_from = setup->count_from,
        .apl12 = config.errata.apl12,
        .follows_calls = follows_calls,
    };
    graph_open(&flow->graph, images);
}

void flow_close(struct flow *flow)
{
    graph_close(&flow->graph);
}

struct flow_state flow_initial_state(const struct flow *flow)
{
    return (struct flow_state){
        .waiting_tnt = TNT_EMPTY, .phase = FLOW_AT_START, .counting = !flow->count_from};
}

void flow_begin(struct flow *flow, struct flow_state state)
{
    flow->state = state;
    flow->edge_count = 0;
    flow->calls = (struct call_change){0};
    flow->moved = flow->ends_on_edge = false;
}

// Control moves on, along an edge or NO_EDGE.
static void move(struct flow *flow, uint32_t edge)
{
    flow->moved = true;
    flow->ends_on_edge = edge != NO_EDGE && flow->state.counting;
    if (flow->ends_on_edge)
        flow->edges[flow->edge_count++] = edge;
}

static uint32_t edge_from(struct flow *flow, const struct node *node, uint64_t to)
{
    if (node->kind != BRANCH_CONDITIONAL && node->kind != BRANCH_INDIRECT)
        return NO_EDGE;
    return edge_tally_id(flow->tally, flow->graph.images, (struct tally_branch){node->branch, to});
}

static bool arrive(struct flow *flow, uint64_t address, uint32_t edge)
{
    move(flow, edge);
    flow->state.phase = FLOW_INSIDE;
    flow->state.node = graph_node(&flow->graph, address);
    flow->state.counting |= address == flow->count_from;
    return flow->state.is_64_bit;
}

static void depart(struct flow *flow, enum flow_phase phase, uint32_t edge)
{
    move(flow, edge);
    flow->state.phase = (uint8_t)phase;
    flow->state.node = 0;
}

static uint64_t expand_address(struct flow *flow, struct packet packet)
{
    uint64_t address = packet_address(packet, flow->state.last_address);
    flow->state.last_address = address >> 16 << 16;
    return address;
}

static const struct way *open_way(struct flow *flow, uint32_t from, bool taken)
{
    uint32_t next = graph_node(&flow->graph, flow->graph.nodes[from].ways[taken].to);
    struct node *node = &flow->graph.nodes[from];
    node->ways[taken].node = next;
    node->ways[taken].edge = edge_from(flow, node, node->ways[taken].to);
    return &node->ways[taken];
}

static bool push_call(struct flow *flow, uint64_t returns_to)
{
    if (flow->calls.count == FLOW_CALL_LIMIT)
        return false;
    flow->return_addresses[flow->calls.count++] = returns_to;
    return true;
}

// Notes the calls between the current node and an address that it passes.
static bool run_to(struct flow *flow, uint64_t address)
{
    if (!flow->follows_calls)
        return true;
    for (const uint64_t *call = graph_calls(&flow->graph, flow->state.node, address); *call; call++)
        if (!push_call(flow, *call))
            return false;
    return true;
}

// Notes the calls of the current node, its branch included.
static inline bool run_through(struct flow *flow, const struct node *node)
{
    return !flow->follows_calls || (run_to(flow, node->branch) &&
                                    (!node->is_call || push_call(flow, node->ways[false].to)));
}

// The same for a branch whose destination a packet gives, or hides.
static bool run_to_packet(struct flow *flow, const struct node *node)
{
    if (!run_through(flow, node))
        return false;
    if (node->kind == BRANCH_RETURN && flow->calls.count)
        flow->calls.count--;
    else if (node->kind == BRANCH_RETURN)
        flow->calls.dropped++;
    return true;
}

static bool take_compressed_return(struct flow *flow)
{
    if (!flow->calls.count) {
        depart(flow, FLOW_RETURNING, NO_EDGE);
        return true;
    }
    return arrive(flow, flow->return_addresses[--flow->calls.count], NO_EDGE);
}

// The bits that are younger than the one at `stop`.
static uint64_t bits_below(uint64_t bits, uint64_t stop)
{
    return stop | (bits & (stop - 1));
}

// Spends bits on conditional branches and compressed returns. An indirect branch on the way has had
// its TIP deferred, and the rest wait for that.
static bool follow_tnt(struct flow *flow, uint64_t bits)
{
    flow->state.waiting_tnt = TNT_EMPTY;
    for (uint64_t stop = 1ULL << (63 - __builtin_clzll(bits)); stop > 1; stop >>= 1) {
        const struct node *node = graph_explored(&flow->graph, flow->state.node);
        if (node->kind != BRANCH_CONDITIONAL && node->kind != BRANCH_RETURN) {
            flow->state.waiting_tnt = bits_below(bits, stop);
            return node->kind == BRANCH_INDIRECT;
        }
        if (!run_through(flow, node))
            return false;
        bool taken = bits & stop >> 1;
        if (node->kind == BRANCH_RETURN) {
            if (!taken || !take_compressed_return(flow))
                return false;
            if (flow->state.phase == FLOW_INSIDE)
                continue;
            flow->state.waiting_tnt = bits_below(bits, stop >> 1);
            return true;
        }
        const struct way *way = &node->ways[taken];
        if (way->node == NO_NODE)
            way = open_way(flow, flow->state.node, taken);
        move(flow, way->edge);
        flow->state.node = way->node;
        flow->state.counting |= way->to == flow->count_from;
    }
    return true;
}

bool flow_return(struct flow *flow, uint64_t to)
{
    return arrive(flow, to, NO_EDGE) && follow_tnt(flow, flow->state.waiting_tnt);
}

// Whether control is inside, and comes to `address` with no help from the trace.
static bool comes_to(struct flow *flow, uint64_t address)
{
    return flow->state.phase == FLOW_INSIDE &&
           graph_passes(&flow->graph, flow->state.node, address);
}

static bool take_tip(struct flow *flow, uint64_t to)
{
    if (flow->state.phase != FLOW_INSIDE)
        return flow->state.phase == FLOW_INTERRUPTED && arrive(flow, to, NO_EDGE);
    const struct node *node = graph_explored(&flow->graph, flow->state.node);
    return node->kind != BRANCH_CONDITIONAL && node->kind != BRANCH_NONE &&
           run_to_packet(flow, node) && arrive(flow, to, edge_from(flow, node, to)) &&
           follow_tnt(flow, flow->state.waiting_tnt);
}

// Tracing stops at the next branch, unless a direct one goes to the packet's address first.
static bool take_tip_pgd(struct flow *flow, struct packet packet)
{
    bool named = packet.compression != ADDRESS_SUPPRESSED;
    uint64_t to = named ? expand_address(flow, packet) : 0;
    uint32_t edge = NO_EDGE;
    if (flow->state.phase == FLOW_OUTSIDE)
        return false;
    if (named && comes_to(flow, to)) {
        if (!run_to(flow, to))
            return false;
    } else if (flow->state.phase == FLOW_INSIDE) {
        const struct node *node = graph_explored(&flow->graph, flow->state.node);
        if (node->kind == BRANCH_NONE || !run_to_packet(flow, node))
            return false;
        edge = named ? edge_from(flow, node, to) : NO_EDGE;
    }
    depart(flow, FLOW_OUTSIDE, edge);
    flow->ends_on_edge = false; // the edge is sure, whatever comes next
    return true;
}

static bool take_fup(struct flow *flow, uint64_t at)
{
    if (!comes_to(flow, at) || !run_to(flow, at))
        return false;
    depart(flow, FLOW_INTERRUPTED, NO_EDGE);
    return true;
}

struct header {
    struct packet fup; // PACKET_UNKNOWN if there is none
    bool is_64_bit;
    const uint8_t *next; // NULL if it is malformed
};

static struct header read_header(const uint8_t *at, const uint8_t *end)
{
    for (struct header header = {0};;) {
        while (at < end && *at == OPCODE_PAD)
            at++;
        struct packet packet = packet_read(at, end);
        at += packet.size;
        switch (packet.kind) {
        case PACKET_PSBEND:
            header.next = at;
            return header;
        case PACKET_FUP:
            if (header.fup.kind == PACKET_FUP || packet.compression == ADDRESS_SUPPRESSED)
                return header;
            header.fup = packet;
            break;
        case PACKET_MODE_64_BIT:
            header.is_64_bit = true;
            break;
        case PACKET_MODE_TSX:
        case PACKET_TIMING:
        case PACKET_CBR:
        case PACKET_CONTEXT:
            break;
        default:
            return header;
        }
    }
}

static enum packet_kind next_flow_packet(const uint8_t *at, const uint8_t *end)
{
    return packet_read(packet_skip_status(at, end), end).kind;
}

static const uint8_t *take_psb(struct flow *flow, const uint8_t *at, const uint8_t *end)
{
    struct header header = read_header(at, end);
    if (!header.next)
        return NULL;
    bool is_first = flow->state.phase == FLOW_AT_START;
    if (is_first)
        flow->state.phase = FLOW_OUTSIDE;
    bool outside = flow->state.phase == FLOW_OUTSIDE;
    flow->state.last_address = 0;
    flow->state.is_64_bit |= header.is_64_bit;

    // Erratum BDM70: a PSB+ just before a TIP.PGE may hold a FUP that means nothing.
    if (header.fup.kind != PACKET_FUP ||
        (outside && next_flow_packet(header.next, end) == PACKET_TIP_PGE))
        return outside ? header.next : NULL;

    uint64_t address = expand_address(flow, header.fup);
    bool ok = header.is_64_bit &&
              (is_first || (comes_to(flow, address) && run_to(flow, address))) &&
              arrive(flow, address, NO_EDGE);
    return ok ? header.next : NULL;
}

// Flow resumes at a FUP, or later at a TIP.PGE. Anything else, and any FUP under APL12, is the mark
// of an erratum.
static const uint8_t *take_overflow(struct flow *flow, const uint8_t *at, const uint8_t *end)
{
    depart(flow, FLOW_OUTSIDE, NO_EDGE);
    flow->state.last_address = 0;
    while (at < end && *at == OPCODE_PAD)
        at++;
    struct packet packet = packet_read(at, end);
    if (packet.kind == PACKET_FUP && packet.compression != ADDRESS_SUPPRESSED && !flow->apl12)
        return arrive(flow, expand_address(flow, packet), NO_EDGE) ? at + packet.size : NULL;

    enum packet_kind next = next_flow_packet(at, end);
    return next == PACKET_TIP_PGE || next == PACKET_PSB || at == end ? at : NULL;
}

// It applies to the next TIP.PGE. Inside, it would announce a far branch.
static const uint8_t *take_mode(struct flow *flow, const uint8_t *at, const uint8_t *end)
{
    flow->state.is_64_bit = true;
    at = packet_skip_status(at, end);
    return flow->state.phase == FLOW_OUTSIDE && at != end ? at : NULL;
}

static bool take_simple(struct flow *flow, struct packet packet)
{
    bool named = packet.compression != ADDRESS_SUPPRESSED;
    bool outside = flow->state.phase == FLOW_OUTSIDE;
    switch (packet.kind) {
    case PACKET_PAD:
    case PACKET_TIMING:
    case PACKET_CBR:
        return true;
    case PACKET_TNT:
        return flow->state.phase == FLOW_INSIDE && follow_tnt(flow, packet.payload);
    case PACKET_TIP:
        return named && take_tip(flow, expand_address(flow, packet));
    case PACKET_TIP_PGE:
        return named && outside && arrive(flow, expand_address(flow, packet), NO_EDGE);
    case PACKET_TIP_PGD:
        return take_tip_pgd(flow, packet);
    case PACKET_FUP:
        return named && take_fup(flow, expand_address(flow, packet));
    case PACKET_MODE_TSX:
    case PACKET_CONTEXT:
        return outside;
    default:
        return false;
    }
}

const uint8_t *flow_take(struct flow *flow, struct packet packet, const uint8_t *at,
                         const uint8_t *end)
{
    at += packet.size;
    if (flow->state.waiting_tnt != TNT_EMPTY && packet.kind != PACKET_TIP &&
        packet.kind != PACKET_PAD && packet.kind != PACKET_TIMING)
        return NULL;
    if (packet.kind == PACKET_PSB)
        return take_psb(flow, at, end);
    if (packet.kind == PACKET_OVF)
        return take_overflow(flow, at, end);
    if (packet.kind == PACKET_MODE_64_BIT)
        return take_mode(flow, at, end);
    return take_simple(flow, packet) ? at : NULL;
}
