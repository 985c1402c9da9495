// A worker's display: everything goes as messages to the process that leads the workers. Both are
// the same program, forked, so the static strings in the figures mean the same to both.
#pragma once

#include "campaign/campaign.h"

enum message_kind {
    MESSAGE_NOTE,
    MESSAGE_LABEL,
    MESSAGE_BEGUN,
    MESSAGE_FIGURES,
    MESSAGE_DONE,    // at one of its limits
    MESSAGE_STOPPED, // by a signal
    MESSAGE_FAILED,  // the text says why
};

struct message {
    enum message_kind kind;
    struct campaign_result result; // with figures, and with the last three
    struct error text;
};

// Runs a campaign that reports to `socket`, which keeps message boundaries, and ends the process.
_Noreturn void worker_pipe_run(const struct campaign_config *config, int socket);
