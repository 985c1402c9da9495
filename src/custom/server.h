// The process that loads a custom mutator, and calls it as the fuzzer asks.
#pragma once

#include "custom/protocol.h"

struct server_config {
    const char *library;
    const char *queue_folder; // or NULL
    uint32_t seed;
};

// For a child that has just been forked.
_Noreturn void server_run(struct server_config config, struct custom_exchange *exchange,
                          int socket);
