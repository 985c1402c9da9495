// Fuzzers on other machines, as one peer. docs/guides/cluster.md describes what they share.
#pragma once

#include "sync/nats/access.h"
#include "sync/nats/protocol.h"
#include "sync/peer.h"

// Fails if the server refuses us, but not if it cannot be reached. The pointers must outlive the
// peer. `path` is the instance's.
struct peer *cluster_open(const struct cluster_access *access, const char *path, struct build build,
                          const struct log *log, struct error *error);
