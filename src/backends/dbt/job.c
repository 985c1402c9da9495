#include "backends/dbt/job.h"

#include <string.h>

void job_begin(struct job *job, const struct input *inputs, size_t count, struct run *runs)
{
    job->inputs = inputs;
    job->runs = runs;
    job->count = (uint32_t)count;
    job->done = 0;
    CALL_CLIENTS(job->clients, begin_batch);
    job->shared->batch.count = 0;
}

static void load_inputs(const struct job *job)
{
    struct shared_batch *batch = &job->shared->batch;
    uint8_t *data = (uint8_t *)(job->shared + 1);
    uint32_t end = job->done;
    for (uint32_t offset = 0; end < job->count && job->inputs[end].size <= INPUT_MAX_SIZE - offset;
         end++) {
        struct input input = job->inputs[end];
        batch->inputs[end].offset = offset;
        batch->inputs[end].size = input.size;
        if (input.size)
            memcpy(data + offset, input.data, input.size);
        offset += input.size;
    }
    batch->count = end;
}

bool job_end(struct job *job, struct error *error)
{
    for (size_t id = 0; id < CLIENT_COUNT; id++) {
        struct client *client = job->clients->by_id[id];
        if (client && client->end_batch && !client->end_batch(client, job->runs, job->count, error))
            return false;
    }
    return true;
}

void job_resume(const struct job *job)
{
    struct results *results = &job->shared->results;
    if (job->done >= job->shared->batch.count)
        load_inputs(job);
    results->done = job->done;
    results->doubted = 0;
    results->notes = (struct run_notes){0};
    CALL_CLIENTS(job->clients, resume);
}

static void record(struct job *job, struct run run, struct run_notes notes, bool reported)
{
    if (run.outcome == OUTCOME_EXIT && notes.crash_signal && notes.crash_signal < NSIG) {
        run.outcome = OUTCOME_CRASH;
        run.exits_anyway = true;
        run.exit_status = run.code;
        run.code = notes.crash_signal;
    }
    if (run.outcome == OUTCOME_EXIT && notes.ending == ENDING_DEADLOCK)
        run = (struct run){OUTCOME_HANG, .is_deadlock = true};
    run.was_idle = notes.ending == ENDING_IDLE;
    run.had_threads = notes.had_threads;
    run.had_children = notes.had_children;
    run.read_past_end = notes.read_past_end;
    run.skipped_ms = notes.skipped_ms;
    run.read_input = notes.read_input;
    run.used_socket = notes.used_socket;
    CALL_CLIENTS(job->clients, read_run, &run, job->done, reported);
    job->runs[job->done++] = run;
}

bool job_collect(struct job *job, bool *wrote_files)
{
    struct results *results = &job->shared->results;
    // Pairs with the worker's store after each run.
    uint32_t done = atomic_load_explicit(&results->done, memory_order_acquire);
    uint32_t doubted = results->doubted;
    job->is_doubted = doubted && doubted <= done;
    done = job->is_doubted ? doubted : done;
    *wrote_files |= job->is_doubted;
    if (done < job->done || done > job->shared->batch.count)
        return false;
    while (job->done < done) {
        struct result result = results->runs[job->done];
        record(job, (struct run){OUTCOME_EXIT, .code = result.exit_status}, result.notes, true);
        *wrote_files |= result.notes.wrote_files;
        job->restores++;
    }
    return true;
}

void job_record_ending(struct job *job, struct run run)
{
    record(job, run, job->shared->results.notes, false);
}

void job_record_lost(struct job *job, const char *why)
{
    struct error *kept = &job->why_lost[job->done];
    if (why)
        error_set(kept, "%s", why);
    job->runs[job->done++] = (struct run){OUTCOME_LOST, .why_lost = why ? kept->message : NULL};
}
