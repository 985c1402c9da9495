#include "exec/session_player.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "sandbox/process_rest.h"

enum {
    UNTIMED_PATIENCE_MS = 10000 // for a run without a time-out
};

bool session_player_start(struct session_player *player, const struct executor_setup *setup,
                          struct input session, const struct request *request, struct error *error)
{
    if (!takes_sessions(setup))
        return true;
    player->driver = socket_driver_open(setup, session, error);
    if (!player->driver)
        return false;
    // Short of the time-out, so that a target that only waits is not taken for one that hangs.
    uint32_t patience_ms = request->wait_ms + (request->timeout_ms ? request->timeout_ms / 4 * 3
                                                                   : UNTIMED_PATIENCE_MS);
    socket_driver_set_patience(player->driver, patience_ms);
    player->stepped_us = clock_micros();
    player->patient_until_us = player->stepped_us + patience_ms * 1000ULL;
    player->sleep_left_us = request->wait_ms * 1000ULL;
    return true;
}

// The sleeper may be the thread that serves us, or one that sleeps in a loop beside it.
static bool awaits_sleeper(struct session_player *player, uint64_t now_us)
{
    if (now_us < player->patient_until_us && socket_driver_has_unread(player->driver))
        return true;
    player->sleep_left_us -= MIN(player->sleep_left_us, now_us - player->stepped_us);
    return player->sleep_left_us > 0;
}

bool session_player_step(struct session_player *player, const struct process *process)
{
    if (!player->driver)
        return false;
    enum activity activity = process_activity(process->supervisor);
    uint64_t now_us = clock_micros();
    bool is_at_rest = activity == ACTIVITY_WAITING ||
                      (activity == ACTIVITY_SLEEPING && !awaits_sleeper(player, now_us));
    player->stepped_us = now_us;
    return socket_driver_step(player->driver, is_at_rest);
}

struct input session_player_finish(struct session_player *player)
{
    if (!player->driver)
        return (struct input){0};
    socket_driver_step(player->driver, false); // takes the last replies
    struct input dialogue = socket_driver_dialogue(player->driver);
    uint8_t *copy = dialogue.size ? duplicate(dialogue.data, dialogue.size) : NULL;
    session_player_close(player);
    player->dialogue = copy;
    return (struct input){copy, dialogue.size};
}

void session_player_close(struct session_player *player)
{
    socket_driver_close(player->driver);
    free(player->dialogue);
    *player = (struct session_player){0};
}
