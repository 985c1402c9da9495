// The client that finds uses of uninitialised memory. It works beside the heap checker, whose
// allocator tells it of new blocks, and which reports its findings as lesser faults.
#include "instrument/client.h"
#include "base/memory.h"
#include "instrument/definedness/probes.h"

struct definedness {
    struct client client;
    struct probe_stubs probes;
};

static void instrument(struct instrumenter *instrumenter, struct cursor *at)
{
    probes_emit(&((struct definedness *)instrumenter)->probes, at);
}

static void start(struct client *client, bool cache_is_empty)
{
    if (cache_is_empty)
        ((struct definedness *)client)->probes = (struct probe_stubs){0};
}

struct client *definedness_client(const struct client_setup *setup)
{
    (void)setup;
    struct definedness *self = allocate(1, sizeof *self);
    self->client = (struct client){
        .instrumenter.instrument = instrument,
        .address_space = DEFINEDNESS_SPAN,
        .start = start,
    };
    return &self->client;
}
