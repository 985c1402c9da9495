// What the user adds to any host: a grammar, custom mutators, and the count of changed code.
#pragma once

#include "fuzz/host.h"

// For a host that has been composed.
void host_extend(struct host *host, const struct fuzzer_options *options);
