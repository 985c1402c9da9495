// The text of the files that describe a campaign, in the forms that AFL's tools read.
#pragma once

#include <stdio.h>
#include <time.h>

#include "fuzz/fuzzer.h"
#include "store/history.h"
#include "store/stats_file.h"

struct target;

// What the records say of a run of a campaign, beside its figures.
struct campaign_facts {
    char *const *invocation; // our command line
    char *const *command;    // TARGET ARGS, with @@ in place
    const char *function;    // --function; or NULL
    const char *name;        // of the instance (-M or -S); or NULL
    bool is_main;            // -M
    const char *extension;   // of saved inputs; or NULL
    const char *trace, *reset;
    const struct target *target; // NULL until the target has started
    uint64_t random_seed;
    int cpu;                          // -1 if not pinned
    time_t start_time;                // of this run
    const struct stats_file *earlier; // how the runs before it ended; the store sets this
};

void record_cmdline(FILE *out, const struct campaign_facts *facts);
void record_function(FILE *out, const struct campaign_facts *facts);
void record_setup(FILE *out, const struct campaign_facts *facts);
void record_directory(FILE *out, const struct campaign_facts *facts);
void record_environment(FILE *out, const struct campaign_facts *facts);
void record_crash_readme(FILE *out, const struct campaign_facts *facts);

void record_stats(FILE *out, const struct campaign_facts *facts, const struct fuzzer_stats *stats,
                  const struct history *history);

void record_plot_header(FILE *out);
void record_plot_row(FILE *out, const struct fuzzer_stats *stats, double execs_per_second);

// The percentage of edges that behave the same whenever an input is run again.
double stability(const struct fuzzer_stats *stats);
