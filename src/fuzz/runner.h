// Every execution of a campaign passes through here: it is counted, the limits are watched, and
// the listener gets its ticks.
#pragma once

#include "fuzz/fuzzer.h"

enum {
    BRANCHES_PER_MICRO = 100, // in the model of effort
    MAX_LOST_REASONS = 32,    // that are logged; a reason may hold an address, and so be endless
};

// While a slow entry is fuzzed, each run counts as an average one, so that stages treat it as they
// would any other. The rest of the cost is left out of the campaign's effort.
struct slow_turn {
    bool is_on;
    uint64_t effort, runs; // when it began
    double mean_effort;
    uint64_t left_out; // over all turns
};

struct runner {
    struct fuzzer_setup setup;
    struct post_processing *post_processing; // or NULL
    struct fuzzer_stats stats;
    uint64_t started_us, next_tick_ms;
    uint64_t next_import_ms;
    uint64_t runs, work; // since it was opened; the work is in branches
    uint64_t effort_aside;
    uint64_t next_file_check_ms;
    uint64_t each_us;          // the mean time of the last batch's runs
    uint64_t branches_each;    // likewise
    uint32_t context;          // the selected one
    uint32_t round_timeout_ms; // what the entry being fuzzed needs, if more than the campaign's
    struct slow_turn slow;
    uint32_t unearned_edges; // from other fuzzers or other entries, which raise no entry's rank
    bool no_retries;         // as in struct request
    bool has_crash;          // a saved one has crashed the target since the runner was opened
    bool cmplog_is_missed;   // the user has been told that there is none
    bool cmplog_on_all;      // every run is made by the cmplog executor too, which adds what it saw
    char *lost_reasons[MAX_LOST_REASONS];
    size_t lost_reason_count;
};

void runner_open(struct runner *runner, const struct fuzzer_setup *setup);
void runner_close(struct runner *runner);

// Whether the harness has asked for the input of this exit to stay out of the queue.
static inline bool runner_rejects(const struct runner *runner, const struct run *run)
{
    return run->code && run->code == runner->setup.rejecting_status;
}

// The campaign's time-out, which is `stats.timeout_ms`, or the round's.
uint32_t runner_timeout_ms(const struct runner *runner);
// Runs under that time-out.
bool runner_run(struct runner *runner, const struct input *inputs, size_t count, struct run *runs,
                struct error *error);

// The same, with `known` as in struct request.
bool runner_run_for_news(struct runner *runner, const struct novelty *known,
                         const struct input *inputs, size_t count, struct run *runs,
                         struct error *error);
// Whether such a batch may have up to LONG_BATCH_INPUTS, and runs are short enough for that to pay.
bool runner_wants_long_batches(const struct runner *runner);

// Runs one input `count` times, with at least PATIENT_TIMEOUT_MS.
bool runner_repeat_here(struct runner *runner, struct input input, size_t count, struct run *runs,
                        struct error *error);
// The same, starting in a fresh worker.
bool runner_repeat(struct runner *runner, struct input input, size_t count, struct run *runs,
                   struct error *error);
// The same, once, and a request to stop waits for it.
bool runner_insist(struct runner *runner, struct input input, struct run *run, struct error *error);

// Runs under the cmplog executor. If there is none, or it breaks, the runs are lost and the
// campaign goes on.
void runner_cmplog(struct runner *runner, const struct input *inputs, size_t count,
                   struct site_list sites, struct run *runs);

// What the campaign has taken so far, in microseconds, less what has been set aside. One that must
// repeat goes by a model.
uint64_t runner_effort(const struct runner *runner);

// Likewise for each execution.
double runner_mean_effort(const struct runner *runner);
// Takes back the effort since it was `began`, for work that has a budget of its own. Otherwise
// the stage that happens to be running would pay.
void runner_set_aside(struct runner *runner, uint64_t began);

void runner_begin_slow_turn(struct runner *runner);
// Gives what the turn has really cost.
uint64_t runner_end_slow_turn(struct runner *runner);

// As in struct target_control.
enum file_change runner_check_files(struct runner *runner, struct error *why);
bool runner_tick(struct runner *runner, struct error *error);

// Counts and numbers a fault, stamps any finding with the time, and hands it to the listener.
bool runner_report(struct runner *runner, struct finding finding, struct error *error);

bool runner_was_stopped(const struct runner *runner);
bool runner_has_new_crash(const struct runner *runner);

// It has one, and that is to end the campaign.
bool runner_stops_at_crash(const struct runner *runner);
// Stopped, at -E or -V, or at such a crash.
bool runner_is_done(const struct runner *runner);
