// A campaign's queues or crashes as the inputs of another command.
#pragma once

#include "archive/omissions.h"
#include "seeds/seeds.h"

// `part` is PART_QUEUE or PART_CRASHES. A `path` that is no campaign is loaded as seeds are.
bool findings_load(struct seed_list *inputs, const char *path, enum archive_part part,
                   struct seed_limits limits, struct omissions *omissions, const struct log *log,
                   struct error *error);
