// A campaign on disk, laid out as AFL lays it out. docs/reference.md describes the format.
#pragma once

#include "store/earlier_runs.h"
#include "store/records.h"
#include "target/contexts.h"

#define CHECKPOINT_FILE "state"

// An entry's file has the same id as the entry, unless earlier files were deleted or left out.
struct queue_file {
    uint32_t id;
    char *path; // for when the entry is trimmed; NULL if an earlier run saved it
};

struct store {
    struct instance instance;
    struct campaign_facts facts; // may be completed until the first store_record
    struct earlier_runs earlier;
    const struct contexts *contexts; // of the findings; or NULL for `facts.extension` alone
    uint32_t next_ids[FINDING_KINDS];
    struct queue_file *queue; // by entry id
    size_t queue_count, queue_capacity;
    struct moment plotted; // the last row of plot_data
    bool described;        // cmdline and its like are this run's
    bool worth_keeping;    // it was there before, or holds more than copies of the seeds
};

// Claims the instance in `output`, or if that is NULL in place_default_output. A campaign that is
// there already, ours or AFL's, is carried on: none of its findings is ever changed.
bool store_open(struct store *store, const char *output, const struct campaign_facts *facts,
                const struct log *log, struct error *error);
// A campaign that never began and found nothing is removed.
void store_close(struct store *store);

// Makes a file of the earlier queue that of the next entry, whose id it gives.
uint32_t store_adopt(struct store *store, uint32_t file_id);
// The id in the name of an entry's file, which after resuming may differ from the entry's.
uint32_t store_file_id(const struct store *store, uint32_t entry);

// The finding has this run's ids and times, and its file gets the whole campaign's. A crash that
// cannot be saved is put in a temporary file, which the error names.
bool store_save(struct store *store, const struct finding *finding, struct error *error);
// Gives a queue entry new contents, unless an earlier run saved it.
bool store_replace(struct store *store, uint32_t id, struct input input, struct error *error);

// Writes fuzzer_stats and adds a row to plot_data, from the whole campaign's figures. The first
// call marks the campaign as begun; AFL's tools divide by the size of the queue, so it must not be
// empty by then.
bool store_record(struct store *store, const struct fuzzer_stats *stats,
                  const struct history *history, struct error *error);
