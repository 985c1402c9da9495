// The fork server.
#pragma once

#include "runtime/inherited.h"

// Forks a worker whenever the fuzzer asks, and tells it how each one ended. Returns only in the
// workers, with signals blocked.
void server_fork_workers(const struct inherited *inherited);
