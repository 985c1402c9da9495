// The client that checks the use of the heap, and the frames on the stack.
#include "instrument/client.h"
#include "base/memory.h"
#include "instrument/heapcheck/accesses.h"
#include "instrument/heapcheck/frames.h"
#include "instrument/heapcheck/reader.h"
#include "instrument/heapcheck/routines.h"

struct heapcheck {
    struct client client;
    const struct space *space;
    struct heap_report *report;
    struct heap_routines routines;
    bool has_allocator; // at the snapshot
    struct heap_fault faults[BATCH_MAX_INPUTS];
};

static void instrument(struct instrumenter *instrumenter, struct cursor *at)
{
    struct heapcheck *self = (struct heapcheck *)instrumenter;
    const struct instruction *instruction = at->instruction;
    enum control_flow flow = instruction->flow;
    if (flow == FLOW_INVALID)
        return;
    union heap_query query;
    heap_routines_update(&self->routines, self->space);
    if (heap_routines_find(&self->routines, instruction->address, &query)) {
        query.place = heap_place(instruction->address);
        heap_emit_query_always(at->translator, query);
    }
    if (flow == FLOW_ON || flow == FLOW_INDIRECT_JUMP || flow == FLOW_INDIRECT_CALL)
        heap_accesses_emit(at);
    heap_frames_emit(at->translator, instruction);
}

static void snapshot(struct client *client)
{
    struct heapcheck *self = (struct heapcheck *)client;
    self->has_allocator = self->routines.has_allocator;
}

static void resume(struct client *client)
{
    struct heap_report *report = ((struct heapcheck *)client)->report;
    report->claimed = report->written = false;
}

// A fault ends the worker.
static void read_run(struct client *client, struct run *run, uint32_t index, bool reported)
{
    struct heapcheck *self = (struct heapcheck *)client;
    run->heap_checked = self->has_allocator;
    if (reported || !heap_report_read(self->report, self->space, &self->faults[index]))
        return;
    run->outcome = OUTCOME_CRASH;
    run->code = SIGABRT;
    run->crash = CRASH_SIGNAL;
    run->exits_anyway = false;
    run->heap_fault = &self->faults[index];
}

static void close_client(struct client *client)
{
    heap_routines_close(&((struct heapcheck *)client)->routines);
}

static void start(struct client *client, bool cache_is_empty)
{
    if (!cache_is_empty)
        return;
    close_client(client);
    ((struct heapcheck *)client)->routines = (struct heap_routines){0};
}

struct client *heapcheck_client(const struct client_setup *setup)
{
    struct heapcheck *self = allocate(1, sizeof *self);
    self->client = (struct client){
        .instrumenter.instrument = instrument,
        .address_space = CHECKER_SPAN,
        .close = close_client,
        .start = start,
        .snapshot = snapshot,
        .resume = resume,
        .read_run = read_run,
    };
    self->space = setup->space;
    self->report = (struct heap_report *)setup->shared->clients.heapcheck;
    return &self->client;
}
