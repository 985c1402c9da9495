// Reads fuzzer_stats, whether we wrote it or AFL did.
#pragma once

#include "fuzz/fuzzer.h"

// A key that is missing or garbled reads as 0.
struct stats_file {
    struct fuzzer_stats stats; // without the `last_` times, which are here as dates
    uint64_t start_time, last_update, last_find, last_crash, last_hang; // Unix seconds
    uint64_t recent_rate; // executions a second, over the last minute
};

void stats_file_parse(struct stats_file *file, const char *text);

// False, with everything 0, if the instance at `path` has no such file.
bool stats_file_read(struct stats_file *file, const char *path);
