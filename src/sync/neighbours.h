// AFL's way to share inputs: each instance reads the queues of the others in its output folder.
#pragma once

#include "store/instance.h"
#include "sync/peer.h"

// Offers what appears in the queues beside `instance`, and in the `foreign` folders (-F): a
// NULL-terminated list, or NULL. The instance must outlive the peer.
struct peer *neighbours_open(const struct instance *instance, const char *const *foreign,
                             const struct log *log, struct error *error);
