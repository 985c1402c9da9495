#include "exec/pt/soft_tracer.h"

#include <stdlib.h>

#include "base/memory.h"
#include "pt/capture/ring.h"
#include "pt/capture/soft_ring.h"

// Bytes. Some hundred million branches. It is not locked, so it can be larger than the kernel's.
#define RING_SIZE ((size_t)64 << 20)

struct soft_tracer {
    struct trace_edges *edges;
    struct soft_quirks quirks;
    struct transfer_log *log;
    const struct space *space;
    size_t loaded_seen;

    struct soft_cpu cpu;
    struct soft_ring writer;
    struct ring reader;

    bool overwritten; // the log of this trace
    bool past_snapshot;
    struct edge_set startup_edges;
    bool broken; // for the reason in `trouble`
    struct error trouble;
};

static void write_packets(void *writer, const uint8_t *bytes, size_t size)
{
    soft_ring_write(writer, bytes, size);
}

static void begin_trace(struct soft_tracer *tracer)
{
    struct soft_quirks quirks = tracer->quirks;
    // A campaign can lose a run, but not the start that all runs share.
    if (!tracer->past_snapshot)
        quirks.overflow_period = 0;
    tracer->overwritten = false;
    ring_release(&tracer->reader);
    soft_ring_enable(&tracer->writer);
    soft_cpu_begin(&tracer->cpu, (struct byte_sink){write_packets, &tracer->writer}, quirks);
}

// The bytes last until the next trace begins.
static struct run_trace end_trace(struct soft_tracer *tracer)
{
    soft_tracer_drain(tracer);
    soft_cpu_end(&tracer->cpu);
    if (tracer->log->cloned)
        soft_ring_record(&tracer->writer, PERF_RECORD_FORK, 0,
                         &(struct fork_record){.parent_tid = 1}, sizeof(struct fork_record));
    tracer->log->cloned = false;
    soft_ring_stop(&tracer->writer, 0);
    struct run_trace trace = ring_take(&tracer->reader);
    trace.flaws |= tracer->overwritten ? TRACE_CORRUPT : 0;
    return trace;
}

struct soft_tracer *soft_tracer_open(struct trace_edges *edges, struct soft_quirks quirks)
{
    struct soft_tracer *tracer = allocate(1, sizeof *tracer);
    tracer->edges = edges;
    tracer->quirks = quirks;
    tracer->cpu.random.state = quirks.seed;
    soft_ring_open(&tracer->writer, RING_SIZE);
    tracer->broken = !ring_open(&tracer->reader, tracer->writer.page, tracer->writer.aux.bytes, 0,
                                &tracer->trouble);
    begin_trace(tracer);
    return tracer;
}

void soft_tracer_close(struct soft_tracer *tracer)
{
    if (!tracer)
        return;
    ring_close(&tracer->reader);
    soft_ring_close(&tracer->writer);
    soft_cpu_close(&tracer->cpu);
    free(tracer);
}

void soft_tracer_attach(struct soft_tracer *tracer, struct transfer_log *log,
                        const struct space *space)
{
    if (!tracer)
        return;
    tracer->log = log;
    tracer->space = space;
    tracer->past_snapshot = false;
    log->cloned = false;
    soft_tracer_discard(tracer);
}

void soft_tracer_discard(struct soft_tracer *tracer)
{
    if (!tracer)
        return;
    bool cloned = tracer->log->cloned; // what a library's constructor started is still running
    tracer->log->count = 0;
    end_trace(tracer);
    tracer->log->cloned = cloned;
    begin_trace(tracer);
}

static void filter_module(struct soft_tracer *tracer, const struct loaded_module *loaded)
{
    const struct image *image = &loaded->module->image;
    for (size_t i = 0; i < image->segment_count; i++) {
        const struct segment *segment = &image->segments[i];
        uint64_t start = loaded->bias + segment->address;
        if (segment->executable)
            soft_cpu_add_filter(&tracer->cpu,
                                (struct trace_filter){start, start + segment->file_size});
    }
    if (!trace_edges_add_module(tracer->edges, loaded->module, loaded->bias, &tracer->trouble))
        tracer->broken = true;

    // Filters that no real CPU could hold are left unsaid.
    struct trace_setup setup = {0};
    if (tracer->cpu.filter_count <= TRACE_FILTER_LIMIT)
        for (; setup.filter_count < tracer->cpu.filter_count; setup.filter_count++)
            setup.filters[setup.filter_count] = tracer->cpu.filters[setup.filter_count];
    trace_edges_configure(tracer->edges, &setup);
}

void soft_tracer_drain(struct soft_tracer *tracer)
{
    if (!tracer)
        return;
    for (; tracer->loaded_seen < tracer->space->loaded_count; tracer->loaded_seen++)
        if (tracer->space->loaded[tracer->loaded_seen].module->traced)
            filter_module(tracer, &tracer->space->loaded[tracer->loaded_seen]);

    uint32_t count = *(volatile uint32_t *)&tracer->log->count;
    if (count > TRANSFER_LOG_ENTRIES)
        tracer->overwritten = true;
    else if (!tracer->writer.disabled && !tracer->log->cloned)
        soft_cpu_play(&tracer->cpu, tracer->log, count);
    tracer->log->count = 0;
}

void soft_tracer_snapshot(struct soft_tracer *tracer)
{
    if (!tracer)
        return;
    struct run_trace trace = end_trace(tracer);
    tracer->broken = tracer->broken ||
                     !trace_edges_decode_startup_edges(tracer->edges, trace, &tracer->startup_edges,
                                                       &tracer->trouble);
    tracer->past_snapshot = true;
    begin_trace(tracer);
}

static void finish_run(struct soft_tracer *tracer, struct run *run)
{
    // A new server is on its way to the snapshot, and the log is now its own.
    if (!tracer->past_snapshot) {
        if (run->outcome != OUTCOME_LOST && run->crash != CRASH_MEMORY)
            *run = (struct run){OUTCOME_LOST, .why_lost = "the fork server died with the trace"};
        return;
    }
    struct run_trace trace = end_trace(tracer);
    if (run->outcome != OUTCOME_LOST)
        trace_edges_decode_run(tracer->edges, trace, run);
    begin_trace(tracer);
}

bool soft_tracer_run(struct soft_tracer *tracer, struct executor *executor,
                     bool (*run)(struct executor *, const struct input *, size_t, struct run *,
                                 struct error *),
                     const struct input *inputs, size_t count, struct run *runs,
                     struct error *error)
{
    trace_edges_begin_batch(tracer->edges);
    for (size_t i = 0; i < count && !tracer->broken; i++) {
        uint32_t tries = 0;
        do {
            if (!run(executor, &inputs[i], 1, &runs[i], error))
                return false;
            finish_run(tracer, &runs[i]);
            runs[i].retries = tries++;
        } while (trace_edges_want_retry(tracer->edges, &runs[i]) && !executor->no_retries);
    }
    if (tracer->broken)
        return fail(error, "%s", tracer->trouble.message);
    trace_edges_end_batch(tracer->edges, runs, count);
    executor->startup_edges = tracer->startup_edges;
    return true;
}
