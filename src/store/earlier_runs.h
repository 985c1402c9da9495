// The earlier runs of a campaign, as its directory shows them. A campaign counts from 0 in each
// run, and the past is added to whatever is stored or shown.
#pragma once

#include "store/history.h"
#include "store/instance.h"
#include "store/listing.h"
#include "store/stats_file.h"

// A zeroed struct is the past of a new campaign.
struct earlier_runs {
    struct stats_file recorded; // and brought up to date with what was saved after the record
    struct listing saved[FINDING_KINDS];
};

bool earlier_runs_open(struct earlier_runs *earlier, const struct instance *instance,
                       struct error *error);
void earlier_runs_close(struct earlier_runs *earlier);

// The figures of the whole campaign, from those of this run.
struct fuzzer_stats earlier_runs_add(const struct earlier_runs *earlier,
                                     const struct fuzzer_stats *run);

// The moment at which this run began.
struct moment earlier_runs_end(const struct earlier_runs *earlier);
