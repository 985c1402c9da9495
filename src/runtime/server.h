// The fork server.
#pragma once

#include "runtime/inherited.h"

// Forks a worker whenever the fuzzer asks, and tells it how each one ended. Returns only in the
// workers, with signals blocked.
// Gives the time of the worker's fork, by the kernel's monotonic clock.
uint64_t server_fork_workers(const struct inherited *inherited);
