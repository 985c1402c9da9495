// The client behind --trace pt-soft. It empties the target's log of transfers into a soft CPU,
// whose packets go through a ring with perf's layout. From the ring's reader on, all is as for pt.
#include "instrument/client.h"

#include "base/memory.h"
#include "exec/trace_edges.h"
#include "instrument/branchlog/probes.h"
#include "instrument/branchlog/soft_cpu.h"
#include "pt/capture/ring.h"
#include "pt/capture/soft_ring.h"

// Bytes. Some hundred million branches. It is not locked, so it can be larger than the kernel's.
#define RING_SIZE ((size_t)64 << 20)

struct soft_tracer {
    struct client client;
    struct executor *executor;
    struct trace_edges edges;
    struct transfer_log *log;
    const struct space *space;
    size_t loaded_seen;

    struct soft_cpu cpu;
    struct soft_ring writer;
    struct ring reader;

    bool overwritten; // the log of this trace
    bool past_snapshot;

    bool broken; // for the reason in `trouble`
    struct error trouble;
};

static void write_packets(void *writer, const uint8_t *bytes, size_t size)
{
    soft_ring_write(writer, bytes, size);
}

static void begin_trace(struct soft_tracer *tracer)
{
    struct soft_quirks quirks = tracer->edges.target->config->quirks;
    // A campaign can lose a run, but not the start that all runs share.
    if (!tracer->past_snapshot)
        quirks.overflow_period = 0;
    tracer->overwritten = false;
    soft_ring_enable(&tracer->writer);
    soft_cpu_begin(&tracer->cpu, (struct byte_sink){write_packets, &tracer->writer}, quirks);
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
    if (!trace_edges_add_module(&tracer->edges, loaded->module, loaded->bias, &tracer->trouble))
        tracer->broken = true;

    // Filters that no real CPU could hold are left unsaid.
    struct trace_setup setup = {0};
    if (tracer->cpu.filter_count <= TRACE_FILTER_LIMIT)
        for (; setup.filter_count < tracer->cpu.filter_count; setup.filter_count++)
            setup.filters[setup.filter_count] = tracer->cpu.filters[setup.filter_count];
    trace_edges_configure(&tracer->edges, &setup);
}

static void drain(struct client *client)
{
    struct soft_tracer *tracer = (struct soft_tracer *)client;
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

// The bytes last until the next trace ends.
static struct run_trace end_trace(struct soft_tracer *tracer)
{
    drain(&tracer->client);
    soft_cpu_end(&tracer->cpu);
    soft_ring_stop(&tracer->writer, 0);
    struct run_trace trace = ring_take(&tracer->reader);
    trace.flaws |= tracer->overwritten ? TRACE_CORRUPT : 0;
    trace.flaws |= tracer->log->cloned ? TRACE_SHARED : 0;
    tracer->log->cloned = false;
    return trace;
}

static void discard(struct client *client)
{
    struct soft_tracer *tracer = (struct soft_tracer *)client;
    bool cloned = tracer->log->cloned; // what a library's constructor started is still running
    tracer->log->count = 0;
    end_trace(tracer);
    tracer->log->cloned = cloned;
    begin_trace(tracer);
}

static void start(struct client *client, bool cache_is_empty)
{
    (void)cache_is_empty;
    struct soft_tracer *tracer = (struct soft_tracer *)client;
    tracer->past_snapshot = false;
    tracer->log->cloned = false;
    discard(client);
}

static void snapshot(struct client *client)
{
    struct soft_tracer *tracer = (struct soft_tracer *)client;
    struct run_trace trace = end_trace(tracer);
    tracer->broken = tracer->broken || !trace_edges_decode_startup(&tracer->edges, trace,
                                                                   &tracer->executor->startup_edges,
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
        trace_edges_decode_run(&tracer->edges, trace, run);
    begin_trace(tracer);
}

// A batch has one run.
static bool end_batch(struct client *client, struct run *runs, size_t count, struct error *error)
{
    (void)count;
    struct soft_tracer *tracer = (struct soft_tracer *)client;
    finish_run(tracer, runs);
    return !tracer->broken || fail(error, "%s", tracer->trouble.message);
}

static void close_client(struct client *client)
{
    struct soft_tracer *tracer = (struct soft_tracer *)client;
    ring_close(&tracer->reader);
    soft_ring_close(&tracer->writer);
    soft_cpu_close(&tracer->cpu);
    trace_edges_close(&tracer->edges);
}

struct client *branchlog_client(const struct client_setup *setup)
{
    struct soft_tracer *tracer = allocate(1, sizeof *tracer);
    tracer->client = (struct client){
        .instrumenter = branchlog_probes,
        .close = close_client,
        .start = start,
        .discard = discard,
        .snapshot = snapshot,
        .serve = drain,
        .end_batch = end_batch,
    };
    tracer->executor = setup->executor;
    tracer->executor->traces = &tracer->edges;
    tracer->log = (struct transfer_log *)setup->shared->clients.branchlog;
    tracer->space = setup->space;
    tracer->cpu.random.state = setup->target->config->quirks.seed;
    trace_edges_open(&tracer->edges, setup->target, TRACE_FROM_SOFTWARE);
    soft_ring_open(&tracer->writer, RING_SIZE);
    tracer->broken = !ring_open(&tracer->reader, tracer->writer.page, tracer->writer.aux.bytes, 0,
                                &tracer->trouble);
    begin_trace(tracer);
    return &tracer->client;
}
