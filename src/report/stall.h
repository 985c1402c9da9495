// Notices that a campaign has stopped finding edges, and says what holds it back.
#pragma once

#include <stdio.h>

#include "fuzz/fuzzer.h"
#include "store/instance.h"

struct target;

// A zeroed struct is for a run that has just begun.
struct stall_watch {
    uint32_t edges;
    uint64_t execs, ms; // when the last of them was found
};

// Whether the campaign has gone without a new edge for as long as it took to find the others, and
// long enough for that to mean something. The figures are those of this run of it.
bool stall_watch_update(struct stall_watch *watch, const struct fuzzer_stats *stats);

// Lines about the one-way branch with the most code behind it, among those that inputs decide, and
// about what may help. The caller frees them.
char *stall_explain(const struct target *target, bool has_seeds);

// Keeps those lines in the instance's folder; NULL removes them.
bool stall_save(const struct instance *instance, const char *lines, struct error *error);
// What the instance at `path` has kept, with each line printable; or NULL. The caller frees it.
char *stall_read(const char *path);

// Writes each line after an indent.
void stall_print(const char *lines, int indent, FILE *out);
