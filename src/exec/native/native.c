#include "exec/native/native.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "exec/runs.h"
#include "sandbox/process.h"

// Milliseconds. How long a request to stop can go unseen, if it comes just before a wait.
enum {
    WAIT_SLICE_MS = 50
};

struct native {
    struct executor executor; // first, so that a pointer to it is one to the whole
    char *path;
    struct scratch *scratch;
    uint64_t memory_limit_mb;
};

static bool start(const struct native *native, struct process *process, struct error *error)
{
    const struct scratch *scratch = native->scratch;
    int input = scratch->uses_stdin ? open(scratch->input_path, O_RDONLY | O_CLOEXEC) : -1;
    if (scratch->uses_stdin && input < 0)
        return fail(error, "cannot open %s: %s; see that nothing else removes it",
                    scratch->input_path, strerror(errno));

    struct process_options options = {
        .path = native->path,
        .scratch = scratch,
        .stdio = {input, -1, -1},
        .shared_fd = -1,
        .memory_limit_mb = native->memory_limit_mb,
    };
    bool ok = process_open(process, &options, error);
    if (input >= 0)
        close(input);
    return ok;
}

// Leaves `run` lost if we are told to stop.
static void await_outcome(const struct executor *executor, struct process *process, struct run *run)
{
    uint64_t started = clock_micros();
    while (!executor_must_stop(executor)) {
        int64_t left_ms = WAIT_SLICE_MS;
        if (executor->timeout_ms)
            left_ms = executor->timeout_ms - (int64_t)(clock_micros() - started) / 1000;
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
    struct native *native = (struct native *)self;
    for (size_t i = 0; i < count; i++) {
        runs[i] = (struct run){.outcome = OUTCOME_LOST, .read_input = true};
        if (executor_must_stop(self))
            continue;

        struct process process;
        if (!scratch_put_input(native->scratch, inputs[i], error) ||
            !start(native, &process, error))
            return false;
        await_outcome(self, &process, &runs[i]);
        process_close(&process);
        if (!scratch_sweep(native->scratch, error))
            return false;
    }
    return true;
}

// Every input has a new process anyway.
static void native_refresh(struct executor *self)
{
    (void)self;
}

static void native_close(struct executor *self)
{
    struct native *native = (struct native *)self;
    free(native->path);
    free(native);
}

struct executor *native_open(const char *path, struct scratch *scratch, uint64_t memory_limit_mb)
{
    struct native *native = allocate(1, sizeof *native);
    *native = (struct native){
        .executor = {.run = native_run, .refresh = native_refresh, .close = native_close},
        .path = format_string("%s", path),
        .scratch = scratch,
        .memory_limit_mb = memory_limit_mb,
    };
    return &native->executor;
}
