// A real nats-server on the loopback, and workers that fuzz the guest `locks` with it.
#pragma once

#include "system/command.h"

struct server {
    struct job job;
    unsigned port; // 0 until the first start picks a free one
    char url[64];
};

// `config` is in the server's own language. Skips the test if there is no nats-server.
void server_start(struct server *server, const char *config);
// Kills the job as a power cut would.
void job_kill(const struct job *job);

#define JETSTREAM "jetstream { store_dir: store }\n"

bool job_has_said(const struct job *job, const char *words);
