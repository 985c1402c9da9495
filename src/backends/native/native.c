#include "backends/native/native.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "exec/input/mode.h"
#include "exec/runs.h"

// Milliseconds. How long a request to stop can go unseen, if it comes just before a wait.
enum {
    WAIT_SLICE_MS = 50
};

struct native {
    struct executor executor; // first, so that a pointer to it is one to the whole
    const struct executor_setup *setup;
};

// Leaves `run` lost if we are told to stop.
static void await_outcome(const struct request *request, struct process *process, struct run *run)
{
    uint64_t started = clock_micros();
    while (!request_is_stopped(request)) {
        int64_t left_ms = WAIT_SLICE_MS;
        if (request->timeout_ms)
            left_ms = (int64_t)request->timeout_ms + request->wait_ms -
                      (int64_t)(clock_micros() - started) / 1000;
        int slice_ms = left_ms < 0 ? 0 : left_ms < WAIT_SLICE_MS ? (int)left_ms : WAIT_SLICE_MS;

        int status;
        if (process_wait(process, slice_ms, &status)) {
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

static bool native_run(struct executor *self, const struct input *inputs, size_t count,
                       struct run *runs, struct error *error)
{
    const struct executor_setup *setup = ((struct native *)self)->setup;
    const struct process_options options = {
        .path = setup->program->executable,
        .scratch = setup->scratch,
        .stdio = {-1, -1, -1},
        .shared_fd = -1,
        .wait_ms = self->request.wait_ms,
        .memory_limit_mb = setup->config->memory_limit_mb,
    };
    for (size_t i = 0; i < count; i++) {
        runs[i] = (struct run){.outcome = OUTCOME_LOST, .read_input = true};
        if (request_is_stopped(&self->request))
            continue;

        struct process process;
        if (!input_mode_start(setup, inputs[i], options, &process, error))
            return false;
        await_outcome(&self->request, &process, &runs[i]);
        process_close(&process);
        if (!scratch_sweep(setup->scratch, error))
            return false;
    }
    return true;
}

static void native_close(struct executor *self)
{
    free(self);
}

struct executor *native_open(const struct executor_setup *setup)
{
    struct native native = {{.run = native_run, .close = native_close}, setup};
    return duplicate(&native, sizeof native);
}
