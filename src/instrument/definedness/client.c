// The client that finds uses of uninitialised memory. It works beside the heap checker, whose
// allocator tells it of new blocks and whose records of calls give its backtraces.
#include "instrument/client.h"
#include "base/memory.h"
#include "instrument/definedness/probes.h"
#include "instrument/heapcheck/reader.h"

struct definedness {
    struct client client;
    const struct space *space;
    struct use_reports *reports;
    struct probe_stubs probes;
    struct heap_fault faults[BATCH_MAX_INPUTS];
};

static void instrument(struct instrumenter *instrumenter, struct cursor *at)
{
    probes_emit(&((struct definedness *)instrumenter)->probes, at);
}

static void start(struct client *client, bool cache_is_empty)
{
    struct definedness *self = (struct definedness *)client;
    self->reports->start_up = (struct use_report){0};
    if (cache_is_empty)
        self->probes = (struct probe_stubs){0};
}

static void resume(struct client *client)
{
    struct use_reports *reports = ((struct definedness *)client)->reports;
    for (size_t i = 0; i < COUNT_OF(reports->runs); i++)
        reports->runs[i].fault.claimed = reports->runs[i].fault.written = false;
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

// A use before the snapshot is one of every run, and must not hide the run's own.
static void read_run(struct client *client, struct run *run, uint32_t index, bool reported)
{
    (void)reported;
    struct definedness *self = (struct definedness *)client;
    const struct use_report *report = &self->reports->runs[index];
    struct heap_fault *fault = &self->faults[index];
    if (run->outcome == OUTCOME_HANG || run->outcome == OUTCOME_LOST)
        return;
    if (!report->fault.written && run->outcome == OUTCOME_EXIT)
        report = &self->reports->start_up;
    if ((run->heap_fault && !report->diverted) || !read_report(report, self->space, fault))
        return;
    heap_fault_ends_run(fault, run);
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
    self->reports = (struct use_reports *)setup->shared->clients.definedness;
    return &self->client;
}
