#include "campaign/worker.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "campaign/strategy.h"
#include "fuzz/host.h"
#include "store/place.h"

enum {
    RATE_SAMPLE_MS = 2000, // steadies a worker's rate on the screen
    SUFFIX_ROOM = 6,       // characters in a name, for `-` and the worker's number
};

// The first is the instance that a run without -j would be; the others are its secondaries.
static void choose_instance(struct worker *worker, unsigned index)
{
    struct options *options = &worker->options;
    struct instance_name first = options->instance;
    const char *name = *first.text ? first.text : DEFAULT_INSTANCE;
    worker->first_queue = format_string("%s/%s/queue", options->output, name);
    if (index > 0) {
        options->foreign = (struct word_list){0};
        options->instance.is_main = false;
        snprintf(options->instance.text, sizeof first.text, "%.*s-%hu",
                 MAX_INSTANCE_NAME - SUFFIX_ROOM, name, (unsigned short)(index + 1));
        name = options->instance.text;
    }
    worker->row->name = format_string("%s", name);
    worker->path = format_string("%s/%s", options->output, name);

    // A campaign may be resumed with more workers than it had.
    if (index > 0 && options->must_resume && place_occupant(worker->path) == OCCUPANT_NONE) {
        options->must_resume = false;
        options->input = worker->first_queue;
    }
}

void worker_open(struct worker *worker, const struct options *options, unsigned index,
                 unsigned count, struct worker_row *row)
{
    *worker = (struct worker){.options = *options, .row = row, .socket = -1};
    choose_instance(worker, index);
    worker->strategy = strategy_for_worker(options, index);
    uint64_t execs = worker->strategy.max_execs;
    worker->strategy.max_execs = execs / count + (execs % count > 0);
    row->strategy = worker->strategy.host->name;
}

void worker_close(struct worker *worker)
{
    free(worker->row->name);
    free(worker->first_queue);
    free(worker->path);
}

static _Noreturn void work(struct worker *worker, pid_t launcher, int socket)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != launcher)
        _Exit(EXIT_FAILURE);
    worker_pipe_run(&worker->options, worker->strategy, socket);
}

// A limit of 0 is none, so one that is used up stays at 1.
static uint64_t what_is_left(uint64_t limit, uint64_t used)
{
    return limit ? limit - MIN(used, limit - 1) : 0;
}

static void deduct_last_life(struct worker *worker)
{
    struct fuzzer_options *limits = &worker->strategy;
    if (worker->execs_at_begin)
        limits->max_execs =
            what_is_left(limits->max_execs, worker->row->stats.execs - worker->execs_at_begin);
    if (worker->started_us)
        limits->max_seconds =
            what_is_left(limits->max_seconds, (clock_micros() - worker->started_us) / 1000000);
    worker->options.seconds.value = limits->max_seconds;
}

bool worker_start(struct worker *worker, struct error *error)
{
    deduct_last_life(worker);
    if (worker->has_begun && worker->options.input) { // its seeds are in its queue by now
        worker->options.input = NULL;
        worker->options.must_resume = true;
    }
    worker->started_us = clock_micros();

    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return fail(error, "cannot start a worker: %s; lower -j", strerror(errno));
    pid_t launcher = getpid(), pid = fork();
    if (pid == 0) {
        close(ends[0]);
        work(worker, launcher, ends[1]);
    }
    if (pid < 0)
        error_set(error, "cannot start a worker: %s; lower -j", strerror(errno));
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return false;
    }
    worker->pid = pid;
    worker->socket = ends[0];
    worker->has_begun = false;
    worker->execs_at_begin = 0;
    return true;
}

void worker_stop(const struct worker *worker)
{
    if (worker->pid > 0) {
        kill(worker->pid, SIGTERM);
        kill(worker->pid, SIGCONT);
    }
}

static void keep_figures(struct worker *worker, const struct fuzzer_stats *stats)
{
    struct worker_row *row = worker->row;
    struct moment now = {stats->elapsed_ms, stats->execs, stats->edges_found};
    row->stats = *stats;
    if (!worker->execs_at_begin) {
        worker->execs_at_begin = stats->execs;
        worker->sampled = now;
    }
    if (now.ms >= worker->sampled.ms + RATE_SAMPLE_MS) {
        row->rate = (uint64_t)rate_between(worker->sampled, now);
        worker->sampled = now;
    }
}

static int reap(struct worker *worker)
{
    int status = 0;
    close(worker->socket);
    while (waitpid(worker->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    worker->pid = 0;
    worker->socket = -1;
    worker->row->running = false;
    worker->row->rate = 0;
    return status;
}

bool worker_listen(struct worker *worker, struct message *message, int *status)
{
    ssize_t size;
    while ((size = recv(worker->socket, message, sizeof *message, 0)) < 0 && errno == EINTR)
        continue;
    if (size != sizeof *message) {
        *status = reap(worker);
        return false;
    }
    if (message->kind == MESSAGE_BEGUN) {
        worker->has_begun = worker->row->running = true;
        worker->false_starts = 0;
    }
    // Figures from the start-up lack part of the corpus.
    if (worker->has_begun && message->result.stats.corpus_count > 0)
        keep_figures(worker, &message->result.stats);
    return true;
}
