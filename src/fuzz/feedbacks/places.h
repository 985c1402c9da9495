// Places in the target's code that the user has named, and whether a run has been to any.
//
// A line of a list is `[MODULE:]FUNCTION`, `[MODULE+]0xADDRESS` or `[MODULE+]0xSTART-0xEND`.
#pragma once

#include "base/log.h"
#include "coverage/edge_set.h"
#include "coverage/edge_table.h"
#include "exec/executor.h"
#include "model/cfg/reach.h"
#include "model/modules.h"

struct module_places {
    const struct module *module; // NULL until it has been disassembled
    struct cfg cfg;
    bool *listed;       // by block
    struct reach reach; // by the edges that places_reach has been given
};

struct places {
    const struct module_list *modules;
    const struct edge_table *edges;
    struct module_places *by_module; // those that were loaded at start-up
    size_t count;
    uint8_t *edge_marks; // by edge id
    size_t edge_capacity;
    bool edges_lack_addresses;            // those of runs, as in an afl-cc build
    const struct edge_set *startup_edges; // the executor's, which runs leave out; or NULL
    uint64_t revision;                    // rises whenever more has been reached
};

// None yet. The modules and the edge table must outlive the places.
struct places *places_open(const struct module_list *modules, const struct edge_table *edges);
void places_close(struct places *places);

// Those of a list. A line that names nothing in the traced modules is noted and skipped, and a list
// of only such lines is an error.
struct places *places_load(const char *path, const struct module_list *modules,
                           const struct edge_table *edges, const struct log *log,
                           struct error *error);

// Adds the places of a list, and spoils its text. Returns the number of lines that named any.
size_t places_add_list(struct places *places, const char *path, char *text, const struct log *log);

// Disassembles the module the first time.
struct module_places *places_in(struct places *places, const struct module *module,
                                struct error *error);

// The listed block that the edge leaves, or else the first that must follow it. False if none.
bool places_of_edge(const struct places *places, struct edge edge, struct location *block);

// The edges of a run that are in the edge table.
static inline struct edge_set places_edges_of(const struct places *places, const struct run *run)
{
    return places->edges_lack_addresses ? run->cmplog_edges : run->edges;
}

bool places_visited(struct places *places, struct edge_set edges);

// Marks what these edges show to have run, in every module that has been disassembled.
void places_reach(struct places *places, struct edge_set edges);
