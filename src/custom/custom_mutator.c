#include "custom/custom_mutator.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/random.h"

enum {
    // Of one hook in a row. Whole batches of similar inputs may crash it, and a crash is cheap.
    MAX_FAILURES = 256,
    HANG_FAILURES = 32, // that a hang counts for
    INIT_PATIENCE = 15, // times the time-out, since a mutator may load a model or a grammar
    POLL_MS = 100,
};

enum reply {
    REPLY_DONE,
    REPLY_DIED,
    REPLY_HUNG,
    REPLY_STOPPED,
};

static uint32_t timeout_ms(const struct custom_mutator *mutator, enum hook hook)
{
    return mutator->config->timeout_ms * (hook == HOOK_INIT ? INIT_PATIENCE : 1);
}

// Each result of a batch renews the time-out.
static enum reply await(const struct custom_mutator *mutator, enum hook hook)
{
    const volatile sig_atomic_t *stop = mutator->config->stop;
    uint64_t since = clock_micros();
    for (uint32_t results = 0;;) {
        char byte;
        int ready = poll(&(struct pollfd){mutator->socket, POLLIN, 0}, 1, POLL_MS);
        if (ready > 0)
            return read(mutator->socket, &byte, 1) == 1 ? REPLY_DONE : REPLY_DIED;
        if (ready == 0 && stop && *stop && hook != HOOK_DEINIT && hook != HOOK_POST_PROCESS)
            return REPLY_STOPPED;
        if (results != mutator->exchange->out.count) {
            results = mutator->exchange->out.count;
            since = clock_micros();
        } else if (clock_micros() - since > timeout_ms(mutator, hook) * 1000ULL) {
            return REPLY_HUNG;
        }
    }
}

static int end_process(struct custom_mutator *mutator)
{
    int status = 0;
    kill(-mutator->process, SIGKILL);
    kill(mutator->process, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(mutator->process, &status, 0));
    close(mutator->socket);
    mutator->process = 0;
    return status;
}

static bool finish(struct custom_mutator *mutator, enum hook hook, struct error *why)
{
    enum reply reply = await(mutator, hook);
    if (reply == REPLY_DONE)
        return true;
    int status = end_process(mutator);
    mutator->has_hung = reply == REPLY_HUNG;
    const char *name = hook_names[hook];
    if (reply == REPLY_STOPPED)
        return fail(why, "it was still in %s when the campaign was stopped", name);
    if (reply == REPLY_HUNG)
        return fail(why, "it hung in %s for %u ms", name, timeout_ms(mutator, hook));
    if (WIFSIGNALED(status))
        return fail(why, "it crashed in %s (%s)", name, strsignal(WTERMSIG(status)));
    return fail(why, "it exited with %d in %s", WEXITSTATUS(status), name);
}

// Each start has another seed, or it would repeat its way to the same crash.
static bool start(struct custom_mutator *mutator, struct error *why)
{
    const struct custom_config *config = mutator->config;
    uint32_t seed = (uint32_t)scramble(scramble(config->random_seed) + ++mutator->starts);
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0)
        return fail(why, "cannot make a socket: %s", strerror(errno));
    mutator->exchange->refusal.message[0] = '\0';
    pid_t process = fork();
    if (process == 0)
        server_run((struct server_config){mutator->library, config->queue.folder, seed},
                   mutator->exchange, pair[1]);
    close(pair[1]);
    if (process < 0) {
        close(pair[0]);
        return fail(why, "cannot fork: %s", strerror(errno));
    }
    mutator->process = process;
    mutator->socket = pair[0];
    if (!finish(mutator, HOOK_INIT, why))
        return fail(why, "%s; AFL_DEBUG_CHILD=1 shows its output", why->message);
    if (!mutator->exchange->refusal.message[0])
        return true;
    end_process(mutator);
    return fail(why, "%s", mutator->exchange->refusal.message);
}

static void note_failure(struct custom_mutator *mutator, enum hook hook, const char *why)
{
    const struct log *log = mutator->config->log;
    if (!mutator->was_reported[hook])
        log_note(log, "custom mutator %s: %s; it is started again whenever it is needed",
                 mutator->library, why);
    mutator->was_reported[hook] = true;
    mutator->failures[hook] += mutator->has_hung ? HANG_FAILURES : 1;
    mutator->is_disabled = mutator->failures[hook] >= MAX_FAILURES;
    if (mutator->is_disabled)
        log_note(log, "custom mutator %s is disabled, since it keeps failing: %s", mutator->library,
                 why);
}

static bool ask(struct custom_mutator *mutator, enum hook hook, struct error *why)
{
    mutator->exchange->hook = hook;
    send(mutator->socket, "", 1, MSG_NOSIGNAL); // if it has died, the wait says so
    return finish(mutator, hook, why);
}

static bool serve(struct custom_mutator *mutator, enum hook hook, struct error *why)
{
    if (!mutator->harness)
        return (mutator->process || start(mutator, why)) && ask(mutator, hook, why);
    bool ok = harness_mutator_fuzz(mutator->harness, mutator->exchange, why);
    mutator->has_hung = mutator->harness->has_hung;
    return ok;
}

bool custom_mutator_call(struct custom_mutator *mutator, enum hook hook, const struct input *inputs,
                         size_t count)
{
    struct custom_exchange *exchange = mutator->exchange;
    exchange->in.count = exchange->out.count = 0;
    if (!mutator->has[hook] || mutator->is_disabled)
        return false;
    for (size_t i = 0; i < count && parcel_has_room(&exchange->in); i++)
        parcel_add(&exchange->in, inputs[i]);

    struct error why;
    bool ok = serve(mutator, hook, &why);
    if (ok || exchange->out.count > 0)
        mutator->failures[hook] = 0;
    if (!ok)
        note_failure(mutator, hook, why.message);
    return ok;
}

void custom_mutator_select(struct custom_mutator *mutator, uint32_t entry, uint32_t parent)
{
    const struct queue_files *queue = &mutator->config->queue;
    if (!queue->folder)
        return;
    mutator->exchange->entry = queue->file_id(queue->context, entry);
    mutator->exchange->parent = queue->file_id(queue->context, parent);
}

bool custom_mutator_trims(const struct custom_mutator *mutator)
{
    const bool *has = mutator->has;
    return has[HOOK_INIT_TRIM] && has[HOOK_TRIM] && has[HOOK_POST_TRIM] && !mutator->is_disabled;
}

static struct custom_mutator *add(struct custom_mutators *mutators, char *name)
{
    struct custom_exchange *exchange = mmap(NULL, sizeof *exchange, PROT_READ | PROT_WRITE,
                                            MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (exchange == MAP_FAILED)
        out_of_memory();
    struct custom_mutator *mutator = &mutators->items[mutators->count++];
    *mutator = (struct custom_mutator){&mutators->config, name, .exchange = exchange};
    return mutator;
}

static void add_harness(struct custom_mutators *mutators)
{
    const struct custom_config *config = &mutators->config;
    struct custom_mutator *mutator = add(mutators, format_string("of the harness"));
    struct harness_mutator harness = {config->target, timeout_ms(mutator, HOOK_FUZZ),
                                      timeout_ms(mutator, HOOK_INIT),
                                      .random = {scramble(config->random_seed)}};
    mutator->harness = duplicate(&harness, sizeof harness);
    mutator->has[HOOK_FUZZ] = true;
    log_note(config->log, "custom mutator: the harness's own");
}

static bool add_library(struct custom_mutators *mutators, const char *name, int length,
                        struct error *error)
{
    if (mutators->count == MAX_CUSTOM_MUTATORS)
        return fail(error, "AFL_CUSTOM_MUTATOR_LIBRARY is too long; name at most %d libraries",
                    MAX_CUSTOM_MUTATORS);
    struct custom_mutator *mutator = add(mutators, format_string("%.*s", length, name));
    struct error why;
    if (!start(mutator, &why))
        return fail(error, "cannot load the custom mutator %s: %s", mutator->library, why.message);
    memcpy(mutator->has, mutator->exchange->has, sizeof mutator->has);
    log_note(mutators->config.log, "custom mutator: %s", mutator->library);
    return true;
}

bool custom_mutators_open(struct custom_mutators *mutators, struct custom_config config,
                          struct error *error)
{
    *mutators = (struct custom_mutators){.config = config};
    for (const char *rest = config.libraries; rest && *rest;) {
        size_t length = strcspn(rest, ";:,");
        if (length && !add_library(mutators, rest, (int)length, error))
            return false;
        rest += length ? length : 1;
    }
    if (harness_has_mutator(config.target))
        add_harness(mutators);
    if (config.are_alone && !custom_mutators_have(mutators, HOOK_FUZZ) &&
        !custom_mutators_have(mutators, HOOK_HAVOC))
        return fail(error, "AFL_CUSTOM_MUTATOR_ONLY is set, but no library has afl_custom_fuzz; "
                           "name one in AFL_CUSTOM_MUTATOR_LIBRARY, or unset it");
    return true;
}

void custom_mutators_close(struct custom_mutators *mutators)
{
    for (size_t i = 0; i < mutators->count; i++) {
        struct custom_mutator *mutator = &mutators->items[i];
        struct error why;
        if (mutator->process && mutator->has[HOOK_DEINIT] && !ask(mutator, HOOK_DEINIT, &why))
            log_note(mutators->config.log, "custom mutator %s: %s", mutator->library, why.message);
        if (mutator->process)
            end_process(mutator);
        if (mutator->harness)
            harness_mutator_close(mutator->harness);
        free(mutator->harness);
        munmap(mutator->exchange, sizeof *mutator->exchange);
        free(mutator->library);
    }
}

bool custom_mutators_have(const struct custom_mutators *mutators, enum hook hook)
{
    for (size_t i = 0; i < mutators->count; i++)
        if (mutators->items[i].has[hook])
            return true;
    return false;
}

bool custom_mutators_check(const struct custom_mutators *mutators, struct error *error)
{
    for (size_t i = 0; i < mutators->count; i++) {
        const struct custom_mutator *mutator = &mutators->items[i];
        if (mutator->is_disabled && (mutators->config.are_alone || mutator->has[HOOK_POST_PROCESS]))
            return fail(error,
                        "the campaign cannot go on without the custom mutator %s; fix it, and give "
                        "the same command again to resume",
                        mutator->library);
    }
    return true;
}
