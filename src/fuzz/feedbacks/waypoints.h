// FuzzFactory's feedback. A domain maps each run to values under keys, and a reducer folds the
// values of all runs into one for each key. An input that changes the fold is a waypoint: it is
// queued, and favoured for as long as it is the last to have changed that key.
#pragma once

#include "fuzz/host.h"

enum reducer {
    REDUCE_MAX,
    REDUCE_LOG_BUCKETS, // the union of the values' highest bits
};

// One run's values. Keys are dense, and those that are not mentioned have the value 0.
struct scores;

void scores_add(struct scores *scores, uint32_t key, uint64_t value);
void scores_raise(struct scores *scores, uint32_t key, uint64_t value);

typedef void domain_measure(const struct fuzzer_options *options, const struct run *run,
                            struct scores *scores);

// The options are copied.
struct feedback *waypoint_feedback(domain_measure *measure, enum reducer reducer,
                                   const struct fuzzer_options *options);
