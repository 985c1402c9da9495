// Intel PT for every child of a fork server, and their threads and children, through one perf event
// and one buffer.
//
//     capture_open, while the server waits before its first fork
//     for each run:
//         have the server fork a child, and ring_drain until it is reaped
//         capture_collect, decode, capture_prepare
//     capture_close
#pragma once

#include "pt/capture/filter_plan.h"
#include "pt/capture/perf_calls.h"
#include "pt/capture/pmu.h"
#include "pt/capture/refusal.h"
#include "pt/capture/ring.h"

// Bytes. It must hold what the CPU writes while the scheduler keeps us from draining it. This is
// some 20 ms of a busy program, and the most that the usual limit on locked memory allows.
#define CAPTURE_DEFAULT_BUFFER ((size_t)8 << 20)
// Microseconds between drains.
#define CAPTURE_DRAIN_PERIOD 1000
// Bytes. Below this, too many runs would be truncated for a campaign to learn anything.
#define CAPTURE_MIN_BUFFER ((size_t)128 << 10)
// Bytes. The kernel's table of a buffer's pages must fit in one allocation.
#define CAPTURE_MAX_BUFFER ((size_t)1 << 30)
// Bytes. A run can be switched out 3,000 times between drains before its records overflow this.
#define CAPTURE_RECORDS_SIZE ((size_t)128 << 10)

struct capture_options {
    pid_t server;
    int cpu; // the server is pinned to it, so on a hybrid CPU all runs see one kind of core
    const struct filter_range *code; // the executable segments to trace
    size_t code_count;
    size_t buffer_size;             // bytes, rounded up to a power of two; 0 for the default
    const char *sys_root;           // NULL for /sys
    const struct perf_calls *calls; // NULL for the kernel
};

struct capture {
    struct pmu pmu;
    struct filter_plan plan; // what is traced
    size_t buffer_size;      // less than was asked for if locked memory is short

    const struct perf_calls *calls;
    pid_t server;
    int cpu;
    int event, anchor;
    void *page, *aux;
    struct ring ring;
    uint64_t untraced_nanos; // in all of the event's runs so far
    bool spoiled;            // the event may have been disabled
};

// Whether the kernel would let us capture: opens an event on this process, and closes it unused.
// `calls` may be NULL, as above. The refusal's `number` is 0 if there is none.
struct refusal capture_probe(const struct pmu *pmu, const struct perf_calls *calls);

// Leaves nothing to close if it fails.
bool capture_open(struct capture *capture, const struct capture_options *options,
                  struct error *error);
void capture_close(struct capture *capture);

// Replaces the code to trace, as when a library has been loaded, and updates `plan`. It reaches
// live children too. If it fails, the old filters stay.
bool capture_set_filters(struct capture *capture, const struct filter_range *code, size_t count,
                         struct error *error);

// The rest of the trace of the child that was just reaped. A flawed trace is data, not a failure.
// The code that the run mapped is in `ring.mappings`.
bool capture_collect(struct capture *capture, struct run_trace *trace, struct error *error);

// Call it before the next run. It ends the life of the last one's trace.
bool capture_prepare(struct capture *capture, struct error *error);
