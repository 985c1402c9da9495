#include "exec/trace_edges.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "exec/runs.h"
#include "pt/cut.h"

enum {
    // Traces. libipt is some 30 to 100 times slower, so checking this rarely costs a few per cent.
    CHECK_PERIOD = 2048,
    // Of one input. Where every other run overflows, one input in a thousand is still lost.
    MAX_RETRIES = 9,
    CHANCE_FLAWS = TRACE_PARTIAL | TRACE_RECORDS_LOST | TRACE_NO_SYNC,
};

void trace_edges_open(struct trace_edges *self, const struct executor_setup *target,
                      enum trace_origin origin)
{
    *self = (struct trace_edges){.target = target, .origin = origin};
}

static void drop_decoder(struct trace_edges *self)
{
    if (self->decoder)
        decoder_close(self->decoder);
    free(self->ids);
    self->decoder = NULL;
    self->ids = NULL;
    self->id_capacity = 0;
}

void trace_edges_close(struct trace_edges *self)
{
    trace_edges_forget_modules(self);
    free(self->module_indices);
    free(self->hits);
    free(self->part_counts);
    free(self->startup_edges);
    free(self->packets);
}

bool trace_edges_add_module(struct trace_edges *self, const struct module *module, uint64_t bias,
                            struct error *error)
{
    size_t known = self->images.count;
    if (!code_images_add_elf(&self->images, module->path, bias, module->traced, error))
        return false;
    if (self->images.count > known) {
        RESERVE(self->module_indices, self->module_capacity, known + 1);
        self->module_indices[known] = module->index;
    }
    return true;
}

void trace_edges_forget_modules(struct trace_edges *self)
{
    drop_decoder(self);
    code_images_close(&self->images);
}

static bool same_setup(const struct trace_setup *a, const struct trace_setup *b)
{
    return memcmp(&a->cpu, &b->cpu, sizeof a->cpu) == 0 && a->count_from == b->count_from &&
           a->filter_count == b->filter_count &&
           memcmp(a->filters, b->filters, a->filter_count * sizeof *a->filters) == 0;
}

void trace_edges_configure(struct trace_edges *self, const struct trace_setup *setup)
{
    if (!same_setup(&self->setup, setup))
        drop_decoder(self);
    self->setup = *setup;
}

// Decoding.

// `address` is one end of an edge, so an image spans it.
static struct location locate(const struct trace_edges *self, uint64_t address)
{
    const struct code_image *image = code_images_find(&self->images, address);
    size_t index = 0;
    while (self->images.items[index] != image)
        index++;
    return (struct location){self->module_indices[index], address - image->bias};
}

static uint32_t table_id(struct trace_edges *self, uint32_t id)
{
    RESERVE(self->ids, self->id_capacity, (size_t)id + 1);
    if (!self->ids[id]) {
        struct tally_branch branch = decoder_edge(self->decoder, id);
        struct edge edge = {locate(self, branch.from), locate(self, branch.to)};
        self->ids[id] = edge_table_intern(self->target->edges, edge) + 1;
    }
    return self->ids[id] - 1;
}

// Stores the hits under the table's ids, and gives the sum of their counts.
static uint64_t name_hits(struct trace_edges *self, struct edge_set edges, struct edge_hit *named)
{
    uint64_t branches = 0;
    for (uint32_t i = 0; i < edges.count; i++) {
        named[i] = (struct edge_hit){table_id(self, edges.hits[i].id), edges.hits[i].count};
        branches += edges.hits[i].count;
    }
    return branches;
}

static void ready_decoder(struct trace_edges *self)
{
    if (self->decoder && !self->distrusts_fast && decoder_counters(self->decoder).disagreements) {
        log_note(self->target->log, "the fast decoder and libipt disagree on a trace, so falling "
                                    "back to --decoder libipt, which is slower");
        self->distrusts_fast = true;
        drop_decoder(self);
    }
    if (self->decoder)
        return;
    enum decoder_kind kind = self->distrusts_fast ? DECODER_LIBIPT : self->target->config->decoder;
    self->decoder = decoder_open(
        &self->images,
        (struct decoder_options){.kind = kind, .setup = self->setup, .check_period = CHECK_PERIOD});
}

// Gives NULL and the edges in the decoder's ids, or why they would not be those of the whole run.
static const char *decode(struct trace_edges *self, struct run_trace trace, struct edge_set *edges)
{
    // The kernel's buffer fills only if we are kept from draining it.
    unsigned chance = CHANCE_FLAWS | (self->origin == TRACE_FROM_HARDWARE ? TRACE_TRUNCATED : 0);
    self->unlucky = trace.flaws && !(trace.flaws & ~chance);
    if (trace.flaws)
        return trace_flaw_text(trace.flaws);
    ready_decoder(self);
    struct decoded_trace decoded = decoder_decode(self->decoder, trace.bytes, trace.size);
    *edges = decoded.edges;
    unsigned flaws = decoded.status.flaws | self->part_flaws;
    self->unlucky = flaws & DECODE_OVERFLOW;
    return flaws ? decode_flaw_text(flaws) : NULL;
}

// Keeps the packets, in place of any from `offset` on.
static void keep(struct trace_edges *self, struct run_trace trace, size_t offset)
{
    if (!self->target->config->keep_packets)
        return;
    self->packet_size = offset + trace.size;
    self->capture_flaws = trace.flaws;
    RESERVE(self->packets, self->packet_capacity, self->packet_size);
    if (trace.size)
        memcpy(self->packets + offset, trace.bytes, trace.size);
}

bool trace_edges_decode_startup(struct trace_edges *self, struct run_trace trace,
                                struct edge_set *startup_edges, struct error *error)
{
    struct edge_set edges = {0};
    const char *flaw = decode(self, trace, &edges);
    if (flaw)
        return fail(error, "cannot follow the target's start, as %s; use --trace translate", flaw);
    keep(self, trace, 0);
    self->startup_size = self->packet_size;

    free(self->startup_edges);
    self->startup_edges = allocate(edges.count, sizeof *self->startup_edges);
    name_hits(self, edges, self->startup_edges);
    *startup_edges = (struct edge_set){self->startup_edges, edges.count};
    return true;
}

static void add_part(struct trace_edges *self, struct edge_set edges)
{
    for (const struct edge_hit *hit = edges.hits; hit < edges.hits + edges.count; hit++) {
        uint32_t id = table_id(self, hit->id);
        RESERVE(self->part_counts, self->part_capacity, (size_t)id + 1);
        if (__builtin_add_overflow(self->part_counts[id], hit->count, &self->part_counts[id]))
            self->part_counts[id] = UINT32_MAX;
    }
    self->has_parts = true;
}

static void decode_part(void *context, const uint8_t *part, size_t size)
{
    struct trace_edges *self = context;
    ready_decoder(self);
    struct decoded_trace decoded = decoder_decode(self->decoder, part, size);
    self->part_flaws |= decoded.status.flaws;
    add_part(self, decoded.edges);
}

size_t trace_edges_decode_part(struct trace_edges *self, uint8_t *packets, size_t size)
{
    return trace_cut(packets, size, decode_part, self);
}

void trace_edges_forget_parts(struct trace_edges *self)
{
    if (self->has_parts && self->part_counts)
        memset(self->part_counts, 0, self->part_capacity * sizeof *self->part_counts);
    self->has_parts = false;
    self->part_flaws = 0;
}

// Appends a run's hits to the batch's. `edges` are those of its last part.
static void store_hits(struct trace_edges *self, struct edge_set edges, struct run *run)
{
    if (self->has_parts)
        add_part(self, edges);
    size_t most = self->has_parts ? self->part_capacity : edges.count;
    RESERVE(self->hits, self->hit_capacity, self->hit_count + most + 1);
    struct edge_hit *hits = self->hits + self->hit_count;

    run->edges = (struct edge_set){NULL, self->has_parts ? 0 : edges.count};
    run->branches = self->has_parts ? 0 : name_hits(self, edges, hits);
    for (uint32_t id = 0; self->has_parts && id < self->part_capacity; id++) {
        if (self->part_counts[id])
            hits[run->edges.count++] = (struct edge_hit){id, self->part_counts[id]};
        run->branches += self->part_counts[id];
    }
    self->hit_count += run->edges.count;
}

void trace_edges_decode_run(struct trace_edges *self, struct run_trace trace, struct run *run)
{
    keep(self, trace, self->startup_size);
    self->has_run = true;
    // Nobody takes a hang's edges for a whole path, and each try would cost a time-out.
    bool is_hang = run->outcome == OUTCOME_HANG;
    if (is_hang)
        trace.flaws = 0;
    struct edge_set edges = {0};
    const char *flaw = decode(self, trace, &edges);
    self->unlucky &= !is_hang;
    if (flaw && !is_hang)
        *run = (struct run){OUTCOME_LOST, run->outcome == OUTCOME_CRASH ? run->code : 0,
                            .why_lost = flaw};
    else
        store_hits(self, edges, run);
    trace_edges_forget_parts(self);
}

bool trace_edges_run_batch(struct executor *executor,
                           bool (*run_one)(struct executor *executor, struct input input,
                                           struct run *run, struct error *error),
                           const struct input *inputs, size_t count, struct run *runs,
                           struct error *error)
{
    struct trace_edges *self = executor->traces;
    self->hit_count = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t tries = 0;
        do {
            self->unlucky = false; // a try may leave no trace at all
            if (!run_one(executor, inputs[i], &runs[i], error))
                return false;
            runs[i].retries = tries++;
        } while (self->unlucky && tries <= MAX_RETRIES && !executor->request.no_retries);
        if (runs[i].why_lost) {
            error_set(&self->why_lost[i], "%s", runs[i].why_lost);
            runs[i].why_lost = self->why_lost[i].message;
        }
    }
    runs_point_at_hits(runs, count, self->hits);
    return true;
}

bool trace_edges_save(const struct trace_edges *self, const char *path, struct error *error)
{
    struct trace_file file = {self->origin, self->setup, self->capture_flaws,
                              .packets = self->packets, .packet_size = self->packet_size};
    bool ok = true;
    for (size_t i = 0; ok && i < self->images.count; i++) {
        const struct code_image *image = self->images.items[i];
        ok = trace_file_add_module(&file, image->path, image->bias, image->traced, error);
    }
    ok = ok && trace_file_write(&file, path, error);
    trace_file_close(&file);
    return ok;
}
