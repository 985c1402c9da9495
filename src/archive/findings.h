// A campaign's queues or crashes as the inputs of another command.
#pragma once

#include "archive/omissions.h"
#include "seeds/seeds.h"

// `part` is PART_QUEUE or PART_CRASHES. False, with nothing added, if `path` is no campaign.
bool findings_load(struct seed_list *inputs, const char *path, enum part part,
                   struct seed_limits limits, struct omissions *omissions);
