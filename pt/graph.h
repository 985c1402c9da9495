// The control-flow graph of the code in a set of images, disassembled as traces come to it.
#pragma once

#include <Zydis/Decoder.h>

#include "base/map.h"
#include "pt/images.h"

#define NO_NODE UINT32_MAX

enum branch_kind {
    BRANCH_UNEXPLORED,
    BRANCH_CONDITIONAL,
    BRANCH_INDIRECT, // a near jump or call
    BRANCH_RETURN,
    BRANCH_FAR,  // system calls and interrupts too
    BRANCH_NONE, // the code is missing, invalid or an endless loop
};

// An address, and the first branch from there on that only the trace can decide. Direct jumps and
// calls on the way are followed.
struct node {
    uint64_t address;
    uint64_t branch;
    enum branch_kind kind;
    bool passes_calls; // direct ones, on the way
    bool is_call;      // the branch itself
    // The two ways of a conditional branch: not taken, taken.
    struct way {
        uint64_t to;
        uint32_t node, edge; // for the graph's user to fill; `node` starts as NO_NODE
    } ways[2];
};

struct graph {
    const struct code_images *images;
    ZydisDecoder zydis;
    struct node *nodes;
    size_t count, capacity;
    struct map ids;
    struct map passes;     // answers of graph_passes
    struct map call_lists; // answers of graph_calls, as offsets into `calls`
    uint64_t *calls;
    size_t call_count, call_capacity;
};

void graph_open(struct graph *graph, const struct code_images *images);
void graph_close(struct graph *graph);

// The node for an address. This may move all nodes.
uint32_t graph_node(struct graph *graph, uint64_t address);

void graph_explore(struct graph *graph, struct node *node);

// A node with its branch known.
static inline struct node *graph_explored(struct graph *graph, uint32_t id)
{
    struct node *node = &graph->nodes[id];
    if (node->kind == BRANCH_UNEXPLORED)
        graph_explore(graph, node);
    return node;
}

// Whether control comes to `address` on its way from a node to that node's branch.
bool graph_passes(struct graph *graph, uint32_t id, uint64_t address);

// The return addresses of the direct calls between a node and an address that it passes, and then a
// 0. They last until the next call.
const uint64_t *graph_calls(struct graph *graph, uint32_t id, uint64_t until);
