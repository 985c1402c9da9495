// The fields of one input outside of a campaign.
#pragma once

#include "exec/executor.h"
#include "fields/map.h"

// `cmplog` may be NULL, which leaves widths to be guessed and finds no checksums. The map stays
// empty for an input that is too long, or that does not run to an end. After `micros`, unless
// that is 0, it holds what has been found by then.
bool fields_of_input(struct field_map *map, struct input input, struct executor *executor,
                     struct executor *cmplog, struct request request, uint64_t micros,
                     struct error *error);
