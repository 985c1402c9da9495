// Which inputs get past the target's first checks. A binary does not say which of its code handles
// errors, and many exit with 0 whatever they are given. So paths are compared with those of junk.
#pragma once

#include "exec/executor.h"

struct target;

// The runs of a few inputs that are of no format.
struct junk {
    bool *took; // by edge id: some of them did
    size_t capacity;
    uint32_t edges;   // in the longest of their paths
    bool has_run;     // to an exit
    bool is_accepted; // the target works through all of it, and exits with 0
};

// Runs them in the selected context. It must be closed even after a failure.
bool junk_open(struct junk *junk, struct target *target, struct error *error);
void junk_close(struct junk *junk);

// The edges of a run that no junk took.
uint32_t junk_count_others(const struct junk *junk, struct edge_set edges);

// How many of those an input needs to pass; 0 if paths cannot tell.
uint32_t junk_threshold(const struct junk *junk);
