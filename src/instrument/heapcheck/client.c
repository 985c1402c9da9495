// The client that checks the use of the heap, of the frames on the stack, and of globals.
#include <stdlib.h>

#include "base/memory.h"
#include "instrument/client.h"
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
    uint32_t groups;    // of known lesser faults
    struct heap_fault faults[BATCH_MAX_INPUTS], *others[BATCH_MAX_INPUTS];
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

static void empty_list(struct lesser_list *list)
{
    for (uint32_t i = lesser_count(list); i-- > 0;) {
        list->reports[i].written = false;
        list->reports[i].key = 0;
    }
    list->count = 0;
    list->died_diverted = false;
}

static void resume(struct client *client)
{
    struct heap_shared *shared = ((struct heapcheck *)client)->shared;
    shared->report.claimed = shared->report.written = false;
    for (size_t i = 0; i < COUNT_OF(shared->lesser.runs); i++)
        empty_list(&shared->lesser.runs[i]);
}

// Those that were never met become a group.
static const struct heap_report *choose_lesser(struct heapcheck *self,
                                               const struct lesser_list *list)
{
    struct lesser_faults *faults = &self->shared->lesser;
    uint32_t group = self->groups + 1;
    for (uint32_t i = 0; i < lesser_count(list); i++) {
        struct known_fault *entry = lesser_entry(faults, list->reports[i].key);
        if (list->reports[i].written && entry && !entry->key)
            *entry = (struct known_fault){list->reports[i].key, self->groups = group};
    }
    return lesser_choose(faults, list);
}

// Of all lesser faults, only this can have caused a crash.
static const struct heap_report *last_use(const struct lesser_list *list)
{
    for (uint32_t i = lesser_count(list); i-- > 0;)
        if (list->reports[i].written && list->reports[i].kind == HEAP_UNINITIALISED)
            return &list->reports[i];
    return NULL;
}

// What a run is reported for; or NULL. A fault before the snapshot is one of every run.
static const struct heap_report *report_of(struct heapcheck *self, const struct run *run,
                                           uint32_t index, bool reported)
{
    const struct heap_shared *shared = self->shared;
    const struct lesser_list *list = &shared->lesser.runs[index];
    if (!reported && shared->report.written && !list->died_diverted)
        return &shared->report;
    if (run->outcome != OUTCOME_EXIT)
        return run->outcome == OUTCOME_CRASH ? last_use(list) : NULL;
    const struct heap_report *own = choose_lesser(self, list);
    return own ? own : choose_lesser(self, &shared->lesser.start_up);
}

static void read_others(struct heapcheck *self, uint32_t index, const struct heap_report *chosen)
{
    struct lesser_faults *faults = &self->shared->lesser;
    const struct lesser_list *list =
        chosen < faults->runs->reports ? &faults->start_up : &faults->runs[index];
    struct heap_fault *fault = &self->faults[index];
    uint32_t count = lesser_count(list), group = lesser_group(faults, chosen);
    free(self->others[index]);
    struct heap_fault *others = self->others[index] = allocate(count, sizeof *others);
    for (const struct heap_report *other = list->reports; other < list->reports + count; other++)
        if (other != chosen && heap_report_read(other, self->space, &others[fault->other_count]))
            fault->other_count++;
    fault->others = others;
    fault->group = group == NEVER_MET ? 0 : group;
}

static void read_run(struct client *client, struct run *run, uint32_t index, bool reported)
{
    struct heapcheck *self = (struct heapcheck *)client;
    const struct heap_report *report = report_of(self, run, index, reported);
    run->heap_checked = self->has_allocator;
    if (!report || !heap_report_read(report, self->space, &self->faults[index]))
        return;
    if (report != &self->shared->report)
        read_others(self, index, report);
    run->outcome = OUTCOME_CRASH;
    run->code = SIGABRT;
    run->crash = CRASH_SIGNAL;
    run->exits_anyway = false;
    run->heap_fault = &self->faults[index];
}

static void close_client(struct client *client)
{
    struct heapcheck *self = (struct heapcheck *)client;
    heap_routines_close(&self->routines);
    for (size_t i = 0; i < COUNT_OF(self->others); i++)
        free(self->others[i]);
}

static void start(struct client *client, bool cache_is_empty)
{
    struct heapcheck *self = (struct heapcheck *)client;
    empty_list(&self->shared->lesser.start_up);
    if (!cache_is_empty)
        return;
    heap_routines_close(&self->routines);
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
