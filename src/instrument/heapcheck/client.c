// The client that checks the use of the heap, of the frames on the stack, and of globals.
#include "instrument/client.h"
#include "base/memory.h"
#include "instrument/heapcheck/accesses.h"
#include "instrument/heapcheck/frames.h"
#include "instrument/heapcheck/globals.h"
#include "instrument/heapcheck/reader.h"
#include "instrument/heapcheck/routines.h"

struct heapcheck {
    struct client client;
    const struct space *space;
    struct heap_shared *shared;
    size_t loaded_seen;
    struct heap_routines routines;
    struct heap_globals globals;
    bool has_allocator; // at the snapshot
    struct heap_fault faults[BATCH_MAX_INPUTS];
};

static void survey_new_modules(struct heapcheck *self)
{
    while (self->loaded_seen < self->space->loaded_count) {
        const struct loaded_module *loaded = &self->space->loaded[self->loaded_seen++];
        heap_routines_add(&self->routines, self->space, loaded);
        heap_globals_add(&self->globals, loaded);
        self->shared->pairs_operators = heap_routines_pair_operators(&self->routines, self->space);
    }
}

static struct access_rules rules_at(const struct heapcheck *self, uint64_t address)
{
    const struct module *scanner = self->routines.scans_by_words;
    const struct loaded_module *loaded = scanner ? space_find(self->space, address) : NULL;
    return (struct access_rules){self->globals.has_marks, loaded && loaded->module == scanner};
}

static void instrument(struct instrumenter *instrumenter, struct cursor *at)
{
    struct heapcheck *self = (struct heapcheck *)instrumenter;
    const struct instruction *instruction = at->instruction;
    enum control_flow flow = instruction->flow;
    if (flow == FLOW_INVALID)
        return;
    union heap_query query;
    survey_new_modules(self);
    if (heap_routines_find(&self->routines, instruction->address, &query)) {
        query.place = heap_place(instruction->address);
        if (query.action == ACTION_MARK_CALL && !at->block->live_flags[at->index])
            heap_frames_emit_callee(&at->translator->hot, query.flags);
        else
            heap_emit_query_always(at->translator, query);
    }
    if (flow == FLOW_ON || flow == FLOW_INDIRECT_JUMP || flow == FLOW_INDIRECT_CALL)
        heap_accesses_emit(at, rules_at(self, instruction->address));
    heap_frames_emit(at->translator, instruction);
    if (heap_routines_enters_memcpy(&self->routines, instruction))
        heap_frames_emit_callee(&at->translator->hot, CALLEE_MEMCPY);
}

static void snapshot(struct client *client)
{
    struct heapcheck *self = (struct heapcheck *)client;
    self->has_allocator = self->routines.has_allocator;
}

static void resume(struct client *client)
{
    struct heap_shared *shared = ((struct heapcheck *)client)->shared;
    shared->report.claimed = shared->report.written = false;
    shared->lesser.claimed = shared->lesser.written = false;
}

// A fault ends the worker, and a lesser one counts only if nothing else has gone wrong.
static void read_run(struct client *client, struct run *run, uint32_t index, bool reported)
{
    struct heapcheck *self = (struct heapcheck *)client;
    struct heap_fault *fault = &self->faults[index];
    const struct heap_report *lesser = &self->shared->lesser;
    run->heap_checked = self->has_allocator;
    if (!(!reported && heap_report_read(&self->shared->report, self->space, fault)) &&
        !(run->outcome == OUTCOME_EXIT && lesser->run == index &&
          heap_report_read(lesser, self->space, fault)))
        return;
    heap_fault_ends_run(fault, run);
}

static void close_client(struct client *client)
{
    heap_routines_close(&((struct heapcheck *)client)->routines);
}

static void start(struct client *client, bool cache_is_empty)
{
    if (!cache_is_empty)
        return;
    struct heapcheck *self = (struct heapcheck *)client;
    close_client(client);
    self->loaded_seen = 0;
    self->routines = (struct heap_routines){.named = self->routines.named};
    heap_globals_forget(&self->globals);
}

struct client *heapcheck_client(const struct client_setup *setup)
{
    struct heapcheck *self = allocate(1, sizeof *self);
    self->client = (struct client){
        .instrumenter.instrument = instrument,
        .address_space = CHECKER_SPAN + STACK_FILTER_BYTES,
        .close = close_client,
        .start = start,
        .snapshot = snapshot,
        .resume = resume,
        .read_run = read_run,
    };
    self->space = setup->space;
    self->shared = self->globals.shared = (struct heap_shared *)setup->shared->clients.heapcheck;
    self->routines.named = &setup->target->allocators;
    return &self->client;
}
