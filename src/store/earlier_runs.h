// The earlier runs of a campaign, as its directory shows them. A campaign counts from 0 in each
// run, and the past is added to whatever is stored or shown.
#pragma once

#include "store/history.h"
#include "store/instance.h"
#include "store/listing.h"
#include "store/stats_file.h"

// A zeroed struct is the past of a new campaign.
struct past {
    struct stats_file recorded; // and brought up to date with what was saved after the record
    struct listing saved[FINDING_KINDS];
};

bool past_open(struct past *past, const struct instance *instance, struct error *error);
void past_close(struct past *past);

// The figures of the whole campaign, from those of this run.
struct campaign_stats past_add(const struct past *past, const struct campaign_stats *run);

// The moment at which this run began.
struct moment past_end(const struct past *past);
