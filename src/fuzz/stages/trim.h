// For the stages that trim an entry in a way of their own.
#pragma once

#include "fuzz/round.h"

bool trim_is_due(const struct entry *entry);

// Runs a candidate, and gives the entry its contents if it is as good and no longer.
bool trim_try(struct round *round, struct input candidate, bool *is_kept, struct error *error);

// Measures and reports an entry that has changed.
bool trim_announce(struct round *round, struct error *error);
