#include "custom/harness_mutator.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/environment.h"
#include "base/memory.h"
#include "base/variables.h"
#include "model/startup.h"

_Static_assert((int)MUTATOR_FD == (int)PROCESS_SHARED_FD, "where the driver finds its socket");

enum {
    CROSS_OVER_ONE_IN = 4, // mutants, where the harness has both functions
    POLL_MS = 100,
    EXIT_WAIT_MS = 1000, // for the status of a process that has closed its socket
};

// One call of a function of the harness's.
struct call {
    struct harness_mutator *mutator;
    const char *name;
    uint32_t timeout_ms;
    uint64_t began_us;
};

bool harness_has_mutator(const struct executor_setup *setup)
{
    const struct plan *plan = setup && setup->harness ? &setup->harness->signature->plan : NULL;
    return plan && (plan->mutator.address || plan->cross_over.address);
}

static void stop(struct harness_mutator *mutator)
{
    if (mutator->process.supervisor)
        close(mutator->socket);
    process_close(&mutator->process);
}

static bool is_late(const struct call *call)
{
    return clock_micros() - call->began_us > call->timeout_ms * 1000ULL;
}

static bool is_stopped(const struct call *call)
{
    const volatile sig_atomic_t *flag = call->mutator->setup->config->stop;
    return flag && *flag;
}

// `direction` is POLLIN or POLLOUT.
static bool transfer(const struct call *call, short direction, const void *data, size_t size)
{
    int socket = call->mutator->socket;
    for (uint8_t *next = (uint8_t *)data; size > 0;) {
        ssize_t count = direction == POLLIN ? recv(socket, next, size, MSG_DONTWAIT)
                                            : send(socket, next, size, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (count == 0 || (count < 0 && errno != EAGAIN))
            return false;
        if (count < 0 && poll(&(struct pollfd){socket, direction, 0}, 1, POLL_MS) <= 0 &&
            (is_late(call) || is_stopped(call)))
            return false;
        next += MAX(count, 0);
        size -= (size_t)MAX(count, 0);
    }
    return true;
}

static bool give_up(const struct call *call, struct error *why)
{
    struct harness_mutator *mutator = call->mutator;
    int status = 0;
    mutator->has_hung = is_late(call);
    bool has_ended = !mutator->has_hung && !is_stopped(call) &&
                     process_wait(&mutator->process, EXIT_WAIT_MS, &status);
    stop(mutator);
    if (mutator->has_hung)
        return fail(why, "it hung in %s for %u ms", call->name, call->timeout_ms);
    if (is_stopped(call))
        return fail(why, "it was still in %s when the campaign was stopped", call->name);
    if (!has_ended)
        return fail(why, "it closed or wrote to descriptor %d in %s", MUTATOR_FD, call->name);
    if (WIFSIGNALED(status))
        return fail(why, "it crashed in %s (%s)", call->name, strsignal(WTERMSIG(status)));
    return fail(why, "it exited with %d in %s", WEXITSTATUS(status), call->name);
}

// Serves LLVMFuzzerMutate until the result comes. That lasts until the next call.
static bool await_result(const struct call *call, struct input *result)
{
    struct harness_mutator *mutator = call->mutator;
    for (struct mutator_message message; transfer(call, POLLIN, &message, sizeof message);) {
        if (message.size > INPUT_MAX_SIZE)
            return false;
        uint32_t room = MIN(message.max_size, message.size + USUAL_MAX_SIZE);
        RESERVE(mutator->bytes, mutator->capacity, (size_t)MAX(message.size, room) + 1);
        if (!transfer(call, POLLIN, mutator->bytes, message.size))
            return false;
        *result = (struct input){mutator->bytes, message.size};
        if (message.kind == MUTATOR_RESULT)
            return true;
        if (message.kind != MUTATOR_HAVOC || room < MAX(message.size, 1) || is_late(call))
            return false;
        message.size =
            mutator->havoc.mutate(mutator->havoc.context, mutator->bytes, message.size, room);
        if (!transfer(call, POLLOUT, &message, sizeof message) ||
            !transfer(call, POLLOUT, mutator->bytes, message.size))
            return false;
    }
    return false;
}

static bool start(struct harness_mutator *mutator, struct error *why)
{
    const struct executor_setup *setup = mutator->setup;
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0)
        return fail(why, "cannot make a socket: %s", strerror(errno));
    struct variables variables = {0};
    variables_put_all(&variables, setup->scratch->environment);
    variables_set(&variables, MUTATOR_VARIABLE, "1");
    struct scratch scratch = *setup->scratch;
    scratch.environment = variables.items;
    int output = environment_flag("AFL_DEBUG_CHILD") ? STDERR_FILENO : -1;
    const struct process_options options = {
        .path = setup->program->executable,
        .scratch = &scratch,
        .stdio = {-1, output, output},
        .shared_fd = pair[1],
        .memory_limit_mb = setup->config->memory_limit_mb,
    };
    bool ok = process_open(&mutator->process, &options, why);
    variables_close(&variables);
    close(pair[1]);
    if (!ok) {
        close(pair[0]);
        return false;
    }
    mutator->socket = pair[0];
    struct call call = {mutator, "its start", mutator->start_timeout_ms, clock_micros()};
    return await_result(&call, &(struct input){0}) || give_up(&call, why);
}

static bool make_mutant(struct harness_mutator *mutator, struct custom_exchange *exchange,
                        struct error *why)
{
    const struct plan *plan = &mutator->setup->harness->signature->plan;
    bool crosses = !plan->mutator.address ||
                   (plan->cross_over.address && random_one_in(&mutator->random, CROSS_OVER_ONE_IN));
    struct input entry = parcel_get(&exchange->in, 0), other = parcel_get(&exchange->in, 1);
    struct mutator_message request = {crosses ? MUTATOR_CROSS_OVER : MUTATOR_MUTATE, entry.size,
                                      crosses ? other.size : 0, exchange->max_size,
                                      (uint32_t)random_next(&mutator->random)};
    struct call call = {mutator, crosses ? FUZZ_CROSS_OVER_FUNCTION : FUZZ_MUTATOR_FUNCTION,
                        mutator->timeout_ms, clock_micros()};
    struct input result;
    if (!transfer(&call, POLLOUT, &request, sizeof request) ||
        !transfer(&call, POLLOUT, entry.data, entry.size) ||
        !transfer(&call, POLLOUT, other.data, request.other_size) || !await_result(&call, &result))
        return give_up(&call, why);
    result.size = MIN(result.size, exchange->max_size);
    parcel_add(&exchange->out, result);
    return true;
}

bool harness_mutator_fuzz(struct harness_mutator *mutator, struct custom_exchange *exchange,
                          struct error *why)
{
    bool ok = mutator->process.supervisor || start(mutator, why);
    while (ok && exchange->out.count < exchange->wanted && parcel_has_room(&exchange->out))
        ok = make_mutant(mutator, exchange, why);
    return ok;
}

void harness_mutator_close(struct harness_mutator *mutator)
{
    stop(mutator);
    free(mutator->bytes);
}
