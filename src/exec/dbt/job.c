#include "exec/dbt/job.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "exec/runs.h"
#include "instrument/heapcheck/reader.h"

void job_close(struct job *job)
{
    free(job->hits);
    cmplog_reader_close(&job->cmplog_reader);
}

void job_listen(struct job *job, struct site_list sites)
{
    uint8_t *muted = job->shared->cmp_map.muted;
    size_t known = job->cmplog_reader.sites->count;
    memset(muted, sites.count ? OPERANDS_PER_SITE : 0, known);
    for (size_t i = 0; i < sites.count; i++)
        if (sites.ids[i] < known)
            muted[sites.ids[i]] = 0;
}

void job_begin(struct job *job, const struct input *inputs, size_t count, struct run *runs)
{
    job->inputs = inputs;
    job->runs = runs;
    job->count = (uint32_t)count;
    job->done = 0;
    job->hit_count = 0;
    job->cmplog_reader.count = 0;

    struct shared_batch *batch = &job->shared->batch;
    uint32_t offset = 0;
    for (size_t i = 0; i < count; i++) {
        batch->inputs[i].offset = offset;
        batch->inputs[i].size = inputs[i].size;
        if (inputs[i].size)
            memcpy(batch->data + offset, inputs[i].data, inputs[i].size);
        offset += inputs[i].size;
    }
    batch->count = job->count;
}

// Only now have the arrays of hits and operands stopped moving.
void job_end(struct job *job)
{
    runs_point_at_hits(job->runs, job->count, job->hits);
    for (size_t i = 0, first = 0; i < job->count; first += job->runs[i++].operands.count)
        job->runs[i].operands.items =
            job->runs[i].operands.count ? job->cmplog_reader.items + first : NULL;
}

void job_resume(const struct job *job)
{
    struct results *results = &job->shared->results;
    results->done = job->done;
    results->hit_count = 0;
    results->notes = (struct run_notes){0};
    results->heap.claimed = results->heap.written = false;
    job->shared->cmp_map.run = (struct cmp_map_span){0};
}

static void record(struct job *job, struct run run, struct run_notes notes,
                   const struct slot_hit *hits, uint32_t hit_count, struct cmp_map_span operands)
{
    RESERVE(job->hits, job->hit_capacity, job->hit_count + hit_count + 1);
    run.edges.count = slots_name(job->slots, job->edges, hits, hit_count,
                                 job->hits + job->hit_count, &run.branches);
    if (job->shared->cache.site_count)
        run.operands.count =
            cmplog_reader_read(&job->cmplog_reader, &job->shared->cmp_map, operands);
    if (run.outcome == OUTCOME_EXIT && notes.crash_signal && notes.crash_signal < NSIG) {
        run.outcome = OUTCOME_CRASH;
        run.exits_anyway = true;
        run.exit_status = run.code;
        run.code = notes.crash_signal;
    }
    run.heap_checked = job->has_allocator;
    run.read_input = notes.read_input;
    run.used_socket = notes.used_socket;
    job->hit_count += run.edges.count;
    job->runs[job->done++] = run;
}

bool job_collect(struct job *job, bool *wrote_files)
{
    struct results *results = &job->shared->results;
    // Pairs with the worker's store after each run.
    uint32_t done = atomic_load_explicit(&results->done, memory_order_acquire);
    if (done < job->done || done > job->count)
        return false;
    while (job->done < done) {
        struct result result = results->runs[job->done];
        if (result.hit_count > MAX_SLOTS || result.first_hit > MAX_RESULT_HITS - result.hit_count)
            return false;
        record(job, (struct run){OUTCOME_EXIT, .code = result.exit_status}, result.notes,
               results->hits + result.first_hit, result.hit_count, result.operands);
        *wrote_files |= result.notes.wrote_files;
        job->restores++;
    }
    return true;
}

// Gives the number of hits, which are at the start of results.hits.
static uint32_t collect_counts(struct shared *shared)
{
    return counters_collect(&shared->counters, shared->cache.group_count, shared->results.hits);
}

void job_record_ending(struct job *job, struct run run)
{
    struct results *results = &job->shared->results;
    struct heap_fault *fault = &job->heap_faults[job->done];
    if (job->checked_space && heap_report_read(&results->heap, job->checked_space, fault))
        run = (struct run){OUTCOME_CRASH, .code = SIGABRT, .heap_fault = fault};
    record(job, run, results->notes, results->hits, collect_counts(job->shared),
           job->shared->cmp_map.run);
}

void job_record_lost(struct job *job, const char *why)
{
    struct error *kept = &job->why_lost[job->done];
    if (why)
        error_set(kept, "%s", why);
    job->runs[job->done++] = (struct run){OUTCOME_LOST, .why_lost = why ? kept->message : NULL};
}

struct edge_hit *job_take_counts(struct job *job, uint32_t *count)
{
    uint32_t found = collect_counts(job->shared);
    uint64_t branches = 0;
    struct edge_hit *hits = allocate(found, sizeof *hits);
    *count = slots_name(job->slots, job->edges, job->shared->results.hits, found, hits, &branches);
    return hits;
}
