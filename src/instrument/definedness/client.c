// The client that finds uses of uninitialised memory. It works beside the heap checker, whose
// allocator tells it of new blocks and whose records of calls give its backtraces.
#include "instrument/client.h"
#include "base/memory.h"
#include "instrument/definedness/probes.h"
#include "instrument/definedness/uses.h"
#include "instrument/heapcheck/reader.h"

struct definedness {
    struct client client;
    const struct space *space;
    struct uses *uses;
    uint32_t groups; // of known uses
    struct probe_stubs probes;
    struct heap_fault faults[BATCH_MAX_INPUTS];
};

static void instrument(struct instrumenter *instrumenter, struct cursor *at)
{
    probes_emit(&((struct definedness *)instrumenter)->probes, at);
}

static void empty_list(struct use_list *list)
{
    for (uint32_t i = use_list_count(list); i-- > 0;)
        list->reports[i].key = list->reports[i].fault.written = 0;
    list->count = list->died_diverted = 0;
}

static void start(struct client *client, bool cache_is_empty)
{
    struct definedness *self = (struct definedness *)client;
    empty_list(&self->uses->start_up);
    if (cache_is_empty)
        self->probes = (struct probe_stubs){0};
}

static void resume(struct client *client)
{
    struct uses *uses = ((struct definedness *)client)->uses;
    for (size_t i = 0; i < COUNT_OF(uses->runs); i++)
        empty_list(&uses->runs[i]);
}

static bool read_report(const struct use_report *report, const struct space *space,
                        struct heap_fault *fault)
{
    if (!heap_report_read(&report->fault, space, fault))
        return false;
    uint32_t use = *(const volatile uint32_t *)&report->use;
    fault->kind = HEAP_UNINITIALISED;
    fault->use = (enum undefined_use)use;
    return use < UNDEFINED_USES;
}

static bool is_use(const struct uses *uses, const struct use_report *report)
{
    return report->fault.written && !uses_is_scan(uses, report->fault.where[0]);
}

// The first of the latest group, or NULL. Those that were never met become a group.
static const struct use_report *newest_use(struct definedness *self, const struct use_list *list)
{
    const struct use_report *chosen = NULL, *end = list->reports + use_list_count(list);
    uint32_t latest = 0;
    for (const struct use_report *report = list->reports; report < end; report++) {
        if (!is_use(self->uses, report))
            continue;
        struct known_use *entry = uses_entry(self->uses, report->key);
        if (entry && !entry->key)
            *entry = (struct known_use){report->key, self->groups + 1};
        uint32_t group = uses_group_of(self->uses, report->key);
        if (group > latest) {
            latest = group;
            chosen = report;
        }
    }
    self->groups += latest > self->groups;
    return chosen;
}

// It is the likeliest to have caused a crash.
static const struct use_report *last_use(const struct uses *uses, const struct use_list *list)
{
    for (uint32_t i = use_list_count(list); i-- > 0;)
        if (is_use(uses, &list->reports[i]))
            return &list->reports[i];
    return NULL;
}

// A use before the snapshot is one of every run, and must not hide the run's own.
static void read_run(struct client *client, struct run *run, uint32_t index, bool reported)
{
    (void)reported;
    struct definedness *self = (struct definedness *)client;
    const struct use_list *list = &self->uses->runs[index];
    if (run->outcome == OUTCOME_HANG || run->outcome == OUTCOME_LOST ||
        (run->heap_fault && !list->died_diverted))
        return;
    const struct use_report *report =
        run->outcome == OUTCOME_EXIT ? newest_use(self, list) : last_use(self->uses, list);
    if (!report && run->outcome == OUTCOME_EXIT)
        report = newest_use(self, &self->uses->start_up);
    if (report && read_report(report, self->space, &self->faults[index]))
        heap_fault_ends_run(&self->faults[index], run);
}

struct client *definedness_client(const struct client_setup *setup)
{
    struct definedness *self = allocate(1, sizeof *self);
    self->client = (struct client){
        .instrumenter.instrument = instrument,
        .address_space = DEFINEDNESS_SPAN,
        .start = start,
        .resume = resume,
        .read_run = read_run,
    };
    self->space = setup->space;
    self->uses = (struct uses *)setup->shared->clients.definedness;
    return &self->client;
}
