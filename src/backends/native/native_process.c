#include "backends/native/native_process.h"

#include <sys/param.h>

#include "exec/input/mode.h"

enum {
    SESSION_STEP_MS = 1
};

bool native_process_start(struct native_process *self, const struct executor_setup *setup,
                          struct input input, const struct request *request,
                          struct process_options options, struct error *error)
{
    options.wait_ms = request->wait_ms;
    options.keeps_orphans = takes_sessions(setup);
    options.memory_limit_mb = setup->config->memory_limit_mb;
    if (session_player_start(&self->player, setup, input, request, error) &&
        input_mode_start(setup, input, options, &self->process, error))
        return true;
    session_player_close(&self->player);
    return false;
}

bool native_process_wait(struct native_process *self, int timeout_ms, int *status)
{
    if (!self->player.driver)
        return process_wait(&self->process, timeout_ms, status);
    bool is_over = session_player_step(&self->player, &self->process);
    *status = 0;
    return process_wait(&self->process, is_over ? 0 : MIN(timeout_ms, SESSION_STEP_MS), status) ||
           is_over;
}

struct input native_process_stop(struct native_process *self)
{
    process_close(&self->process);
    return session_player_finish(&self->player);
}

void native_process_close(struct native_process *self)
{
    process_close(&self->process);
    session_player_close(&self->player);
}
