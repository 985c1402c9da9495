// How far each edge is from changed code that has not run yet, in blocks that have not run either.
#pragma once

#include "fuzz/feedbacks/places.h"

#define FAR_AWAY UINT32_MAX

// The blocks of all disassembled modules are numbered in one row, as nodes.
struct distances {
    struct places *changes;
    uint32_t *first_nodes; // by module, and one more
    struct node *nodes;
    struct link *links; // by the node that they lead to
    size_t link_count, link_capacity;
    uint32_t *measured; // the nodes that have a distance
    uint32_t measured_count;
    uint64_t revision; // of the changes, when they were measured
};

// Also disassembles the modules that call into a changed one.
void distances_open(struct distances *distances, struct places *changes);
void distances_close(struct distances *distances);

// Measures again if more has been reached. False if not.
bool distances_update(struct distances *distances);

// Measures the distances to the changed blocks of one function alone.
void distances_narrow(struct distances *distances, const struct module *module,
                      const struct function *function);

// From the other ways of the edge's branch, or from a function whose address is taken after it.
uint32_t distances_beside(const struct distances *distances, struct edge edge);

// From where the edge leads, if that had not run at the last update.
uint32_t distances_ahead(const struct distances *distances, struct edge edge);
