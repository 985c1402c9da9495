// Whoever watches a campaign: the user's terminal, or the process that leads the workers of -j.
#pragma once

#include "fuzz/fuzzer.h"

// One of the workers of -j.
struct worker_row {
    char *name;
    const char *strategy;
    struct fuzzer_stats stats;
    uint64_t rate; // executions a second, lately
    bool running;
    unsigned restarts;
};

// One with state embeds this as its first member.
struct display {
    struct log log;
    // Says in a few words how the target is run: before `begin`, and whenever that changes.
    void (*label)(struct display *self, const char *text);
    // The start-up is over, and findings go to `path`.
    void (*begin)(struct display *self, const char *path);
    // The whole campaign's figures, many times a second.
    void (*update)(struct display *self, const struct fuzzer_stats *stats);

    const struct worker_row *workers; // the launcher of -j sets these
    size_t worker_count;
};
