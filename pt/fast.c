#include "pt/fast.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "pt/flow.h"

// Bytes that one lookup sees. Longer windows mean fewer lookups, but recur less from run to run.
#define WINDOW 16
// Slots for each step. With fewer, lookups often need a second probe, which is mispredicted.
#define SLOTS_PER_STEP 4
// Slots, 256 KB of them: the first runs of most programs fill a smaller index.
#define FIRST_CAPACITY (1U << 16)

// Field widths that keep a step at half a cache line.
#define ID_BITS               21 // of a state or a step
#define SIZE_BITS             5
#define EFFECT_BITS           27
#define LOW_BITS(value, bits) ((value) & ((1U << (bits)) - 1))
_Static_assert(FAST_STEP_LIMIT < 1U << ID_BITS, "an id must fit");

// The whole packets at the start of a window, taken from one state.
struct step {
    _Alignas(32) uint64_t window[WINDOW / 8];
    uint64_t state : ID_BITS;
    uint64_t next_state : ID_BITS;
    uint64_t successor : ID_BITS;  // the step that came next last time; only a guess
    uint32_t uses;                 // in this trace
    uint32_t size : SIZE_BITS;     // bytes
    uint32_t effect : EFFECT_BITS; // an offset into `effects`; 0 if control did not move
};

// Words. It keeps offsets within EFFECT_BITS, and a cache of long steps within 32 MB.
#define EFFECTS_LIMIT (1U << 23)

#define STRIDE        16  // edges that are copied at once; few steps have more
#define GATHERED_HITS 512 // at a time, so that they stay in the first-level cache

// What a step adds to the tally, as words in `effects`.
enum {
    EFFECT_EDGE_COUNT,
    EFFECT_LAST_EDGE, // or NO_EDGE, if control moved on after it
    EFFECT_EDGES,     // if calls are followed, a call_change and its addresses come after them
};

struct fast {
    const struct code_images *images;
    struct trace_setup setup;
    struct edge_tally *tally;
    size_t step_limit;
    bool follows_calls;
    size_t image_count; // when the cache was last emptied

    struct flow flow;
    struct flow_state *states;
    size_t state_count, state_capacity;
    struct map state_ids, waiting_ids;

    // In the order in which traces first took them, which later traces mostly follow, so the CPU
    // can prefetch. Step 0 matches nothing.
    struct step *steps;
    size_t step_count;
    uint32_t *index; // of the steps: a hash table with linear probing
    size_t index_capacity, index_shift;
    uint32_t *used; // the steps whose `uses` is not 0
    size_t used_count;
    uint32_t *effects;
    size_t effect_count, effect_capacity;
};

// Where a trace's decoding stands.
struct cursor {
    const uint8_t *at, *end;
    uint32_t state;
    uint32_t last_edge; // if it is the last thing that happened; else NO_EDGE
    uint32_t overflows;
    struct call_stack calls;
};

static void open_index(struct fast *fast, size_t capacity)
{
    fast->index = allocate(capacity, sizeof *fast->index);
    // Touching it all now saves two page faults a page later, one on a read and one on a write.
    explicit_bzero(fast->index, capacity * sizeof *fast->index);
    fast->index_capacity = capacity;
    fast->index_shift = (size_t)__builtin_clzll(capacity) + 1;
}

static void open_cache(struct fast *fast)
{
    fast->image_count = fast->images->count;
    fast->state_count = fast->step_count = 1;
    fast->steps[0] = (struct step){0};
    fast->effect_count = EFFECT_EDGES;
    RESERVE(fast->effects, fast->effect_capacity, fast->effect_count + STRIDE);
    flow_open(&fast->flow, fast->images, &fast->setup, fast->follows_calls, fast->tally);
    open_index(fast, FIRST_CAPACITY);
}

static void close_cache(struct fast *fast)
{
    flow_close(&fast->flow);
    map_close(&fast->state_ids);
    map_close(&fast->waiting_ids);
    free(fast->states);
    free(fast->index);
    free(fast->effects);
    fast->states = NULL;
    fast->effects = NULL;
    fast->state_capacity = fast->effect_capacity = 0;
}

struct fast *fast_open(const struct code_images *images, const struct trace_setup *setup,
                       size_t step_limit, bool follows_calls, struct edge_tally *tally)
{
    struct fast *fast = allocate(1, sizeof *fast);
    *fast = (struct fast){
        .images = images,
        .setup = *setup,
        .tally = tally,
        .step_limit = step_limit,
        .follows_calls = follows_calls,
    };
    fast->steps = allocate_aligned(step_limit + 1, sizeof *fast->steps);
    fast->used = allocate_aligned(step_limit + 1, sizeof *fast->used);
    open_cache(fast);
    return fast;
}

void fast_close(struct fast *fast)
{
    close_cache(fast);
    free(fast->used);
    free(fast->steps);
    free(fast);
}

static uint32_t intern_waiting_tnt(struct fast *fast, uint64_t bits)
{
    if (bits == TNT_EMPTY)
        return 0;
    uint32_t id = map_get(&fast->waiting_ids, bits, 0);
    if (id == MAP_ABSENT) {
        id = (uint32_t)fast->waiting_ids.count + 1;
        map_put(&fast->waiting_ids, bits, 0, id);
    }
    return id;
}

static uint32_t intern_state(struct fast *fast, struct flow_state state)
{
    uint64_t a =
        state.last_address | (unsigned)(state.phase << 2 | state.is_64_bit << 1 | state.counting);
    uint64_t b = (uint64_t)intern_waiting_tnt(fast, state.waiting_tnt) << 32 | state.node;
    uint32_t id = map_get(&fast->state_ids, a, b);
    if (id == MAP_ABSENT) {
        id = (uint32_t)fast->state_count++;
        RESERVE(fast->states, fast->state_capacity, fast->state_count);
        fast->states[id] = state;
        map_put(&fast->state_ids, a, b, id);
    }
    return id;
}

static inline uint64_t load_word(const void *window, size_t index)
{
    uint64_t word;
    memcpy(&word, (const char *)window + index * sizeof word, sizeof word);
    return word;
}

static inline bool matches(const struct step *step, const void *window, uint32_t state)
{
    return !((step->window[0] ^ load_word(window, 0)) | (step->window[1] ^ load_word(window, 1)) |
             ((uint32_t)step->state ^ state));
}

static inline size_t first_slot(const struct fast *fast, const void *window, uint32_t state)
{
    uint64_t hash = load_word(window, 0) * 0x9e3779b97f4a7c15 +
                    load_word(window, 1) * 0xc2b2ae3d27d4eb4f + state * 0xd6e8feb86659fd93;
    // A product's top bits are the only ones that depend on all of the window.
    return hash >> fast->index_shift;
}

// The slot that names the step for this window and state, or the free one where it belongs.
static inline uint32_t *probe(const struct fast *fast, const void *window, uint32_t state)
{
    size_t slot = first_slot(fast, window, state);
    while (fast->index[slot] && !matches(&fast->steps[fast->index[slot]], window, state))
        slot = (slot + 1) & (fast->index_capacity - 1);
    return &fast->index[slot];
}

static inline void apply_calls(struct call_stack *stack, const uint32_t *effect)
{
    struct call_change change;
    const uint32_t *stored = effect + EFFECT_EDGES + effect[EFFECT_EDGE_COUNT];
    memcpy(&change, stored, sizeof change);
    call_stack_apply(stack, change, (const char *)stored + sizeof change);
}

// Advances through steps that are known. Most of the time goes here, so `follows_calls` must be a
// constant, and its work vanishes where it is false.
__attribute__((always_inline)) static inline void
take_known_steps(struct fast *fast, struct cursor *cursor, bool follows_calls)
{
    struct step *steps = fast->steps;
    uint32_t *used = fast->used + fast->used_count;
    const uint8_t *at = cursor->at, *end = cursor->end;
    uint32_t state = cursor->state, last_effect = 0;
    struct step none = {0}, *previous = &none;

    while (end - at > WINDOW) {
        bool returns = follows_calls && fast->states[state].phase == FLOW_RETURNING;
        if (returns && !cursor->calls.depth)
            break;
        uint64_t return_window[WINDOW / 8] = {call_stack_top(&cursor->calls)};
        const void *window = returns ? (const void *)return_window : at;

        // A right guess lets the CPU go on to the next step without waiting for a hash.
        // A wrong one finds the index on its way in.
        __builtin_prefetch(&fast->index[first_slot(fast, window, state)]);
        uint32_t id = previous->successor;
        if (__builtin_expect(!matches(&steps[id], window, state), 0)) {
            id = *probe(fast, window, state);
            if (!id)
                break;
            previous->successor = LOW_BITS(id, ID_BITS);
        }
        struct step *step = previous = &steps[id];
        *used = id;
        used += !step->uses++;
        last_effect = step->effect ? step->effect : last_effect;
        state = step->next_state;
        at += step->size;
        if (returns)
            call_stack_pop(&cursor->calls);
        if (follows_calls && step->effect)
            apply_calls(&cursor->calls, fast->effects + step->effect);
    }

    fast->used_count = (size_t)(used - fast->used);
    cursor->at = at;
    cursor->state = state;
    if (last_effect)
        cursor->last_edge = fast->effects[last_effect + EFFECT_LAST_EDGE];
}

// Hits on their way to the tally.
struct gathering {
    uint32_t edges[GATHERED_HITS + FLOW_EDGE_LIMIT + STRIDE];
    uint32_t uses[GATHERED_HITS + FLOW_EDGE_LIMIT + STRIDE];
};

// Copies whole strides, and so may write past the count that it returns.
static inline size_t gather(struct gathering *hits, size_t at, const uint32_t *effect,
                            uint32_t uses)
{
    size_t count = effect[EFFECT_EDGE_COUNT], done = 0;
    do {
        memcpy(hits->edges + at + done, effect + EFFECT_EDGES + done, STRIDE * sizeof *effect);
        for (size_t i = 0; i < STRIDE; i++)
            hits->uses[at + done + i] = uses;
        done += STRIDE;
    } while (done < count);
    return count;
}

// Turns the uses of steps into hits of edges. A loop over each step's few edges would end with a
// misprediction every time, so they are first gathered into one long list.
static void settle(struct fast *fast)
{
    struct edge_tally tally = *fast->tally; // a copy stays in registers
    struct gathering hits;
    for (size_t i = 0; i < fast->used_count;) {
        size_t count = 0;
        for (; i < fast->used_count && count < GATHERED_HITS; i++) {
            struct step *step = &fast->steps[fast->used[i]];
            count += gather(&hits, count, fast->effects + step->effect, step->uses);
            step->uses = 0;
        }
        for (size_t k = 0; k < count; k++)
            edge_tally_add(&tally, hits.edges[k], hits.uses[k]);
    }
    fast->tally->touched_count = tally.touched_count;
    fast->used_count = 0;
}

static void grow_index(struct fast *fast)
{
    free(fast->index);
    open_index(fast, fast->index_capacity * 2);
    for (uint32_t id = 1; id < fast->step_count; id++)
        *probe(fast, fast->steps[id].window, fast->steps[id].state) = id;
}

static uint32_t last_edge_of(const struct flow *flow)
{
    return flow->ends_on_edge ? flow->edges[flow->edge_count - 1] : NO_EDGE;
}

// Stores what the flow has just done, and returns its offset.
static uint32_t store_effect(struct fast *fast)
{
    const struct flow *flow = &fast->flow;
    if (!flow->moved)
        return 0;
    size_t offset = fast->effect_count;
    size_t address_size = flow->calls.count * sizeof *flow->return_addresses;
    size_t call_size = fast->follows_calls ? sizeof flow->calls + address_size : 0;
    fast->effect_count += EFFECT_EDGES + flow->edge_count + call_size / sizeof *fast->effects;
    RESERVE(fast->effects, fast->effect_capacity, fast->effect_count + STRIDE);
    uint32_t *effect = fast->effects + offset;
    effect[EFFECT_EDGE_COUNT] = flow->edge_count;
    effect[EFFECT_LAST_EDGE] = last_edge_of(flow);
    void *rest =
        mempcpy(effect + EFFECT_EDGES, flow->edges, flow->edge_count * sizeof *flow->edges);
    if (call_size)
        memcpy(mempcpy(rest, &flow->calls, sizeof flow->calls), flow->return_addresses,
               address_size);
    return (uint32_t)offset;
}

// Remembers the step that the flow has just taken from `state`.
static void remember(struct fast *fast, const void *window, uint32_t state, size_t size,
                     uint32_t next_state)
{
    if (fast->step_count * SLOTS_PER_STEP >= fast->index_capacity)
        grow_index(fast);
    uint32_t id = (uint32_t)fast->step_count++;
    *probe(fast, window, state) = id;
    struct step *step = &fast->steps[id];
    *step = (struct step){
        .state = LOW_BITS(state, ID_BITS),
        .next_state = LOW_BITS(next_state, ID_BITS),
        .size = LOW_BITS(size, SIZE_BITS),
        .effect = LOW_BITS(store_effect(fast), EFFECT_BITS),
    };
    memcpy(step->window, window, WINDOW);
    step[-1].successor = LOW_BITS(id, ID_BITS);
}

static bool is_full(const struct fast *fast)
{
    const struct graph *graph = &fast->flow.graph;
    size_t limit = fast->step_limit;
    return fast->step_count >= limit || fast->state_count >= limit || graph->count >= limit ||
           graph->passes.count >= limit || graph->call_count >= EFFECTS_LIMIT ||
           fast->effect_count >= EFFECTS_LIMIT;
}

// Forgets everything but `state`, and returns its new id.
static uint32_t empty_cache(struct fast *fast, struct flow_state state)
{
    bool inside = state.phase == FLOW_INSIDE;
    uint64_t address = inside ? fast->flow.graph.nodes[state.node].address : 0;
    settle(fast);
    close_cache(fast);
    open_cache(fast);
    if (inside)
        state.node = graph_node(&fast->flow.graph, address);
    return intern_state(fast, state);
}

// Whether a packet can be part of a step. The others depend on the bytes that follow them, or
// never recur.
static bool stands_alone(enum packet_kind kind)
{
    return kind != PACKET_UNKNOWN && kind != PACKET_PSB && kind != PACKET_OVF &&
           kind != PACKET_MODE_64_BIT && kind != PACKET_TIMING;
}

// Gives the flow the packets in a window that stand alone. Returns what follows them, or NULL.
static const uint8_t *take_window(struct flow *flow, const uint8_t *at)
{
    for (const uint8_t *end = at + WINDOW; at && flow->state.phase != FLOW_RETURNING;) {
        while (at < end && *at == OPCODE_PAD)
            at++;
        struct packet packet = packet_read(at, end);
        if (!stands_alone(packet.kind))
            break;
        at = flow_take(flow, packet, at, end);
    }
    return at;
}

// The reference decoder never learns where a branch just before an overflow went.
static void note_overflow(struct fast *fast, struct cursor *cursor)
{
    cursor->overflows++;
    if (cursor->last_edge != NO_EDGE) {
        settle(fast);
        edge_tally_retract(fast->tally, cursor->last_edge);
    }
}

// Moves the cursor on by what the flow has just done, which is a step unless `window` is NULL.
static void advance(struct fast *fast, struct cursor *cursor, const void *window,
                    const uint8_t *next)
{
    const struct flow *flow = &fast->flow;
    for (uint32_t i = 0; i < flow->edge_count; i++)
        edge_tally_add(fast->tally, flow->edges[i], 1);
    call_stack_apply(&cursor->calls, flow->calls, flow->return_addresses);

    uint32_t next_state = intern_state(fast, flow->state);
    if (window)
        remember(fast, window, cursor->state, (size_t)(next - cursor->at), next_state);
    cursor->at = next;
    cursor->state = next_state;
    if (flow->moved)
        cursor->last_edge = last_edge_of(flow);
}

static bool take_new_return(struct fast *fast, struct cursor *cursor)
{
    uint64_t window[WINDOW / 8] = {call_stack_top(&cursor->calls)};
    if (!cursor->calls.depth || !flow_return(&fast->flow, window[0]))
        return false;
    call_stack_pop(&cursor->calls);
    advance(fast, cursor, cursor->end - cursor->at > WINDOW ? window : NULL, cursor->at);
    return true;
}

// Advances the long way: by a step, which it remembers, or else by one packet.
static bool take_new_step(struct fast *fast, struct cursor *cursor)
{
    if (is_full(fast))
        cursor->state = empty_cache(fast, fast->states[cursor->state]);
    struct flow *flow = &fast->flow;
    flow_begin(flow, fast->states[cursor->state]);
    if (flow->state.phase == FLOW_RETURNING)
        return take_new_return(fast, cursor);

    struct packet first = packet_read(cursor->at, cursor->end);
    bool is_step = stands_alone(first.kind) && cursor->end - cursor->at > WINDOW;
    const uint8_t *next =
        is_step ? take_window(flow, cursor->at) : flow_take(flow, first, cursor->at, cursor->end);
    if (!next)
        return false;
    if (first.kind == PACKET_OVF)
        note_overflow(fast, cursor);
    advance(fast, cursor, is_step ? cursor->at : NULL, next);
    return true;
}

enum fast_verdict fast_decode(struct fast *fast, const uint8_t *trace, size_t size,
                              struct decode_status *status)
{
    // A step's uses are counted in 32 bits, and each bit of a trace may be a return.
    if (size > UINT32_MAX / (fast->follows_calls ? CHAR_BIT : 1))
        return FAST_REFUSED;
    struct flow_state state = flow_initial_state(&fast->flow);
    struct cursor cursor = {.at = trace, .end = trace + size, .last_edge = NO_EDGE};
    // A new image gives meaning to addresses that had none.
    cursor.state = fast->image_count == fast->images->count ? intern_state(fast, state)
                                                            : empty_cache(fast, state);
    bool ok = true;
    while (ok && cursor.at < cursor.end) {
        if (fast->follows_calls)
            take_known_steps(fast, &cursor, true);
        else
            take_known_steps(fast, &cursor, false);
        ok = take_new_step(fast, &cursor);
    }
    settle(fast);

    state = fast->states[cursor.state];
    *status = (struct decode_status){
        .flaws =
            (cursor.overflows ? DECODE_OVERFLOW : 0) | (state.counting ? 0 : DECODE_NEVER_COUNTED),
        .overflows = cursor.overflows,
    };
    if (state.phase == FLOW_RETURNING && !fast->follows_calls)
        return FAST_NEEDS_CALLS;
    return ok && state.phase == FLOW_OUTSIDE ? FAST_DECODED : FAST_REFUSED;
}
