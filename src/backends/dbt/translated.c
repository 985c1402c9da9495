#include "backends/dbt/translated.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "backends/dbt/job.h"
#include "backends/dbt/real_socket.h"
#include "backends/dbt/slowdowns.h"
#include "backends/forkserver/engine.h"
#include "base/clock.h"
#include "base/memory.h"
#include "exec/input/mode.h"
#include "exec/runs.h"
#include "exec/trace_edges.h"

enum {
    // A hang is noticed within a quarter of the time-out, and a dead server within the longest
    // tick.
    TICKS_PER_TIMEOUT = 4,
    LONGEST_TICK_MICROS = 50 * 1000,
    // From the entry point to the snapshot a target gets this long, or this many time-outs.
    START_LIMIT_MS = 10 * 1000,
    START_LIMIT_TIMEOUTS = 2,
    // A run that has read past its input and goes on this long may be in an idle loop.
    IDLE_SUSPICION_MS = 150,
    // A server that has not reported a killed worker by then is itself stuck.
    KILL_LIMIT_MICROS = 10 * 1000 * 1000,
};

struct translated {
    struct executor executor;
    struct engine engine;
    struct job job;
    const struct executor_setup *setup;
    bool wants_fresh_worker;
    uint32_t missing_at_snapshot; // bytes
    bool has_sought_idle_loop, suspects_idle_loop;
    bool tells_slowdowns;
    struct slowdowns slowdowns;
    struct real_socket socket;
    struct input dialogue; // of the last run that was asked for one
};

static bool sweep(struct translated *self, struct error *error)
{
    if (!scratch_sweep(self->setup->scratch, error))
        return false;
    channel_describe_input(&self->engine.channel);
    return true;
}

// The server.

static void take_snapshot(struct translated *self)
{
    // What was recorded before the entry point is no part of the start-up.
    if (self->engine.phase != PHASE_STARTING)
        CALL_CLIENTS(&self->engine.clients, discard);
    CALL_CLIENTS(&self->engine.clients, snapshot);
    self->missing_at_snapshot = self->job.shared->results.missing_size;
    self->engine.phase = PHASE_RUNNING;
}

// Runs the target from its entry point to the snapshot, unless we are told to stop first.
static bool await_snapshot(struct translated *self, struct error *error)
{
    struct engine *engine = &self->engine;
    uint64_t limit_ms = (uint64_t)self->executor.request.timeout_ms * START_LIMIT_TIMEOUTS;
    limit_ms = limit_ms && limit_ms < START_LIMIT_MS ? START_LIMIT_MS : limit_ms;
    uint64_t began = clock_micros();
    engine->waited = 0;

    while (!engine->channel.server_waits && !request_is_stopped(&self->executor.request)) {
        enum event event = engine_step(engine, LONGEST_TICK_MICROS);
        if (event == EVENT_CACHE_STALE && !engine_start(engine, error))
            return false;
        if (event == EVENT_TROUBLE || event == EVENT_SERVER_ENDED)
            return engine_explain(engine, event, error);
        if (limit_ms && engine->waited / 1000 > limit_ms)
            return fail(error,
                        "%s ran for %u seconds and never read its input; put @@ where it takes a "
                        "file name, or raise -t if it is just slow to start",
                        self->setup->program->path, (unsigned)(limit_ms / 1000));
    }
    self->executor.start_us = engine->load_us + clock_micros() - began;
    if (engine->channel.server_waits)
        take_snapshot(self);
    return true;
}

static bool restart(struct translated *self, struct error *error)
{
    channel_stop(&self->engine.channel);
    // Its places are in the cache.
    if (self->engine.cache_stale && self->job.shared->setup.idle_loop == IDLE_LOOP_KNOWN) {
        self->has_sought_idle_loop = false;
        self->job.shared->setup.idle_loop = IDLE_LOOP_NONE;
    }
    return sweep(self, error) && engine_start(&self->engine, error);
}

// Workers.

// Gives the status that the worker ended with, in engine.status. False if the server is gone too.
static bool end_worker(struct translated *self)
{
    struct engine *engine = &self->engine;
    enum event event = EVENT_QUIET;
    engine->is_ending_worker = true;
    for (engine->waited = 0; engine->waited < KILL_LIMIT_MICROS && event != EVENT_WORKER_ENDED &&
                             event != EVENT_SERVER_ENDED;) {
        channel_kill_worker(&engine->channel);
        event = engine_step(engine, LONGEST_TICK_MICROS);
    }
    engine->is_ending_worker = false;
    return event == EVENT_WORKER_ENDED;
}

// The empty input's output would be shown too.
static bool may_have_idle_loop(const struct translated *self, uint64_t limit)
{
    return !self->has_sought_idle_loop && self->job.shared->results.notes.read_past_end &&
           self->engine.waited >= MIN(IDLE_SUSPICION_MS * 1000, limit) && limit &&
           !self->setup->config->show_output && !self->executor.traces;
}

// Gives EVENT_PROGRESS for a request that was met, and the request itself for one that failed.
static enum event serve(struct translated *self, enum event event, struct input input,
                        struct error *error)
{
    struct engine *engine = &self->engine;
    if (event == EVENT_WANTS_SOCKET)
        return real_socket_open(&self->socket, engine, input, error) ? EVENT_PROGRESS : event;
    if (event != EVENT_WANTS_INPUT || !self->setup->input->put(self->setup->scratch, input, error))
        return event;
    channel_answer_worker(&engine->channel, 0);
    return EVENT_PROGRESS;
}

// Lets a worker go on with the batch, and waits for it to need us. EVENT_QUIET means that the run
// with the index `*running` has timed out, that we were told to stop, or `suspects_idle_loop`.
static enum event let_run(struct translated *self, uint32_t *running, struct error *error)
{
    struct engine *engine = &self->engine;
    const struct job *job = &self->job;
    uint64_t limit = self->executor.request.timeout_ms * 1000UL, tick = limit / TICKS_PER_TIMEOUT;
    tick = tick && tick < LONGEST_TICK_MICROS ? tick : LONGEST_TICK_MICROS;

    uint32_t grown_mb = 0;
    *running = job->done;
    engine->has_busy_orphans = false;
    job_resume(job);
    if (engine->channel.server_waits)
        channel_answer_server(&engine->channel, 0);
    else
        channel_answer_worker(&engine->channel, 0);

    for (engine->waited = 0;
         (!limit || engine->waited < limit) && !request_is_stopped(&self->executor.request);) {
        enum event event =
            engine_step(engine, self->socket.server ? self->socket.tick_us : (uint32_t)tick);
        uint32_t done = job->shared->results.done;
        if (done > *running && done < job->count) {
            *running = done;
            engine->waited = grown_mb = 0;
        }
        if (engine->waited >= limit && run_is_filling_memory(self->executor.request.timeout_ms,
                                                             job->shared->server.worker, &grown_mb))
            engine->waited = 0;
        event = serve(self, event, job->inputs[*running], error);
        if (event != EVENT_QUIET && event != EVENT_PROGRESS && event != EVENT_ENTERED)
            return event;
        bool is_worth_a_look = event == EVENT_QUIET || engine->has_busy_orphans;
        if (self->socket.server && is_worth_a_look && real_socket_step(&self->socket, engine))
            return EVENT_SESSION_OVER;
        if ((self->suspects_idle_loop = may_have_idle_loop(self, limit)))
            break;
    }
    return EVENT_QUIET;
}

// Why the run that a worker was in when `event` came has no verdict, or NULL if it has one.
static const char *why_lost(const struct translated *self, enum event event, bool served,
                            bool credible)
{
    const struct process *process = &self->engine.channel.process;
    if (!served && process_flood(process))
        return run_of_flood(process, NULL).why_lost;
    if (event == EVENT_TROUBLE)
        return self->engine.trouble.message;
    if (!served)
        return SERVER_DIED_MESSAGE;
    return credible ? NULL : OVERWRITTEN_MESSAGE;
}

// Sees off a worker that has ended or has to, and accounts for the run that it was in.
static bool retire_worker(struct translated *self, enum event event, uint32_t running,
                          struct error *error)
{
    struct engine *engine = &self->engine;
    struct job *job = &self->job;
    uint64_t run_ns = engine->waited * 1000;
    bool served = event == EVENT_WORKER_ENDED || (event != EVENT_SERVER_ENDED && end_worker(self));
    bool wrote_files = job->shared->results.notes.wrote_files;
    bool credible = job_collect(job, &wrote_files) && event != EVENT_IDLE;
    const char *why = why_lost(self, event, served, credible);

    // A time-out blames no run that began as we acted on it.
    bool timed_out = event == EVENT_QUIET && job->done == running;
    bool cut_short = job->done < job->count && !job->is_doubted &&
                     !(event == EVENT_QUIET && request_is_stopped(&self->executor.request));
    bool has_verdict =
        cut_short && !why &&
        (timed_out || event == EVENT_WORKER_ENDED || event == EVENT_SESSION_OVER || !served);
    int status = timed_out && engine->has_busy_orphans ? SIGKILL : engine->status;
    if (event == EVENT_SESSION_OVER && status == SIGKILL) {
        status = 0;
        job->shared->results.notes.ending = ENDING_IDLE;
        job->shared->results.fork.nanoseconds = run_ns;
    }
    if (self->tells_slowdowns && has_verdict && WIFEXITED(status) &&
        job->shared->results.notes.needed_fork)
        slowdowns_note_fork(&self->slowdowns, engine);
    struct run ending =
        served ? run_of_status(status, timed_out) : run_of_flood(&engine->channel.process, NULL);
    if (has_verdict)
        job_record_ending(job, ending);
    else if (cut_short && why)
        job_record_lost(job, why);

    if (!served || engine->cache_stale)
        return restart(self, error);

    if (!has_verdict || WIFSIGNALED(engine->status))
        CALL_CLIENTS(&engine->clients, recover);
    return (credible && !wrote_files) || sweep(self, error);
}

// Gets at least one run further, or starts a new server.
static bool advance(struct translated *self, struct error *error)
{
    struct job *job = &self->job;
    uint32_t before = job->done, running;
    enum event event = let_run(self, &running, error);
    if (self->executor.request.keeps_dialogue) {
        if (self->socket.driver && event != EVENT_SESSION_OVER)
            real_socket_step(&self->socket, &self->engine);
        self->dialogue = real_socket_dialogue(&self->socket, &self->engine);
    }
    real_socket_close(&self->socket, &self->engine);
    if (event == EVENT_WANTS_INPUT || event == EVENT_WANTS_SOCKET)
        return false;
    // Runs since the library appeared are made again, so that all of a campaign's runs compare.
    if (libraries_want_restart(&self->engine.libraries))
        return restart(self, error);

    bool wrote_files = false;
    bool ok = event == EVENT_IDLE && job_collect(job, &wrote_files) && job->done > before
                  ? !wrote_files || sweep(self, error)
                  : retire_worker(self, event, running, error);
    if (job->done > before)
        self->engine.overflows = 0;
    return ok;
}

static bool proceed(struct translated *self, struct error *error)
{
    if (!request_is_stopped(&self->executor.request))
        return self->engine.phase == PHASE_RUNNING ? advance(self, error)
                                                   : await_snapshot(self, error);
    job_record_lost(&self->job, NULL);
    return true;
}

// The idle loop: see abi/shared.h.

static bool is_endless_after_input(const struct run *run)
{
    return run->outcome == OUTCOME_HANG && !run->is_deadlock && run->read_past_end;
}

static bool run_empty_input(struct translated *self, struct run *run, struct error *error)
{
    static const struct input empty = {0};
    job_begin(&self->job, &empty, 1, run);
    while (!self->job.done)
        if (!proceed(self, error))
            return false;
    return true;
}

// Learning adds ticks to all code, so most targets are spared it by a first, short run.
static bool seek_idle_loop(struct translated *self, struct error *error)
{
    struct shared *shared = self->job.shared;
    struct request *request = &self->executor.request;
    uint32_t timeout_ms = request->timeout_ms;
    struct run run;
    self->suspects_idle_loop = false;
    self->has_sought_idle_loop = true;
    request->timeout_ms = IDLE_SUSPICION_MS;
    bool ok = run_empty_input(self, &run, error);
    if (ok && is_endless_after_input(&run)) {
        shared->setup.idle_loop = IDLE_LOOP_LEARNING;
        request->timeout_ms = MAX(timeout_ms, PATIENT_TIMEOUT_MS);
        ok = run_empty_input(self, &run, error);
        const struct idle_loop *loop = &shared->results.idle_loop;
        bool is_found = ok && (run.was_idle || is_endless_after_input(&run)) &&
                        loop->count <= COUNT_OF(loop->places);
        shared->setup.idle_loop = is_found ? IDLE_LOOP_KNOWN : IDLE_LOOP_NONE;
    }
    request->timeout_ms = timeout_ms;
    return ok;
}

// The executor.

static bool run_batch(struct executor *executor, const struct input *inputs, size_t count,
                      struct run *runs, struct error *error)
{
    struct translated *self = (struct translated *)executor;
    struct results *results = &self->job.shared->results;
    if (self->tells_slowdowns)
        slowdowns_note_batch(&self->slowdowns, &self->engine, count);
    if (self->engine.phase == PHASE_RUNNING)
        results->missing_size = self->missing_at_snapshot;
    if (self->wants_fresh_worker && self->engine.channel.worker_waits && !end_worker(self) &&
        !restart(self, error))
        return false;
    self->wants_fresh_worker = false;

    self->job.shared->batch.keeps_dialogue = executor->request.keeps_dialogue;
    self->job.shared->batch.is_observed = executor->request.observer;
    job_begin(&self->job, inputs, count, runs);
    while (self->job.done < count) {
        if (!proceed(self, error))
            return false;
        if (!self->suspects_idle_loop)
            continue;
        if (!seek_idle_loop(self, error))
            return false;
        job_begin(&self->job, inputs, count, runs);
    }

    if (executor->request.keeps_dialogue)
        runs->dialogue = self->dialogue;
    executor->missing_size = MIN(results->missing_size, sizeof results->missing);
    return job_end(&self->job, error);
}

static bool run_one(struct executor *executor, struct input input, struct run *run,
                    struct error *error)
{
    return run_batch(executor, &input, 1, run, error);
}

static bool run(struct executor *executor, const struct input *inputs, size_t count,
                struct run *runs, struct error *error)
{
    struct translated *self = (struct translated *)executor;
    self->wants_fresh_worker |= executor->request.fresh;
    if (channel_is_outdated(&self->engine.channel) && !restart(self, error))
        return false;
    // Nothing in a stream of packets says where one run ends and the next begins.
    return executor->traces ? trace_edges_run_batch(executor, run_one, inputs, count, runs, error)
                            : run_batch(executor, inputs, count, runs, error);
}

static void translated_close(struct executor *executor)
{
    struct translated *self = (struct translated *)executor;
    engine_close(&self->engine);
    free(self->socket.dialogue.bytes);
    free(self);
}

struct executor *translated_open(const struct executor_setup *setup, unsigned clients,
                                 struct error *error)
{
    struct translated *self = allocate(1, sizeof *self);
    self->executor = (struct executor){.run = run, .close = translated_close};
    self->executor.takes_long_batches =
        (clients & ~CLIENT_BIT(CLIENT_CASES)) == CLIENT_BIT(CLIENT_EDGES);
    self->setup = setup;
    self->tells_slowdowns = self->executor.takes_long_batches && setup->config->favours_speed &&
                            setup->config->reset != RESET_FORK;
    struct engine *engine = &self->engine;
    if (engine_open(engine, &self->executor, setup, clients, error)) {
        self->job = (struct job){engine->channel.shared, .clients = &engine->clients};
        self->executor.missing = engine->channel.shared->results.missing;
        translated_set_restore(&self->executor, setup->config->reset == RESET_RESTORE);
        if (engine_start(engine, error))
            return &self->executor;
    }
    translated_close(&self->executor);
    return NULL;
}

void translated_set_restore(struct executor *executor, bool restore)
{
    struct translated *self = (struct translated *)executor;
    self->engine.channel.shared->setup.restore = executor->restores = restore;
    executor->reset_name = restore ? "restore" : "fork";
    self->wants_fresh_worker = true;
}

const struct log *translated_log(const struct executor *executor)
{
    return ((const struct translated *)executor)->setup->log;
}

uint64_t translated_restores(const struct executor *executor)
{
    return ((const struct translated *)executor)->job.restores;
}

const struct socket_search *translated_search(const struct executor *executor)
{
    return &((const struct translated *)executor)->job.shared->results.search;
}
