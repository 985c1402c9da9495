// How a campaign went, from the fuzzer_stats and plot_data of all its instances together.
#pragma once

#include <stdint.h>

#include "archive/archive.h"

enum {
    TIMELINE_POINTS = 241, // about one for every two pixels of a chart
};

struct timeline {
    uint64_t seconds;   // from the first instance's start to the last update of any
    uint64_t started;   // Unix time; 0 if unknown
    uint64_t last_find; // seconds after the start; 0 is never
    uint64_t execs;
    uint64_t passed, rejected; // runs that exited with 0 and with another status, where counted
    size_t running;            // instances

    // At even steps from 0 to `seconds`, if there is anything to plot.
    bool has_history;
    double edges[TIMELINE_POINTS];   // of the instance that had the most; they share their finds
    double speed[TIMELINE_POINTS];   // executions a second, summed
    double crashes[TIMELINE_POINTS]; // saved, summed
};

// Whatever is missing or malformed is left out.
void timeline_read(struct timeline *timeline, const struct archive *archive);
