// From what the user typed to what a campaign is told.
#pragma once

#include "cli/options.h"
#include "fuzz/fuzzer.h"

// All but the dictionary, which has yet to be loaded.
struct fuzzer_options strategy_choose(const struct options *options);

// The same for a worker of -j. The first does as a run without -j would; the others differ from it
// in their random seed, and in whatever the user has left open.
struct fuzzer_options strategy_for_worker(const struct options *options, unsigned index);
