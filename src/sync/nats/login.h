// Turns the user's credentials and TLS files into libnats's options.
#pragma once

#include <nats/nats.h>

#include "sync/nats/access.h"
#include "sync/nats/nkey.h"

// What libnats calls back for while it connects.
struct login {
    struct nkey nkey;
    char *jwt;           // or NULL
    bool lost_signature; // the last one began with a NUL, which libnats 3.4 takes for an empty one
};

// The files are read on each call, so renewed ones count from the next connection. `login` starts
// out zeroed, must outlive the connection, and must be closed even after a failure.
bool login_open(struct login *login, natsOptions *options, const struct cluster_access *access,
                struct error *error);
void login_close(struct login *login);
