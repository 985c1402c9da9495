// A bug's keys, its id, and its counterpart in the baseline.
#pragma once

#include "triage/triage.h"

// For a bug that is not yet among the triage's, from the diagnoses of its inputs. The first of them
// gives the id. The baseline's bugs that are this one become seen.
void bug_name(struct bug *bug, const struct triage *triage,
              const struct diagnosis *const *diagnoses, size_t count, struct symbols *symbols);
