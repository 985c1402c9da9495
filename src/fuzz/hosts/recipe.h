// A recipe composes a host of parts. Each is in the file of its name, and listed in host.c.
#pragma once

#include "fuzz/parts.h"

// The options that only some hosts have a use for.
enum host_option {
    TAKES_SCHEDULE = 1 << 0,  // -p
    TAKES_PACEMAKER = 1 << 1, // -L
    TAKES_DOMAINS = 1 << 2,   // --domain
};

struct recipe {
    const char *name;
    unsigned takes; // of enum host_option
    // Finds any other mistake in the options. May be NULL.
    bool (*check)(const struct fuzzer_options *options, struct error *error);
    // Makes the stage of byte analysis. NULL stands for the paper's.
    struct stage *(*analysis)(void);
    // Finds edge coverage, trimming and byte analysis already in place.
    void (*compose)(struct host *host, const struct fuzzer_options *options);
};

extern const struct recipe auto_host, afl_host, aflfast_host, mopt_host, fuzzfactory_host,
    neuzz_host, greyone_host;

void host_add_stage(struct host *host, struct stage *stage);
void host_add_feedback(struct host *host, struct feedback *feedback);

// The deterministic stages, within a budget unless -D lifts it.
struct stage *afl_walk(const struct fuzzer_options *options);

// Havoc and splice, with the host's mutator.
void host_add_havoc_stages(struct host *host);
