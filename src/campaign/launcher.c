#include "campaign/launcher.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/environment.h"
#include "base/memory.h"
#include "campaign/strategy.h"
#include "campaign/worker.h"
#include "cli/stop.h"
#include "sandbox/affinity.h"
#include "store/place.h"
#include "store/totals.h"
#include "triage/bug_list.h"

enum {
    POLL_MS = 100,
    RESTART_MICROS = 500 * 1000, // after a death; Ctrl-C reaches us too by then
    MAX_FALSE_STARTS = 5,        // of one worker in a row, before the campaign fails
};

struct crew {
    struct monitor *monitor;
    const struct log *log;
    const char *output;
    struct worker *workers;
    struct worker_row *rows;
    struct pollfd *sockets;
    unsigned count;
    bool stop_at_crash;

    bool first_is_in;               // the first worker has its folder and its target
    char *manner;                   // as the first to begin said
    struct campaign_stats starting; // the latest figures from a start-up
    uint32_t bugs, counted_crashes; // among all workers, when they last had this many crashes
    bool has_crash, stopping, failed;
    struct error *error;
};

static void stop_all(struct crew *crew)
{
    for (unsigned i = 0; i < crew->count && !crew->stopping; i++)
        worker_stop(&crew->workers[i]);
    crew->stopping = true;
}

static void fail_all(struct crew *crew, const char *message)
{
    if (!crew->failed)
        error_set(crew->error, "%s", message);
    crew->failed = true;
    stop_all(crew);
}

// The others wait for the first, so that a mistake that all would make is made once.
static void start_those_due(struct crew *crew)
{
    uint64_t now = clock_micros();
    if (*stop_flag())
        stop_all(crew);
    for (unsigned i = 0; i < (crew->first_is_in ? crew->count : 1) && !crew->stopping; i++) {
        struct worker *worker = &crew->workers[i];
        struct error why;
        if (!worker->pid && !worker->is_done && now >= worker->start_at_us &&
            !worker_start(worker, &why))
            fail_all(crew, why.message);
    }
}

// All say much the same as they start, so only the first is heard then.
static void pass_on(const struct crew *crew, const struct worker *worker, const char *note)
{
    if (worker->has_begun)
        log_note(crew->log, "%s: %s", worker->row->name, note);
    else if (worker == crew->workers && worker->row->restarts == 0)
        log_note(crew->log, "%s", note);
}

static void heed(struct crew *crew, struct worker *worker, const struct message *message)
{
    crew->first_is_in = true;
    crew->has_crash |= message->result.has_crash;
    switch (message->kind) {
    case MESSAGE_NOTE:
        pass_on(crew, worker, message->text.message);
        break;
    case MESSAGE_BEGUN:
        if (!crew->manner)
            crew->manner = format_string("%u workers, %s", crew->count, message->text.message);
        break;
    case MESSAGE_FIGURES:
        if (!worker->has_begun)
            crew->starting = message->result.stats;
        break;
    case MESSAGE_DONE:
        worker->is_done = true;
        if (crew->has_crash && crew->stop_at_crash)
            stop_all(crew);
        break;
    case MESSAGE_STOPPED:
        break;
    case MESSAGE_FAILED:
        fail_all(crew, message->text.message);
        break;
    }
}

static void mourn(struct crew *crew, struct worker *worker, int status)
{
    if (worker->is_done || crew->stopping || *stop_flag())
        return;
    const char *name = worker->row->name;
    const char *cause = WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
                        : status            ? "failed"
                                            : "told to stop";
    if (!worker->has_begun && ++worker->false_starts == MAX_FALSE_STARTS) {
        struct error why;
        error_set(&why,
                  "the worker %s ended %d times while it was starting (%s); if memory is "
                  "short, lower -j",
                  name, MAX_FALSE_STARTS, cause);
        fail_all(crew, why.message);
        return;
    }
    log_note(crew->log, "the worker %s has ended (%s), and is started again", name, cause);
    worker->row->restarts++;
    worker->start_at_us = clock_micros() + RESTART_MICROS;
}

static void listen_to_all(struct crew *crew)
{
    for (unsigned i = 0; i < crew->count; i++)
        crew->sockets[i] = (struct pollfd){.fd = crew->workers[i].socket, .events = POLLIN};
    poll(crew->sockets, crew->count, POLL_MS);
    for (unsigned i = 0; i < crew->count; i++) {
        struct message message;
        int status;
        if (!crew->sockets[i].revents)
            continue;
        if (worker_listen(&crew->workers[i], &message, &status))
            heed(crew, &crew->workers[i], &message);
        else
            mourn(crew, &crew->workers[i], status);
    }
}

// Workers find the same bugs, so their counts cannot be added.
static uint32_t count_bugs(const struct crew *crew)
{
    struct causes causes = {0};
    for (unsigned i = 0; i < crew->count; i++)
        ledger_read(&causes, crew->workers[i].path);
    uint32_t count = causes.bug_count;
    causes_close(&causes);
    return count;
}

static struct campaign_stats sum_up(struct crew *crew)
{
    struct campaign_stats total = {0};
    for (unsigned i = 0; i < crew->count; i++)
        totals_add(&total, &crew->rows[i].stats);
    if (total.crashes != crew->counted_crashes)
        crew->bugs = count_bugs(crew);
    crew->counted_crashes = total.crashes;
    total.bugs = crew->bugs;
    return total;
}

// The totals would leap as each resumed worker came in, so they wait for the last.
static void show(struct crew *crew)
{
    struct audience *audience = &crew->monitor->audience;
    bool all_in = true;
    for (unsigned i = 0; i < crew->count; i++)
        all_in &= crew->rows[i].stats.corpus_count > 0 || crew->workers[i].is_done;
    if (crew->manner && !crew->monitor->path && (all_in || crew->stopping))
        audience->begin(audience, crew->manner, crew->output);
    struct campaign_stats stats = crew->monitor->path ? sum_up(crew) : crew->starting;
    audience->update(audience, &stats);
}

static bool has_work(const struct crew *crew)
{
    for (unsigned i = 0; i < crew->count; i++)
        if (crew->workers[i].pid || !(crew->workers[i].is_done || crew->stopping))
            return true;
    return false;
}

static unsigned count_workers(const struct options *options, const struct log *log)
{
    unsigned cores = affinity_count_cores(!environment_flag("AFL_NO_AFFINITY"));
    unsigned count = options->jobs.value ? (unsigned)options->jobs.value : MAX(cores, 1);
    if (count > cores)
        log_note(log, "workers: %u, free cores: %u; sharing a core makes them slower", count,
                 cores);
    else
        log_note(log, "workers: %u, free cores: %u", count, cores);
    return count;
}

static struct session_result lead(struct crew *crew, const struct options *options)
{
    for (unsigned i = 0; i < crew->count; i++)
        worker_open(&crew->workers[i], options, i, crew->count, &crew->rows[i]);
    crew->monitor->workers = crew->rows;
    crew->monitor->worker_count = crew->count;

    while (has_work(crew)) {
        start_those_due(crew);
        listen_to_all(crew);
        show(crew);
    }

    struct session_result result = {sum_up(crew), crew->has_crash};
    crew->monitor->workers = NULL;
    for (unsigned i = 0; i < crew->count; i++)
        worker_close(&crew->workers[i]);
    return result;
}

bool crew_run(const struct options *options, struct monitor *monitor, struct session_result *result,
              struct error *error)
{
    const struct log *log = &monitor->audience.log;
    char *chosen = options->output ? NULL : place_default_output(options->target, log);
    struct options placed = *options;
    placed.output = chosen ? chosen : options->output;

    unsigned count = count_workers(options, log);
    struct crew crew = {
        .monitor = monitor,
        .log = log,
        .output = placed.output,
        .workers = allocate(count, sizeof *crew.workers),
        .rows = allocate(count, sizeof *crew.rows),
        .sockets = allocate(count, sizeof *crew.sockets),
        .count = count,
        .stop_at_crash = strategy_choose(options).stop_at_crash,
        .error = error,
    };
    *result = lead(&crew, &placed);

    free(crew.manner);
    free(crew.sockets);
    free(crew.rows);
    free(crew.workers);
    free(chosen);
    return !crew.failed;
}
