// The fuzzer's side of --trace pt-soft. It empties the target's log of transfers into a soft CPU,
// whose packets go through a ring with perf's layout. From the ring's reader on, all is as for pt.
#pragma once

#include "exec/pt/soft_cpu.h"
#include "exec/pt/trace_edges.h"
#include "translate/space.h"

struct soft_tracer;

// `edges` must outlive the tracer.
struct soft_tracer *soft_tracer_open(struct trace_edges *edges, struct soft_quirks quirks);
void soft_tracer_close(struct soft_tracer *tracer);

// For the engine, which calls these only while the target waits or is gone. They do nothing if
// `tracer` is NULL.

// A new target is about to start.
void soft_tracer_attach(struct soft_tracer *tracer, struct transfer_log *log,
                        const struct space *space);
// Forgets what has been traced since the start, or since the snapshot.
void soft_tracer_discard(struct soft_tracer *tracer);
// Empties the log.
void soft_tracer_drain(struct soft_tracer *tracer);
// The snapshot is taken: what has been traced is the start-up.
void soft_tracer_snapshot(struct soft_tracer *tracer);

// Runs a batch. `run` gives outcomes and no edges, and gets one input at a time.
bool soft_tracer_run(struct soft_tracer *tracer, struct executor *executor,
                     bool (*run)(struct executor *, const struct input *, size_t, struct run *,
                                 struct error *),
                     const struct input *inputs, size_t count, struct run *runs,
                     struct error *error);
