// The modules that runs spend time in. A program links many libraries that it hardly calls, and
// their constants would drown those that matter.
#pragma once

#include "coverage/novelty.h"
#include "fuzz/fuzzer.h"

// How many edges leave each module: of those that `coverage` has seen, or of all if that is NULL.
// The caller frees the counts.
size_t *count_edges_by_module(const struct edge_table *edges, const struct module_list *modules,
                              const struct novelty *coverage);

// Set `min_edges`, and zero the rest.
struct busy_modules {
    uint32_t min_edges;
    uint32_t next_count; // of each module's edges, once the campaign has this many
    bool *is_taken;      // by module
    size_t capacity;
};

// Gives each module once, soon after `coverage` has enough of its edges; otherwise NULL. Where
// edges have no addresses, every traced module counts as busy.
const struct module *busy_modules_take(struct busy_modules *busy, const struct fuzzer_setup *setup,
                                       const struct novelty *coverage);

void busy_modules_close(struct busy_modules *busy);
