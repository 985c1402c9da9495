// The client that tells when a run is the first to take a case of a switch. Cases that share their
// code are one edge, so edges alone do not show that.
#include <string.h>

#include "base/memory.h"
#include "instrument/cases/shared.h"
#include "instrument/client.h"
#include "translate/jump_table.h"

#define MAP_ADDRESS(member)                                                                        \
    (HOST_ADDRESS(clients.cases) + (uint32_t)offsetof(struct case_map, member))

enum {
    SHORT_JUMP_IF = 0x70, // plus a condition
    BY_INDEX = 5,         // in a SIB byte: no base, and 32 bits of displacement
};

struct cases {
    struct client client;
    const struct space *space;
    const struct results *results;
    struct case_map *map;
    struct map tables; // by the address of the instruction that reads one
};

// opcode byte [states + index], state
static void emit_on_state(struct emitter *out, uint8_t opcode, uint8_t modrm, uint32_t states,
                          unsigned index, enum case_state state)
{
    EMIT(out, (uint8_t)(REX | index / 8 << 1), opcode, modrm, (uint8_t)(index % 8 << 3 | BY_INDEX));
    emit_u32(out, states);
    EMIT(out, (uint8_t)state);
}

//      cmp   index, MAX_CASES
//      jae   1f
//      cmp   byte [states + index], CASE_KNOWN
//      je    1f
//      mov   byte [has_hit], 1
//      mov   byte [states + index], CASE_HIT
//  1:
static void emit_probe(struct emitter *out, uint32_t table, unsigned index)
{
    uint32_t states = MAP_ADDRESS(states) + table * MAX_CASES;
    EMIT(out, (uint8_t)(REX_W | index / 8), 0x81, (uint8_t)(0xf8 | index % 8));
    emit_u32(out, MAX_CASES);
    uint32_t too_high = emit_short_jump(out, SHORT_JUMP_IF | ABOVE_OR_EQUAL);
    emit_on_state(out, 0x80, 0x3c, states, index, CASE_KNOWN);
    uint32_t known = emit_short_jump(out, SHORT_JUMP_IF | EQUAL);
    EMIT(out, 0xc6, 0x05);
    emit_link(out, MAP_ADDRESS(has_hit) - 1); // rip is past the immediate
    EMIT(out, true);
    emit_on_state(out, 0xc6, 0x04, states, index, CASE_HIT);
    emit_short_target(out, too_high);
    emit_short_target(out, known);
}

// The probe changes the flags, as the `add` after a table of offsets does.
static void instrument(struct instrumenter *instrumenter, struct cursor *at)
{
    struct cases *self = (struct cases *)instrumenter;
    if (at->block->live_flags[at->index])
        return;
    unsigned index = jump_table_index(self->space, at->instruction);
    struct location location;
    if (index == NO_REGISTER ||
        !space_locate_traced(self->space, at->instruction->address, &location))
        return;
    uint32_t table = map_get(&self->tables, location.module, location.address);
    if (table == MAP_ABSENT && self->tables.count < MAX_TABLES)
        map_put(&self->tables, location.module, location.address,
                table = (uint32_t)self->tables.count);
    if (table != MAP_ABSENT)
        emit_probe(&at->translator->hot, table, index);
}

// Gives the cases that have been hit another state, and tells whether there were any.
static bool settle_hits(struct cases *self, enum case_state state)
{
    uint8_t *at = self->map->states[0], *end = at + self->tables.count * MAX_CASES;
    bool has_any = false;
    for (; self->map->has_hit && (at = memchr(at, CASE_HIT, (size_t)(end - at))); has_any = true)
        *at++ = (uint8_t)state;
    self->map->has_hit = false;
    return has_any;
}

// Hits that are left belong to a run that has failed, or that is to be made again.
static void resume(struct client *client)
{
    settle_hits((struct cases *)client, CASE_UNSEEN);
}

static void read_run(struct client *client, struct run *run, uint32_t index, bool reported)
{
    struct cases *self = (struct cases *)client;
    if (run->outcome == OUTCOME_EXIT && (!reported || self->results->runs[index].has_new_case))
        run->has_new_case = settle_hits(self, CASE_KNOWN);
}

static void close_client(struct client *client)
{
    map_close(&((struct cases *)client)->tables);
}

struct client *cases_client(const struct client_setup *setup)
{
    struct cases *self = allocate(1, sizeof *self);
    *self = (struct cases){
        .client = {.instrumenter.instrument = instrument,
                   .close = close_client,
                   .resume = resume,
                   .read_run = read_run},
        .space = setup->space,
        .results = &setup->shared->results,
        .map = (struct case_map *)setup->shared->clients.cases,
    };
    return &self->client;
}
