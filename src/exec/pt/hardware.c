#include "exec/pt/hardware.h"

#include <sched.h>
#include <stdlib.h>

#include "base/memory.h"
#include "exec/pt/hardware_layout.h"
#include "exec/runs.h"

enum {
    // How long a request to stop, or a dead server, can go unseen.
    TICK_MICROS = 50 * 1000,
    // A server that takes longer to get ready, or to report a killed worker, is stuck.
    SERVER_LIMIT_MICROS = 10 * 1000 * 1000,
    // Runs of one input. Each but the last has shown a new library, which may load the next.
    MAX_ATTEMPTS = 8,
};

struct hardware {
    struct executor executor;
    struct hardware_options options;
    struct engine engine;
    struct capture capture;
    struct hardware_layout layout;
    struct error why_lost[BATCH_MAX_INPUTS];
};

// The server.

static bool await_server(struct engine *engine, struct error *error)
{
    enum event event = EVENT_QUIET;
    for (engine->waited = 0; event == EVENT_QUIET && engine->waited < SERVER_LIMIT_MICROS;)
        event = engine_step(engine, TICK_MICROS);
    engine->phase = PHASE_RUNNING;
    return event == EVENT_READY || engine_explain(engine, event, error);
}

// An event belongs to one process and its children, so a new server takes a new capture.
static bool start(struct hardware *self, struct error *error)
{
    struct engine *engine = &self->engine;
    capture_close(&self->capture);
    engine->stop = self->executor.stop;
    if (!engine_start(engine, error))
        return false;
    self->executor.start_us = engine->load_us;
    if (executor_must_stop(&self->executor))
        return true;
    if (!await_server(engine, error))
        return false;

    const struct pt_source *source = &self->options.source;
    struct capture_options capture = {
        .server = engine->channel.shared->server.pid,
        .cpu = sched_getcpu(),
        .buffer_size = source->buffer_size,
        .sys_root = source->sys_root,
        .calls = source->calls,
    };
    self->layout.server_count = engine->libraries.space.loaded_count;
    return capture_open(&self->capture, &capture, error) &&
           hardware_layout_apply(&self->layout, error);
}

// One run.

static struct run lost(const char *why)
{
    return (struct run){OUTCOME_LOST, .why_lost = why};
}

// Has the server fork a worker, and waits for its end. False if the server is gone.
static bool run_worker(struct hardware *self, struct run *run, struct error *why_lost)
{
    struct engine *engine = &self->engine;
    uint64_t limit = self->executor.timeout_ms ? self->executor.timeout_ms * 1000UL : INT64_MAX;
    bool troubled = false, killed = false;
    uint32_t grown_mb = 0;
    channel_answer_server(&engine->channel);

    for (engine->waited = 0; !killed || engine->waited < limit + SERVER_LIMIT_MICROS;) {
        uint64_t left = killed ? TICK_MICROS : limit - engine->waited;
        enum event event = engine_step(engine, left < TICK_MICROS ? (uint32_t)left : TICK_MICROS);
        if (event == EVENT_SERVER_ENDED)
            return false;
        if (event == EVENT_WORKER_ENDED) {
            if (troubled)
                *run = lost(why_lost->message);
            else if (killed && executor_must_stop(&self->executor))
                *run = lost(NULL);
            else
                *run = run_of_status(engine->status, killed);
            return true;
        }
        if (event != EVENT_QUIET && !troubled) {
            troubled = true;
            error_set(why_lost, "%s",
                      event == EVENT_TROUBLE ? engine->trouble.message : OVERWRITTEN_MESSAGE);
        }
        if (!killed && (troubled || executor_must_stop(&self->executor)))
            limit = engine->waited;
        else if (!killed && engine->waited >= limit &&
                 run_is_filling_memory(self->executor.timeout_ms,
                                       engine->channel.shared->server.worker, &grown_mb))
            engine->waited = 0;
        killed = engine->waited >= limit;
        if (killed)
            channel_kill_worker(&engine->channel);
    }
    return false;
}

// Sets `*again` if the run has taught us of a library, and must be made again with it in view.
static bool observe(struct hardware *self, struct run *run, bool *again, struct error *error)
{
    struct run_trace trace;
    if (!capture_collect(&self->capture, &trace, error))
        return false;
    // The mappings of a flawed run may be another program's.
    enum layout_news news = trace.flaws ? LAYOUT_KNOWN : hardware_layout_follow(&self->layout);
    bool preloadable = libraries_want_restart(&self->engine.libraries);

    *again = run->outcome != OUTCOME_LOST && (news == LAYOUT_CHANGED || preloadable);
    if (*again)
        *run = lost("the target's libraries lie elsewhere in every run; use --trace translate");
    else if (news == LAYOUT_REUSED)
        *run = lost("the target loads one library in the place of another; use --trace translate");
    else if (run->outcome != OUTCOME_LOST)
        trace_edges_decode_run(self->options.decoding, trace, run);

    if (!capture_release(&self->capture, error))
        return false;
    return !*again ||
           (preloadable ? start(self, error) : hardware_layout_apply(&self->layout, error));
}

static bool run_input(struct hardware *self, struct input input, struct run *run,
                      struct error *why_lost, struct error *error)
{
    struct scratch *scratch = self->options.scratch;
    bool again = true;
    for (unsigned attempt = 0; again && attempt < MAX_ATTEMPTS; attempt++) {
        // The user has seen the first attempt's output.
        self->engine.channel.shared->setup.muted = attempt > 0;
        if (!scratch_put_input(scratch, input, error))
            return false;
        if (!run_worker(self, run, why_lost)) {
            *run = run_of_flood(&self->engine.channel.process, SERVER_DIED_MESSAGE);
            channel_stop(&self->engine.channel);
            return scratch_sweep(scratch, error) && start(self, error);
        }
        // Nothing tells us whether a native run has written files.
        if (!scratch_sweep(scratch, error) || !observe(self, run, &again, error))
            return false;
    }
    return true;
}

// The executor.

static bool run_batch(struct executor *executor, const struct input *inputs, size_t count,
                      struct run *runs, struct error *error)
{
    struct hardware *self = (struct hardware *)executor;
    if (channel_is_outdated(&self->engine.channel) && !start(self, error))
        return false;
    trace_edges_begin_batch(self->options.decoding);
    for (size_t i = 0; i < count; i++) {
        uint32_t tries = 0;
        do {
            runs[i] = lost(NULL);
            if (!executor_must_stop(executor) &&
                !run_input(self, inputs[i], &runs[i], &self->why_lost[i], error))
                return false;
            runs[i].retries = tries++;
        } while (trace_edges_want_retry(self->options.decoding, &runs[i]) && !executor->no_retries);
    }
    trace_edges_end_batch(self->options.decoding, runs, count);
    return true;
}

// Every input has a new process anyway.
static void refresh(struct executor *executor)
{
    (void)executor;
}

static void hardware_close(struct executor *executor)
{
    struct hardware *self = (struct hardware *)executor;
    engine_close(&self->engine);
    capture_close(&self->capture);
    hardware_layout_close(&self->layout);
    free(self);
}

struct executor *hardware_open(const struct hardware_options *options, struct error *error)
{
    struct hardware *self = allocate(1, sizeof *self);
    self->executor = (struct executor){.run = run_batch,
                                       .refresh = refresh,
                                       .close = hardware_close,
                                       .assumes_reading = true,
                                       .stop = options->stop};
    self->options = *options;
    self->options.target.native = true;
    hardware_layout_open(&self->layout, &self->engine, &self->capture, options->decoding);
    if (engine_open(&self->engine, self->options.target, options->modules, options->load_once,
                    options->log, error) &&
        start(self, error))
        return &self->executor;
    hardware_close(&self->executor);
    return NULL;
}
