// The client that observes the first call of each function. It needs the edges' client too, and
// describes only the first run after the target's start.
#include "instrument/client.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "instrument/calls/shared.h"
#include "model/cfg/functions.h"

struct calls {
    struct client client;
    const struct space *space;
    struct call_map *map;
    size_t loaded_seen;      // modules whose functions are in `starts`
    struct map starts;       // the guest addresses at which a function may start
    struct map ids;          // those of them that have a probe, to an index into `functions`
    struct map return_sites; // the guest addresses that follow a call
    struct location functions[MAX_WATCHED_FUNCTIONS];
    struct observed_calls observed;
};

// Translating.

static void find_starts(struct calls *self)
{
    while (self->loaded_seen < self->space->loaded_count) {
        const struct loaded_module *loaded = &self->space->loaded[self->loaded_seen++];
        if (!loaded->module->traced)
            continue;
        struct extent_list extents = functions_find(&loaded->module->image);
        for (size_t i = 0; i < extents.count; i++)
            if (extents.items[i].kind == EXTENT_FUNCTION)
                map_put(&self->starts, loaded->bias + extents.items[i].address, 0, true);
        free(extents.items);
    }
}

// The id of the function that starts at this address, or MAP_ABSENT.
static uint32_t function_at(struct calls *self, uint64_t address)
{
    struct location location;
    if (map_get(&self->starts, address, 0) == MAP_ABSENT ||
        !space_locate_traced(self->space, address, &location))
        return MAP_ABSENT;
    uint32_t id = map_get(&self->ids, address, 0);
    if (id == MAP_ABSENT && self->ids.count < MAX_WATCHED_FUNCTIONS) {
        id = (uint32_t)self->ids.count;
        self->functions[id] = location;
        map_put(&self->ids, address, 0, id);
    }
    return id;
}

//      jmp   cold
//  1:
// cold:
//      (leave with the request, and resume at 1)
static void emit_request(const struct cursor *at, uint32_t request)
{
    struct emitter *out = &at->translator->hot, *cold = &at->translator->cold;
    emit_jump(out, cold->at);
    emit_set(cold, GS_TARGET, request);
    emit_leave_and_resume(cold, EXIT_CLIENT + CLIENT_CALLS, out->at);
    cursor_settle(at);
}

static void instrument(struct instrumenter *instrumenter, struct cursor *at)
{
    struct calls *self = (struct calls *)instrumenter;
    const struct instruction *instruction = at->instruction;
    find_starts(self);
    if (instruction->flow == FLOW_CALL) // for code without symbols or unwind tables
        map_put(&self->starts, instruction->target, 0, true);
    if (instruction->flow == FLOW_CALL || instruction->flow == FLOW_INDIRECT_CALL)
        map_put(&self->return_sites, instruction->next, 0, true);

    uint32_t id = function_at(self, instruction->address);
    if (id != MAP_ABSENT)
        emit_request(at, id);
    // In any module, since a function may end with a tail call of one that is not traced.
    if (instruction->flow == FLOW_RETURN)
        emit_request(at, ABOUT_TO_RETURN);
}

// Reading.

static void start(struct client *client, bool cache_is_empty)
{
    (void)cache_is_empty;
    memset(((struct calls *)client)->map, 0, sizeof(struct call_map));
}

static struct observed_call observe(struct location function, struct first_call record,
                                    struct call_totals at_end)
{
    struct call_totals entered = record.entered, left = record.left.events ? record.left : at_end;
    struct observed_call call = {
        function,
        .opens_input = left.opens > entered.opens,
        .reads_input = left.reads > entered.reads,
        .edges = left.edges > entered.edges ? left.edges - entered.edges : 0,
        .entered = entered.events,
        .left = left.events,
    };
    memcpy(call.arguments, record.arguments, sizeof call.arguments);
    return call;
}

static void read_run(struct client *client, struct run *run, uint32_t index, bool reported)
{
    (void)index, (void)reported;
    struct calls *self = (struct calls *)client;
    struct observed_calls *observed = &self->observed;
    struct call_totals at_end = self->map->totals;
    at_end.events = UINT32_MAX;
    at_end.edges = run->edges.count;

    observed->count = 0;
    RESERVE(observed->items, observed->capacity, self->ids.count);
    for (size_t id = 0; id < self->ids.count; id++) {
        struct first_call record = self->map->records[id];
        // The cold part of a function looks like one, but has no return address on top of its
        // stack.
        if (record.entered.events &&
            map_get(&self->return_sites, record.return_address, 0) != MAP_ABSENT)
            observed->items[observed->count++] = observe(self->functions[id], record, at_end);
    }
    run->calls = observed;
}

static void close_client(struct client *client)
{
    struct calls *self = (struct calls *)client;
    map_close(&self->starts);
    map_close(&self->ids);
    map_close(&self->return_sites);
    free(self->observed.items);
}

struct client *calls_client(const struct client_setup *setup)
{
    struct calls *self = allocate(1, sizeof *self);
    self->client = (struct client){.instrumenter.instrument = instrument,
                                   .close = close_client,
                                   .start = start,
                                   .read_run = read_run};
    self->space = setup->space;
    self->map = (struct call_map *)setup->shared->clients.calls;
    return &self->client;
}
