#include "campaign/launcher.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/draft.h"
#include "base/environment.h"
#include "base/memory.h"
#include "base/stop.h"
#include "campaign/worker.h"
#include "sandbox/affinity.h"
#include "store/place.h"
#include "store/totals.h"
#include "triage/bug_list.h"

enum {
    POLL_MS = 100,
    RESTART_MICROS = 500 * 1000, // after a death; Ctrl-C reaches us too by then
    MAX_FALSE_STARTS = 5,        // of one worker in a row, before the campaign fails
};

struct launcher {
    struct display *display;
    const struct log *log;
    const char *output;
    struct worker *workers;
    struct worker_row *rows;
    struct pollfd *sockets;
    unsigned count;
    bool stop_at_crash;

    bool first_is_in; // the first worker has its folder and its target
    bool any_has_begun;
    struct fuzzer_stats starting;   // the latest figures from a start-up
    uint32_t bugs, counted_crashes; // among all workers, when they last had this many crashes
    bool has_begun, has_crash, stopping, failed;
    struct error *error;
};

static void stop_all(struct launcher *launcher)
{
    for (unsigned i = 0; i < launcher->count && !launcher->stopping; i++)
        worker_stop(&launcher->workers[i]);
    launcher->stopping = true;
}

static void fail_all(struct launcher *launcher, const char *message)
{
    if (!launcher->failed)
        error_set(launcher->error, "%s", message);
    launcher->failed = true;
    stop_all(launcher);
}

// The others wait for the first, so that a mistake that all would make is made once.
static void start_those_due(struct launcher *launcher)
{
    uint64_t now = clock_micros();
    if (*stop_flag())
        stop_all(launcher);
    for (unsigned i = 0; i < (launcher->first_is_in ? launcher->count : 1) && !launcher->stopping;
         i++) {
        struct worker *worker = &launcher->workers[i];
        struct error why;
        if (!worker->pid && !worker->is_done && now >= worker->start_at_us &&
            !worker_start(worker, &why))
            fail_all(launcher, why.message);
    }
}

// All say much the same as they start, so only the first is heard then.
static void pass_on(const struct launcher *launcher, const struct worker *worker, const char *note)
{
    if (worker->has_begun)
        log_note(launcher->log, "%s: %s", worker->row->name, note);
    else if (worker == launcher->workers && worker->row->restarts == 0)
        log_note(launcher->log, "%s", note);
}

// Each worker makes its own choice of back end, so the labels may differ.
static void show_labels(const struct launcher *launcher)
{
    struct draft text;
    fprintf(draft_open(&text), "%u workers", launcher->count);
    const char *separator = ", ";
    for (unsigned i = 0; i < launcher->count; i++) {
        const char *label = launcher->workers[i].label;
        fflush(text.out);
        if (label && !strstr(text.text, label)) {
            fprintf(text.out, "%s%s", separator, label);
            separator = " or ";
        }
    }
    launcher->display->label(launcher->display, draft_finish(&text));
    free(text.text);
}

static void take_message(struct launcher *launcher, struct worker *worker,
                         const struct message *message)
{
    launcher->first_is_in = true;
    launcher->has_crash |= message->result.has_crash;
    switch (message->kind) {
    case MESSAGE_NOTE:
        pass_on(launcher, worker, message->text.message);
        break;
    case MESSAGE_LABEL:
        show_labels(launcher);
        break;
    case MESSAGE_BEGUN:
        launcher->any_has_begun = true;
        break;
    case MESSAGE_FIGURES:
        if (!worker->has_begun)
            launcher->starting = message->result.stats;
        break;
    case MESSAGE_DONE:
        worker->is_done = true;
        if (launcher->has_crash && launcher->stop_at_crash)
            stop_all(launcher);
        break;
    case MESSAGE_STOPPED:
        break;
    case MESSAGE_FAILED:
        fail_all(launcher, message->text.message);
        break;
    }
}

static void note_death(struct launcher *launcher, struct worker *worker, int status)
{
    if (worker->is_done || launcher->stopping || *stop_flag())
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
        fail_all(launcher, why.message);
        return;
    }
    log_note(launcher->log, "the worker %s has ended (%s), and is started again", name, cause);
    worker->row->restarts++;
    worker->start_at_us = clock_micros() + RESTART_MICROS;
}

static void listen_to_all(struct launcher *launcher)
{
    for (unsigned i = 0; i < launcher->count; i++)
        launcher->sockets[i] = (struct pollfd){.fd = launcher->workers[i].socket, .events = POLLIN};
    poll(launcher->sockets, launcher->count, POLL_MS);
    for (unsigned i = 0; i < launcher->count; i++) {
        struct message message;
        int status;
        if (!launcher->sockets[i].revents)
            continue;
        if (worker_listen(&launcher->workers[i], &message, &status))
            take_message(launcher, &launcher->workers[i], &message);
        else
            note_death(launcher, &launcher->workers[i], status);
    }
}

// Workers find the same bugs, so their counts cannot be added.
static uint32_t count_bugs(const struct launcher *launcher)
{
    struct causes causes = {0};
    for (unsigned i = 0; i < launcher->count; i++)
        bug_list_read(&causes, launcher->workers[i].path);
    uint32_t count = causes.bug_count;
    causes_close(&causes);
    return count;
}

static struct fuzzer_stats sum_up(struct launcher *launcher)
{
    struct fuzzer_stats total = {0};
    for (unsigned i = 0; i < launcher->count; i++)
        totals_add(&total, &launcher->rows[i].stats);
    if (total.crashes != launcher->counted_crashes)
        launcher->bugs = count_bugs(launcher);
    launcher->counted_crashes = total.crashes;
    total.bugs = launcher->bugs;
    return total;
}

// The totals would leap as each resumed worker came in, so they wait for the last.
static void show(struct launcher *launcher)
{
    struct display *display = launcher->display;
    bool all_in = true;
    for (unsigned i = 0; i < launcher->count; i++)
        all_in &= launcher->rows[i].stats.corpus_count > 0 || launcher->workers[i].is_done;
    if (launcher->any_has_begun && !launcher->has_begun && (all_in || launcher->stopping)) {
        display->begin(display, launcher->output);
        launcher->has_begun = true;
    }
    struct fuzzer_stats stats = launcher->has_begun ? sum_up(launcher) : launcher->starting;
    display->update(display, &stats);
}

static bool has_work(const struct launcher *launcher)
{
    for (unsigned i = 0; i < launcher->count; i++)
        if (launcher->workers[i].pid || !(launcher->workers[i].is_done || launcher->stopping))
            return true;
    return false;
}

static unsigned count_workers(unsigned jobs, const struct log *log)
{
    unsigned cores = affinity_count_cores(!environment_flag("AFL_NO_AFFINITY"));
    unsigned count = jobs ? jobs : MAX(cores, 1);
    if (count > cores)
        log_note(log, "workers: %u, free cores: %u; sharing a core makes them slower", count,
                 cores);
    else
        log_note(log, "workers: %u, free cores: %u", count, cores);
    return count;
}

static struct campaign_result lead(struct launcher *launcher, const struct campaign_config *config)
{
    for (unsigned i = 0; i < launcher->count; i++)
        worker_open(&launcher->workers[i], config, i, launcher->count, &launcher->rows[i]);
    launcher->display->workers = launcher->rows;
    launcher->display->worker_count = launcher->count;

    while (has_work(launcher)) {
        start_those_due(launcher);
        listen_to_all(launcher);
        show(launcher);
    }

    struct campaign_result result = {sum_up(launcher), launcher->has_crash};
    launcher->display->workers = NULL;
    for (unsigned i = 0; i < launcher->count; i++)
        worker_close(&launcher->workers[i]);
    return result;
}

bool launcher_run(const struct campaign_config *config, unsigned jobs, struct display *display,
                  struct campaign_result *result, struct error *error)
{
    const struct log *log = &display->log;
    char *chosen = config->output
                       ? NULL
                       : place_default_output(config->target.command, config->target.function, log);
    struct campaign_config placed = *config;
    placed.output = chosen ? chosen : config->output;

    unsigned count = count_workers(jobs, log);
    struct launcher launcher = {
        .display = display,
        .log = log,
        .output = placed.output,
        .workers = allocate(count, sizeof *launcher.workers),
        .rows = allocate(count, sizeof *launcher.rows),
        .sockets = allocate(count, sizeof *launcher.sockets),
        .count = count,
        .stop_at_crash = config->fuzzer.stop_at_crash,
        .error = error,
    };
    *result = lead(&launcher, &placed);

    free(launcher.sockets);
    free(launcher.rows);
    free(launcher.workers);
    free(chosen);
    return !launcher.failed;
}
