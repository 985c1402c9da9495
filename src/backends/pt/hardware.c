// --trace pt: the target runs natively, a fork for each input, and the CPU traces it.
#include <sched.h>
#include <stdlib.h>
#include <sys/param.h>

#include "backends/pt/hardware_layout.h"
#include "base/clock.h"
#include "base/memory.h"
#include "exec/input/mode.h"
#include "exec/runs.h"
#include "exec/session_player.h"
#include "pt/capture/survey.h"

enum {
    // How long a request to stop, or a dead server, can go unseen.
    TICK_MICROS = 50 * 1000,
    // Between looks at whether the target waits for the next message of a session.
    SESSION_TICK_MICROS = 200,
    // A server that takes longer to get ready, or to report a killed worker, is stuck.
    SERVER_LIMIT_MICROS = 10 * 1000 * 1000,
    // Runs of one input. Each but the last has shown a new library, which may load the next.
    MAX_ATTEMPTS = 8,
    // A run is stopped, and its trace so far decoded, each time it has written this many buffers.
    BUFFERS_PER_PART = 4,
};

struct hardware {
    struct executor executor;
    const struct executor_setup *setup;
    struct trace_edges traces;
    struct engine engine;
    struct capture capture;
    struct hardware_layout layout;
    struct session_player player;
    struct error why_lost; // of the last run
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
    engine->stop = self->executor.request.stop;
    if (!engine_start(engine, error))
        return false;
    self->executor.start_us = engine->load_us;
    if (request_is_stopped(&self->executor.request))
        return true;
    if (!await_server(engine, error))
        return false;

    const struct pt_source *source = &self->setup->config->pt_source;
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

// What is known of a run whose trace is of no use.
static struct run without_edges(const struct run *run, const char *why)
{
    if (run->outcome == OUTCOME_HANG)
        return *run;
    return (struct run){OUTCOME_LOST, run->outcome == OUTCOME_CRASH ? run->code : 0,
                        .why_lost = why};
}

// A worker that waits for our answer only seems to be at rest.
static bool session_is_over(struct hardware *self)
{
    const struct channel *channel = &self->engine.channel;
    return !channel->shared->calls.asked && session_player_step(&self->player, &channel->process);
}

static void signal_run(const struct hardware *self, int signal)
{
    pid_t worker = atomic_load(&self->engine.channel.shared->server.worker);
    if (worker > 0)
        kill(-worker, signal);
}

// Copying outruns any program, but decoding need not, so for that the run is stopped.
static void keep_up(struct hardware *self)
{
    struct ring *ring = &self->capture.ring;
    ring_drain(ring);
    if (ring->size < BUFFERS_PER_PART * self->capture.buffer_size ||
        self->setup->config->keep_packets)
        return;
    signal_run(self, SIGSTOP);
    ring->size = trace_edges_decode_part(&self->traces, ring->packets, ring->size);
    ring_drain(ring);
    signal_run(self, SIGCONT);
}

// Waits a moment for news of the run, and adds to `*ran` how long that was. We may share its CPU,
// and so wake late; but much later means that we were stopped, or the machine was.
static enum event watch(struct hardware *self, uint64_t *ran)
{
    uint64_t began = clock_micros();
    enum event event = engine_step(&self->engine, self->player.driver ? SESSION_TICK_MICROS
                                                                      : CAPTURE_DRAIN_PERIOD);
    uint64_t elapsed = clock_micros() - began;
    *ran += MIN(elapsed, TICK_MICROS);
    if (event == EVENT_QUIET || event == EVENT_PROGRESS)
        keep_up(self);
    return event;
}

// Has the server fork a worker, and waits for its end. False if the server is gone.
static bool run_worker(struct hardware *self, struct run *run, struct error *why_lost)
{
    struct engine *engine = &self->engine;
    const struct request *request = &self->executor.request;
    uint64_t limit = request->timeout_ms ? request->timeout_ms * 1000UL : INT64_MAX;
    bool troubled = false, killed = false, is_over = false;
    uint32_t grown_mb = 0;
    trace_edges_forget_parts(&self->traces);
    channel_answer_server(&engine->channel, 0);

    for (uint64_t ran = 0; !killed || ran < limit + SERVER_LIMIT_MICROS;) {
        enum event event = watch(self, &ran);
        if (event == EVENT_SERVER_ENDED)
            return false;
        if (event == EVENT_WORKER_ENDED) {
            if (troubled)
                *run = lost(why_lost->message);
            else if (killed && request_is_stopped(request))
                *run = lost(NULL);
            else
                *run = run_of_status(is_over ? status_of_session(engine->status) : engine->status,
                                     killed);
            return true;
        }
        if (event != EVENT_QUIET && event != EVENT_PROGRESS && !troubled) {
            troubled = true;
            error_set(why_lost, "%s",
                      event == EVENT_TROUBLE ? engine->trouble.message : OVERWRITTEN_MESSAGE);
        }
        is_over |= !killed && session_is_over(self);
        if (!killed && (is_over || troubled || request_is_stopped(request)))
            limit = ran;
        else if (!killed && ran >= limit &&
                 run_is_filling_memory(request->timeout_ms, engine->channel.shared->server.worker,
                                       &grown_mb))
            ran = 0;
        killed = ran >= limit;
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
    // Only libipt, which is slow, takes a trace that breaks off. Leave it little.
    struct ring *ring = &self->capture.ring;
    if (trace.flaws && run->outcome == OUTCOME_HANG && !self->setup->config->keep_packets)
        trace.size = trace_edges_decode_part(&self->traces, ring->packets, ring->size);
    // A flawed run may have mapped more than we know.
    enum layout_news news = trace.flaws ? LAYOUT_KNOWN : hardware_layout_follow(&self->layout);
    bool preloadable = libraries_want_restart(&self->engine.libraries);

    *again = run->outcome != OUTCOME_LOST && (news == LAYOUT_CHANGED || preloadable);
    if (*again)
        *run = without_edges(
            run, "the target's libraries lie elsewhere in every run; use --trace translate");
    else if (news == LAYOUT_REUSED)
        *run = without_edges(
            run, "the target loads one library in the place of another; use --trace translate");
    else if (run->outcome != OUTCOME_LOST)
        trace_edges_decode_run(&self->traces, trace, run);

    if (!capture_prepare(&self->capture, error))
        return false;
    return !*again ||
           (preloadable ? start(self, error) : hardware_layout_apply(&self->layout, error));
}

static bool run_input(struct executor *executor, struct input input, struct run *run,
                      struct error *error)
{
    struct hardware *self = (struct hardware *)executor;
    struct scratch *scratch = self->setup->scratch;
    *run = lost(NULL);
    bool again = !request_is_stopped(&executor->request);
    for (unsigned attempt = 0; again && attempt < MAX_ATTEMPTS; attempt++) {
        // The user has seen the first attempt's output.
        self->engine.channel.shared->setup.muted = attempt > 0;
        if (!self->setup->input->put(scratch, input, error) ||
            !session_player_start(&self->player, self->setup, input, &executor->request, error))
            return false;
        bool has_server = run_worker(self, run, &self->why_lost);
        run->dialogue = session_player_finish(&self->player);
        if (!has_server) {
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
    return (!channel_is_outdated(&self->engine.channel) || start(self, error)) &&
           trace_edges_run_batch(executor, run_input, inputs, count, runs, error);
}

static void hardware_close(struct executor *executor)
{
    struct hardware *self = (struct hardware *)executor;
    engine_close(&self->engine);
    capture_close(&self->capture);
    hardware_layout_close(&self->layout);
    session_player_close(&self->player);
    trace_edges_close(&self->traces);
    free(self);
}

// The target and the capture are both bound to the CPU that we are on.
static struct executor *hardware_open(const struct executor_setup *setup, struct error *error)
{
    struct hardware *self = allocate(1, sizeof *self);
    self->executor = (struct executor){.run = run_batch,
                                       .close = hardware_close,
                                       .request.stop = setup->config->stop,
                                       .reset_name = "fork",
                                       .assumes_reading = true,
                                       .traces = &self->traces};
    self->setup = setup;
    trace_edges_open(&self->traces, setup, TRACE_FROM_HARDWARE);
    hardware_layout_open(&self->layout, &self->engine, &self->capture, &self->traces);
    if (engine_open(&self->engine, &self->executor, setup, 0, error) && start(self, error))
        return &self->executor;
    hardware_close(&self->executor);
    return NULL;
}

static bool check(const struct target_config *config, const struct program *program,
                  struct error *cause)
{
    (void)program;
    const struct pt_source *source = &config->pt_source;
    struct survey survey;
    survey_open(&survey, source->sys_root ? source->sys_root : "/sys",
                source->proc_root ? source->proc_root : "/proc", source->calls);
    const struct survey_item *obstacle = survey_obstacle(&survey);
    bool usable = !obstacle || fail(cause, "%s", obstacle->problem);
    survey_close(&survey);
    return usable;
}

const struct back_end pt_back_end = {
    .name = "pt",
    .has_addresses = true,
    .takes_driver = true,
    .makes_packets = true,
    .check = check,
    .remedy = "use --trace translate, which finds the same edges, or see `truzz-pt doctor`",
    .open = hardware_open,
};
