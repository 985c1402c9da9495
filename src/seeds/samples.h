// Small, valid files of common formats, for a campaign that was given no seeds.
#pragma once

#include "seeds/seeds.h"

// Adds one of each. They are the same on every call.
void samples_add(struct seed_list *list);
