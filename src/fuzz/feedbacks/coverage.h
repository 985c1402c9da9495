// The feedback that every host has.
#pragma once

#include "fuzz/host.h"

// Wants a new edge, or a new hit-count bucket.
struct feedback *coverage_feedback(void);
