// What the user says about how to reach a cluster.
#pragma once

#include "sync/nats/secrets.h"

// All but `url` are paths, and may be NULL.
struct cluster_access {
    const char *url; // without its user and password; NULL for no cluster
    const char *creds, *nkey;
    const char *authority, *certificate, *key; // TLS
    struct secrets secrets;
};
