// Steps a socket driver by what /proc shows of a target that runs untranslated. For any input but a
// session, these do nothing.
#pragma once

#include "exec/socket_driver.h"
#include "sandbox/process.h"

// A zeroed struct is ready to start.
struct session_player {
    struct socket_driver *driver; // during a run
    uint64_t stepped_us;
    uint64_t patient_until_us; // with a target that sleeps before it has read a message
    uint64_t sleep_left_us;    // that it may spend otherwise
    uint8_t *dialogue;         // of the last run
};

static inline bool takes_sessions(const struct executor_setup *setup)
{
    return setup->endpoint.role != ENDPOINT_NONE;
}

// Call it before the target starts or goes on.
bool session_player_start(struct session_player *player, const struct executor_setup *setup,
                          struct input session, const struct request *request, struct error *error);
// Never blocks. True once the session is over, and the caller is to end the target.
bool session_player_step(struct session_player *player, const struct process *process);
// Gives the dialogue, which is valid until the next run is finished.
struct input session_player_finish(struct session_player *player);

void session_player_close(struct session_player *player);
