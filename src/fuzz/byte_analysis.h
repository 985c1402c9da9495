// Truzz's byte analysis of one input, driven by an executor.
#pragma once

#include "exec/executor.h"

struct analysis_options {
    float threshold;       // an interval whose fitness is above this is split; 0 to 1
    uint32_t min_interval; // bytes; an interval no longer than this is never split; at least 1
    float floor;           // Lp, the least probability of any byte; above 0, at most 1
    bool is_session;       // its separators are never inverted
};

#define ANALYSIS_DEFAULTS                                                                          \
    ((struct analysis_options){.threshold = 0.2F, .min_interval = 1, .floor = 0.05F})

struct byte_report {
    float *fitness;     // for each byte
    float *probability; // for each byte: that a mutation of it is accepted
    uint32_t edges;     // that the unchanged input covers
    uint64_t probes;    // runs that it took
};

// Analyses the whole input, with no budget. An input that itself
// crashes is analysed like any other; one that hangs, is lost or covers nothing is an error.
bool byte_report_open(struct byte_report *report, struct executor *executor, struct request request,
                      struct input input, const struct analysis_options *options,
                      struct error *error);
void byte_report_close(struct byte_report *report);
