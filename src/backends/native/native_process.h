// The target in one native run, and the session that is played against it, if its input is one.
#pragma once

#include "exec/session_player.h"

// A zeroed struct is ready to start.
struct native_process {
    struct process process;
    struct session_player player;
};

bool native_process_start(struct native_process *self, const struct executor_setup *setup,
                          struct input input, const struct request *request,
                          struct process_options options, struct error *error);

// As process_wait, but may return sooner. The end of a session counts as an exit with 0.
bool native_process_wait(struct native_process *self, int timeout_ms, int *status);

// Kills what is left. Gives the dialogue, which is valid until the next run is stopped.
struct input native_process_stop(struct native_process *self);

void native_process_close(struct native_process *self);
