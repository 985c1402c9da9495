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
#include "fuzz/hosts/hosts.h"
#include "store/place.h"

enum {
    RATE_SAMPLE_MS = 2000, // steadies a worker's rate on the screen
    SUFFIX_ROOM = 6,       // characters in a name, for `-` and the worker's number
};

// The first is the instance that a run without -j would be; the others are its secondaries.
static void choose_instance(struct worker *worker, unsigned index)
{
    struct campaign_config *config = &worker->config;
    struct instance_name first = config->instance;
    const char *name = *first.text ? first.text : DEFAULT_INSTANCE;
    worker->first_queue = format_string("%s/%s/queue", config->output, name);
    if (index > 0) {
        config->foreign = NULL;
        config->instance.is_main = false;
        snprintf(config->instance.text, sizeof first.text, "%.*s-%hu",
                 MAX_INSTANCE_NAME - SUFFIX_ROOM, name, (unsigned short)(index + 1));
        name = config->instance.text;
    }
    worker->row->name = format_string("%s", name);
    worker->path = format_string("%s/%s", config->output, name);

    // A campaign may be resumed with more workers than it had.
    if (index > 0 && config->must_resume && place_occupant(worker->path) == OCCUPANT_NONE) {
        config->must_resume = false;
        config->seeds = worker->first_queue;
    }
}

// The workers take these in turn. The default is the strongest alone, so every other one has it.
static const struct recipe *const rotation[] = {&auto_host,    &auto_host,    &mopt_host,
                                                &auto_host,    &aflfast_host, &auto_host,
                                                &greyone_host, &auto_host,    &fuzzfactory_host};

struct fuzzer_options worker_strategy(const struct campaign_config *config, unsigned index)
{
    struct fuzzer_options chosen = config->fuzzer;
    if (index == 0)
        return chosen;
    chosen.random_seed += index;

    struct fuzzer_options varied = chosen;
    struct error ignored;
    varied.host = rotation[index % COUNT_OF(rotation)];
    if (!config->keeps_host && chosen.host == rotation[0] &&
        fuzzer_check_options(&varied, &ignored))
        chosen = varied;

    // Workers share their entries, so these stages would make the first one's mutants again.
    if (chosen.deterministic == DETERMINISTIC_BUDGETED)
        chosen.deterministic = DETERMINISTIC_OFF;
    return chosen;
}

void worker_open(struct worker *worker, const struct campaign_config *config, unsigned index,
                 unsigned count, struct worker_row *row)
{
    *worker = (struct worker){.config = *config, .row = row, .socket = -1};
    choose_instance(worker, index);
    worker->config.fuzzer = worker_strategy(config, index);
    worker->config.is_follower = index > 0;
    uint64_t execs = worker->config.fuzzer.max_execs;
    worker->config.fuzzer.max_execs = execs / count + (execs % count > 0);
    row->strategy = worker->config.fuzzer.host->name;
}

void worker_close(struct worker *worker)
{
    free(worker->row->name);
    free(worker->first_queue);
    free(worker->path);
    free(worker->label);
}

static _Noreturn void work(struct worker *worker, pid_t launcher, int socket)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != launcher)
        _Exit(EXIT_FAILURE);
    worker_pipe_run(&worker->config, socket);
}

// A limit of 0 is none, so one that is used up stays at 1.
static uint64_t what_is_left(uint64_t limit, uint64_t used)
{
    return limit ? limit - MIN(used, limit - 1) : 0;
}

static void deduct_last_life(struct worker *worker)
{
    struct fuzzer_options *limits = &worker->config.fuzzer;
    if (worker->execs_at_begin)
        limits->max_execs =
            what_is_left(limits->max_execs, worker->row->stats.execs - worker->execs_at_begin);
    if (worker->started_us)
        limits->max_seconds =
            what_is_left(limits->max_seconds, (clock_micros() - worker->started_us) / 1000000);
}

bool worker_start(struct worker *worker, struct error *error)
{
    deduct_last_life(worker);
    if (worker->has_begun && worker->config.seeds) { // its seeds are in its queue by now
        worker->config.seeds = NULL;
        worker->config.must_resume = true;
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
    if (message->kind == MESSAGE_LABEL) {
        free(worker->label);
        worker->label = format_string("%s", message->text.message);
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
