// The client that logs what the target compares and allocates. It needs the edges' client too.
#include <string.h>

#include "base/memory.h"
#include "instrument/cmplog/probes.h"
#include "instrument/cmplog/reader.h"
#include "instrument/edges/client.h"

struct cmplog {
    struct client client;
    const struct request *request;
    struct cmp_map *map;
    struct cmplog_probes probes;
    struct cmplog_reader reader;
};

static void instrument(struct instrumenter *instrumenter, struct cursor *at)
{
    struct cmplog *self = (struct cmplog *)instrumenter;
    cmplog_probes_emit(&self->probes, at);
    self->map->site_count = (uint32_t)self->probes.sites.count;
}

static void begin_batch(struct client *client)
{
    struct cmplog *self = (struct cmplog *)client;
    struct site_list wanted = self->request->only_sites;
    size_t known = self->probes.sites.count;
    memset(self->map->muted, wanted.count ? OPERANDS_PER_SITE : 0, known);
    for (size_t i = 0; i < wanted.count; i++)
        if (wanted.ids[i] < known)
            self->map->muted[wanted.ids[i]] = 0;
    self->map->site_count = (uint32_t)known;
    self->map->skipped_turns = (int32_t)wanted.skipped_turns;
    self->reader.count = 0;
}

static void resume(struct client *client)
{
    ((struct cmplog *)client)->map->run = (struct cmp_map_span){0};
}

static void read_run(struct client *client, struct run *run, uint32_t index, bool reported)
{
    struct cmplog *self = (struct cmplog *)client;
    run->operands.count = cmplog_reader_read(&self->reader, self->map,
                                             reported ? self->map->runs[index] : self->map->run);
}

// Only now has the array of operands stopped moving.
static bool end_batch(struct client *client, struct run *runs, size_t count, struct error *error)
{
    (void)error;
    const struct operands *items = ((struct cmplog *)client)->reader.items;
    for (size_t i = 0, first = 0; i < count; first += runs[i++].operands.count)
        runs[i].operands.items = runs[i].operands.count ? items + first : NULL;
    return true;
}

static void close_client(struct client *client)
{
    struct cmplog *self = (struct cmplog *)client;
    cmplog_probes_close(&self->probes);
    cmplog_reader_close(&self->reader);
}

struct client *cmplog_client(const struct client_setup *setup)
{
    struct cmplog *self = allocate(1, sizeof *self);
    *self = (struct cmplog){
        .client = {.instrumenter.instrument = instrument,
                   .close = close_client,
                   .begin_batch = begin_batch,
                   .resume = resume,
                   .read_run = read_run,
                   .end_batch = end_batch},
        .request = &setup->executor->request,
        .map = (struct cmp_map *)setup->shared->clients.cmplog,
        .reader = {&self->probes.sites, edges_slots(setup->by_id[CLIENT_EDGES]),
                   .space = setup->space},
    };
    return &self->client;
}
