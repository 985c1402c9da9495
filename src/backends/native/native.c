#include "backends/native/native.h"

#include <stdlib.h>
#include <unistd.h>

#include "backends/native/inspection.h"
#include "backends/native/native_process.h"
#include "base/clock.h"
#include "base/memory.h"
#include "exec/runs.h"

// Milliseconds. How long a request to stop can go unseen, if it comes just before a wait.
enum {
    WAIT_SLICE_MS = 50
};

struct native {
    struct executor executor; // first, so that a pointer to it is one to the whole
    const struct executor_setup *setup;
    struct native_process target;
};

// Leaves `run` lost if we are told to stop.
static void await_outcome(const struct request *request, struct native_process *target,
                          struct run *run)
{
    const struct process *process = &target->process;
    uint64_t started = clock_micros();
    while (!request_is_stopped(request)) {
        int64_t left_ms = WAIT_SLICE_MS;
        if (request->timeout_ms)
            left_ms = (int64_t)request->timeout_ms + request->wait_ms -
                      (int64_t)(clock_micros() - started) / 1000;
        int slice_ms = left_ms < 0 ? 0 : left_ms < WAIT_SLICE_MS ? (int)left_ms : WAIT_SLICE_MS;

        int status;
        if (native_process_wait(target, slice_ms, &status)) {
            *run =
                process_flood(process) ? run_of_flood(process, NULL) : run_of_status(status, false);
            return;
        }
        if (left_ms <= 0) {
            run->outcome = OUTCOME_HANG;
            return;
        }
    }
}

static bool run_untouched(struct native *self, struct input input, struct run *run,
                          struct error *error)
{
    const struct executor_setup *setup = self->setup;
    const struct request *request = &self->executor.request;
    bool is_shown = request->shows_output;
    const struct process_options options = {
        .path = setup->program->executable,
        .scratch = setup->scratch,
        .stdio = {-1, is_shown ? STDOUT_FILENO : -1, is_shown ? STDERR_FILENO : -1},
        .shared_fd = -1,
    };
    if (!native_process_start(&self->target, setup, input, request, options, error))
        return false;
    await_outcome(request, &self->target, run);
    struct input dialogue = native_process_stop(&self->target);
    if (request->keeps_dialogue)
        run->dialogue = dialogue;
    return scratch_sweep(setup->scratch, error);
}

// A server reaps the child that it has forked for a connection, so only the crash handler can tell
// how that ended.
static bool check_children(const struct native *self, struct input input, struct run *run,
                           struct error *error)
{
    struct inspection inspection;
    struct inspection_plan plan = {.request = self->executor.request};
    bool ok = inspection_open_once(&inspection, self->setup, input, plan, error);
    if (ok && inspection.run.exits_anyway) {
        run_blame_exit(run, CRASH_SIGNAL);
        run->code = inspection.run.code;
    }
    inspection_close(&inspection);
    return ok;
}

static bool native_run(struct executor *executor, const struct input *inputs, size_t count,
                       struct run *runs, struct error *error)
{
    struct native *self = (struct native *)executor;
    for (size_t i = 0; i < count; i++) {
        runs[i] = (struct run){.outcome = OUTCOME_LOST, .read_input = true};
        if (request_is_stopped(&executor->request))
            continue;
        if (!run_untouched(self, inputs[i], &runs[i], error))
            return false;
        if (takes_sessions(self->setup) && runs[i].outcome == OUTCOME_EXIT &&
            !check_children(self, inputs[i], &runs[i], error))
            return false;
    }
    return true;
}

static void native_close(struct executor *self)
{
    native_process_close(&((struct native *)self)->target);
    free(self);
}

struct executor *native_open(const struct executor_setup *setup)
{
    struct native native = {{.run = native_run, .close = native_close}, .setup = setup};
    return duplicate(&native, sizeof native);
}
