// A batch on its way through the fork server: its inputs go into the shared memory, and what
// workers leave there becomes its runs. The target can write there too, so all of it is checked.
#pragma once

#include "instrument/client.h"

// A zeroed struct with the first two fields set is ready for job_begin.
struct job {
    struct shared *shared;
    struct clients *clients;

    const struct input *inputs;
    struct run *runs;
    uint32_t count;
    uint32_t done;     // runs that have been recorded
    bool is_doubted;   // the worker has gone on from there, but perhaps not from the snapshot
    uint64_t restores; // runs, of all batches, that a worker has reported itself
    struct error why_lost[LONG_BATCH_INPUTS];
};

// Ends the life of the last batch's edge sets and messages.
void job_begin(struct job *job, const struct input *inputs, size_t count, struct run *runs);
// Completes the runs, once all are recorded.
bool job_end(struct job *job, struct error *error);

// Points the next worker at the first run that is not recorded.
void job_resume(const struct job *job);
// Records the runs that the worker has reported. False if its report makes no sense.
bool job_collect(struct job *job, bool *wrote_files);
// Records the run that a worker was in when it ended, of which `run` has the outcome.
void job_record_ending(struct job *job, struct run run);
// Gives up on the next run. `why` is NULL after a request to stop.
void job_record_lost(struct job *job, const char *why);
