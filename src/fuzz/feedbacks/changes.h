// The code that --changed names, and how much of it a campaign has reached.
#pragma once

#include <stdio.h>

#include "fuzz/feedbacks/places.h"
#include "fuzz/host.h"

// The file is an older build of one of the traced modules, or a list of places.
struct places *changes_load(const char *path, const struct module_list *modules,
                            const struct edge_table *edges, const struct log *log,
                            struct error *error);

// As a list of addresses, whose first line says which builds they belong to.
void changes_write(const struct places *changes, FILE *out);
// Reads that, and fails if a module is no longer the same.
struct places *changes_read(const char *path, const struct module_list *modules,
                            const struct edge_table *edges, struct error *error);

// Of one function, and of all.
struct change_counts changes_count_in(const struct module_places *module, uint32_t index);
struct change_counts changes_count(const struct places *changes);

struct changes_summary {
    char text[192];
};

// `3 of 8 blocks reached, in 1 of 2 functions`.
struct changes_summary changes_summary(struct change_counts counts);

// Wants no input. It gives places_reach the edges of those that are kept, and keeps the count in
// the campaign's figures.
struct feedback *changes_feedback(struct places *changes);
