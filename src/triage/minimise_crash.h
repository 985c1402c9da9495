// Shrinks an input for as long as it shows the same kind of bug, with the same cause.
#pragma once

#include "triage/replayer.h"
#include "triage/shrink.h"

bool minimise_crash(struct shrink *shrink, struct replayer *replayer,
                    const struct diagnosis *diagnosis, struct error *error);
