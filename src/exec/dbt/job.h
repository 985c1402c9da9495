// A batch on its way through the fork server: its inputs go into the shared memory, and what
// workers leave there becomes its runs. The target can write there too, so all of it is checked.
#pragma once

#include "exec/executor.h"
#include "instrument/cmplog/reader.h"
#include "instrument/edges/slots.h"

// A zeroed struct with the first four fields set is ready for job_begin.
struct job {
    struct shared *shared;
    struct slots *slots;
    struct edge_table *edges;
    struct cmplog_reader cmplog_reader;
    const struct space *checked_space; // set under the heap checker
    bool has_allocator;                // for that to stand in for

    const struct input *inputs;
    struct run *runs;
    uint32_t count;
    uint32_t done;         // runs that have been recorded
    uint64_t restores;     // runs, of all batches, that a worker has reported itself
    struct edge_hit *hits; // of the runs, one after another
    size_t hit_count, hit_capacity;
    struct error why_lost[BATCH_MAX_INPUTS];
    struct heap_fault heap_faults[BATCH_MAX_INPUTS];
};

void job_close(struct job *job);

// Ends the life of the last batch's edge sets and messages.
// Keeps the operands of all other sites out of the cmp map.
void job_listen(struct job *job, struct site_list sites);

void job_begin(struct job *job, const struct input *inputs, size_t count, struct run *runs);
// Gives the runs their edge sets, once all are recorded.
void job_end(struct job *job);

// Points the next worker at the first run that is not recorded.
void job_resume(const struct job *job);
// Records the runs that the worker has reported. False if its report makes no sense.
bool job_collect(struct job *job, bool *wrote_files);
// Records the run that a worker was in when it ended, of which `run` has the outcome.
void job_record_ending(struct job *job, struct run run);
// Gives up on the next run. `why` is NULL after a request to stop.
void job_record_lost(struct job *job, const char *why);

// Takes the counts that no run owns: those before the snapshot. The caller frees the hits.
struct edge_hit *job_take_counts(struct job *job, uint32_t *count);
