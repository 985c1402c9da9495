// The running kernel, with a software clock in the place of Intel PT. The AUX area stays empty,
// while the system calls, the records and the event's clocks are real.
#pragma once

#include <stdbool.h>

#include "pt/capture/perf_calls.h"

bool may_open_events(void);

// Describes the clock as the intel_pt PMU in the tree at `root`, and gives the calls to use with
// it.
struct perf_calls clock_as_pt(const char *root);
