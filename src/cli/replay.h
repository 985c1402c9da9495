// For the commands that take a campaign's folder: its files, and each way in which it ran a target.
#pragma once

#include "cli/launch.h"
#include "triage/triage.h"

struct replay {
    const struct options *typed;
    struct log log;
    struct archive archive;
    struct launch **launches; // at least one; instances that were started alike share theirs
    size_t count, capacity;
};

// Reads the folder that `typed->operand` names. It must be closed even after a failure.
bool replay_open(struct replay *replay, const struct options *typed, struct error *error);
void replay_close(struct replay *replay);

// Triages each crash under its instance's launch, and leaves none of those started. `output` is as
// in struct triage_setup.
bool replay_triage(struct replay *replay, struct triage *triage, const char *output,
                   struct error *error);
// Fails if the result could be taken for a cleaner one than it is.
bool replay_check(const struct replay *replay, const struct triage *triage, struct error *error);

// The first launch's TARGET ARGS without secrets, perhaps no words. The caller calls words_free.
char **replay_shown_target(const struct replay *replay);
