#include "campaign/peers.h"

#include <stdlib.h>

#include "base/memory.h"
#include "campaign/identity.h"
#include "sync/nats/cluster.h"
#include "sync/neighbours.h"

// False for NULL, which is how opening a peer fails.
static bool peers_add(struct peers *peers, struct peer *peer)
{
    if (!peer)
        return false;
    RESERVE(peers->items, peers->capacity, peers->count + 1);
    peers->items[peers->count++] = peer;
    return true;
}

bool peers_open(struct peers *peers, const struct campaign_config *config,
                struct workload *workload, const struct store *store, struct error *error)
{
    peers->target = &workload->target;
    if (!peers_add(peers,
                   neighbours_open(&store->instance, config->foreign, &workload->log, error)))
        return false;
    return !config->cluster.url ||
           peers_add(peers, cluster_open(&config->cluster, store->instance.path,
                                         identity_build(&workload->target.modules), &workload->log,
                                         error));
}

void peers_close(struct peers *peers)
{
    for (size_t i = 0; i < peers->count; i++)
        peers->items[i]->close(peers->items[i]);
    free(peers->items);
    *peers = (struct peers){0};
}

void peers_found(const struct peers *peers)
{
    for (size_t i = 0; i < peers->count; i++)
        if (peers->items[i]->found)
            peers->items[i]->found(peers->items[i]);
}

static bool next_input(void *context, struct import *import)
{
    const struct peers *peers = context;
    for (size_t i = 0; i < peers->count; i++) {
        if (!peers->items[i]->next(peers->items[i], import))
            continue;
        if (!import->path || !contexts_of_import(peers->target, import->path, &import->context))
            import->context = ANY_CONTEXT;
        return true;
    }
    return false;
}

struct source peers_source(struct peers *peers)
{
    return (struct source){next_input, peers};
}
