// LLVMFuzzerCustomMutator and LLVMFuzzerCustomCrossOver, which the driver calls in a native process
// of the target's.
#pragma once

#include "base/random.h"
#include "custom/protocol.h"
#include "exec/back_end.h"
#include "sandbox/process.h"

// What LLVMFuzzerMutate does. `max_size` is at least 1, and `size` may be 0. Gives the new size.
struct havoc_service {
    uint32_t (*mutate)(void *context, uint8_t *data, uint32_t size, uint32_t max_size);
    void *context;
};

// Set the first four, and zero the rest.
struct harness_mutator {
    const struct executor_setup *setup;
    uint32_t timeout_ms, start_timeout_ms;
    struct random random;
    struct havoc_service havoc; // its user sets this
    bool has_hung;              // in its last failure

    struct process process;
    int socket;
    uint8_t *bytes;
    size_t capacity;
};

// Whether the target is a harness with either function.
bool harness_has_mutator(const struct executor_setup *setup);

// Does what the exchange asks of HOOK_FUZZ, and starts the process if need be.
bool harness_mutator_fuzz(struct harness_mutator *mutator, struct custom_exchange *exchange,
                          struct error *why);
void harness_mutator_close(struct harness_mutator *mutator);
