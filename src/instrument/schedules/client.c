// The client that tries other schedules: a thread's turn can end before any access to memory that
// another may share. If the target crashes, it leaves a crash dump, since no native run will.
#include "instrument/client.h"
#include "abi/crash_dump.h"
#include "base/memory.h"
#include "translate/ticks.h"

struct schedules {
    struct client client;
    struct client_setup setup;
    struct crash_dump dump; // of the batch's last crash
};

static bool may_share_memory(const struct instruction *instruction)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    bool is_on_stack = (decoded->attributes & ZYDIS_ATTRIB_HAS_SIB) &&
                       decoded->raw.sib.base == RSP && !decoded->raw.rex.B;
    return (decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM) && decoded->raw.modrm.mod != 3 &&
           !is_on_stack && decoded->mnemonic != ZYDIS_MNEMONIC_LEA &&
           decoded->mnemonic != ZYDIS_MNEMONIC_NOP;
}

// In the C library, only taking and leaving a lock count.
static void instrument(struct instrumenter *instrumenter, struct cursor *at)
{
    const struct schedules *self = (struct schedules *)instrumenter;
    const struct instruction *instruction = at->instruction;
    struct location location;
    if (instruction->flow == FLOW_INVALID || !may_share_memory(instruction))
        return;
    bool is_atomic = (instruction->decoded.attributes & ZYDIS_ATTRIB_HAS_LOCK) ||
                     instruction->decoded.mnemonic == ZYDIS_MNEMONIC_XCHG;
    if (is_atomic || space_locate_traced(self->setup.space, instruction->address, &location))
        ticks_emit(at, GS_ACCESSES, EXIT_CLIENT + CLIENT_SCHEDULES);
}

static struct crash_dump *shared_dump(const struct client *client)
{
    return (struct crash_dump *)((const struct schedules *)client)->setup.shared->clients.schedules;
}

static void begin_batch(struct client *client)
{
    const struct client_setup *setup = &((struct schedules *)client)->setup;
    setup->shared->batch.schedule = setup->executor->request.schedule;
}

static void resume(struct client *client)
{
    shared_dump(client)->state = CRASH_DUMP_NONE;
}

static void read_run(struct client *client, struct run *run, uint32_t index, bool reported)
{
    (void)index;
    struct crash_dump *dump = &((struct schedules *)client)->dump;
    if (reported || run->outcome != OUTCOME_CRASH)
        return;
    *dump = *shared_dump(client);
    if (dump->state == CRASH_DUMP_FATAL && dump->signal > 0 && dump->signal < NSIG &&
        dump->code_size <= sizeof dump->code_bytes && dump->stack_size <= sizeof dump->stack &&
        dump->maps_size <= sizeof dump->maps)
        run->dump = dump;
}

struct client *schedules_client(const struct client_setup *setup)
{
    struct schedules *self = allocate(1, sizeof *self);
    self->client = (struct client){
        .instrumenter.instrument = instrument,
        .begin_batch = begin_batch,
        .resume = resume,
        .read_run = read_run,
    };
    self->setup = *setup;
    return &self->client;
}
