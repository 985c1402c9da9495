// Places in the target's code that the user has listed, and whether a run has been to any.
//
// A line of the list is `[MODULE:]FUNCTION`, `[MODULE+]0xADDRESS` or `[MODULE+]0xSTART-0xEND`.
#pragma once

#include "base/log.h"
#include "coverage/edge_set.h"
#include "coverage/edge_table.h"
#include "model/modules.h"

struct places;

// The modules and the edge table must outlive the places. A line that names nothing in the traced
// modules is noted and skipped, and a list of only such lines is an error.
struct places *places_load(const char *path, const struct module_list *modules,
                           const struct edge_table *edges, const struct log *log,
                           struct error *error);
void places_close(struct places *places);

bool places_visited(struct places *places, struct edge_set edges);
