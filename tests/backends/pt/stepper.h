// The CPU's side of capture, for machines without Intel PT: it single-steps the workers of a real
// fork server, and writes software-made packets and records into the stand-in kernel's ring.
// It follows no threads or child processes: scripts/test-pt-driver.sh tests those.
#pragma once

#include <pthread.h>

#include "exec/config.h"
#include "tests/pt/capture/stand_in.h"

struct stepper {
    struct stand_in kernel; // first: the two share one context
    struct perf_calls calls;
    pthread_t thread;
    pthread_barrier_t attached;
    bool started;

    // A test may set these between runs.
    size_t padding; // bytes of PAD packets that open each trace, to fill the buffer sooner
    bool overflows; // the CPU drops packets
    bool blind;     // the CPU traces nothing, and does not say so

    unsigned servers, workers; // seen so far
};

// Skips the test where ptrace is forbidden.
void stepper_open(struct stepper *stepper, unsigned address_ranges);
// Call it once the server is gone.
void stepper_close(struct stepper *stepper);

// With the smallest buffer that capture takes.
struct pt_source stepper_source(struct stepper *stepper);
