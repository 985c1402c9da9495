// The options of every command, parsed and explained from one table.
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "campaign/campaign.h"
#include "exec/exit_set.h"
#include "fuzz/byte_analysis.h"
#include "target/back_ends.h"
#include "target/workload.h"

// Each option belongs to one group, and each command takes some of the groups.
enum option_group {
    OPTIONS_INPUT = 1 << 0,
    OPTIONS_CAMPAIGN = 1 << 1,
    OPTIONS_STRATEGY = 1 << 2,
    OPTIONS_ANALYSIS = 1 << 3,
    OPTIONS_TARGET = 1 << 4,
    OPTIONS_TRACING = 1 << 5,
    OPTIONS_GENERAL = 1 << 6,
    OPTIONS_DECODING = 1 << 7,
    OPTIONS_RECORDING = 1 << 8,
    OPTIONS_TRACE_FILE = 1 << 9, // a command with these takes an operand in place of a target
    OPTIONS_DOCTOR = 1 << 10,
    OPTIONS_OPERAND = 1 << 11, // no option: one word such as DIR, ahead of any `-- TARGET`
    OPTIONS_JSON = 1 << 12,
    OPTIONS_PARALLEL = 1 << 13,
    OPTIONS_METRICS = 1 << 14,
    OPTIONS_TRIAGE = 1 << 15,
    OPTIONS_TMIN = 1 << 16,
    OPTIONS_CMIN = 1 << 17,
    OPTIONS_REPORT = 1 << 18,
    OPTIONS_CLUSTER = 1 << 19,
    OPTIONS_COMPARE = 1 << 20,
    OPTIONS_HEAP = 1 << 21,
    OPTIONS_CANDIDATES = 1 << 22,
    OPTIONS_SCHEDULE = 1 << 23,
    OPTIONS_RUN = 1 << 24,
    OPTIONS_FIELDS = 1 << 25,

    OPTIONS_OF_OPERANDS = OPTIONS_TRACE_FILE | OPTIONS_OPERAND,
    OPTIONS_OF_CAMPAIGNS = OPTIONS_INPUT | OPTIONS_CAMPAIGN | OPTIONS_PARALLEL | OPTIONS_CLUSTER |
                           OPTIONS_STRATEGY | OPTIONS_ANALYSIS | OPTIONS_TARGET | OPTIONS_TRACING |
                           OPTIONS_DECODING | OPTIONS_HEAP,
};

// NULL-terminated once it has an item.
struct word_list {
    const char **items;
    size_t count, capacity;
};

void word_list_add(struct word_list *list, const char *word);

struct number {
    uint64_t value;
    bool given;
};

struct fraction {
    double value;
    bool given;
};

struct timeout {
    uint32_t ms;     // 0 if not given
    bool is_ceiling; // MS+: calibrate, but to no more than this
};

struct compare_options {
    const struct back_end *traces[2]; // NULL is auto
    size_t traces_named;
    const char *program; // of the second side, if that has its own
    struct number analysed, timing_ms;
    bool html;
};

enum toggle {
    TOGGLE_DEFAULT,
    TOGGLE_ON,
    TOGGLE_OFF,
};

// What was typed. Whatever was not is zero, and the commands supply the defaults.
struct options {
    char *const *invocation; // our whole command line
    char *const *target;     // TARGET ARGS; NULL if there is none
    const char *input, *output;

    struct number jobs; // 0 for auto
    struct instance_name instance;
    struct word_list foreign;
    struct cluster_access cluster;
    bool must_resume; // -i -
    bool stop_on_crash;
    const char *baseline;

    struct number seconds, executions, random_seed, min_length, max_length;
    struct word_list dictionaries;
    const char *host, *grammar;
    struct number schedule, pacemaker_minutes; // the first counts from SCHEDULE_FAST
    unsigned domains;                          // of enum domain
    struct exit_set valid_exits;
    const char *error_sites, *changes;
    enum toggle deterministic;
    bool no_byte_analysis, no_seed_rank;

    struct number heap_check; // enum heap_check_mode

    struct fraction threshold, floor;
    struct number min_interval;

    struct timeout timeout;
    struct number memory_mb, thread_schedule;
    const char *sysroot, *extension, *sidecars, *input_file, *input_place, *function, *start_input;
    const char *port;
    struct exit_set crash_exits;
    struct word_list writable;
    bool allow_network, no_sandbox;

    const struct back_end *trace; // NULL is auto
    unsigned reset, decoder;      // enum reset_mode, enum decoder_kind
    struct word_list modules, skipped_modules;
    struct word_list allocators;

    struct number soft_interrupts, soft_overflows;
    bool soft_long_tnt;

    const char *operand, *raw_trace;
    struct word_list elf_images, raw_images;

    struct compare_options compare;

    const char *drcov, *pcap;
    bool native;
    bool json, text, prometheus, fields;
    bool sarif, no_minimise, no_hangs;
    bool edges_only, keep_hang, only_crashes, any_outcome;
    bool all_candidates;
    bool self_test;
    bool help, version;
    struct number generate; // enum manual_kind
};

// Parses NULL-terminated `words` into a zeroed struct, up to `--` or the first word that is no
// option; the rest is the target. `groups` are those that the command takes. If it takes an
// operand, options may follow that, and only `--` starts a target. The options point into `words`,
// and must be closed even after a failure.
bool options_parse(struct options *options, char *const *words, unsigned groups,
                   struct error *error);
void options_close(struct options *options);

// The defaults of byte analysis, changed as the options say.
struct analysis_options options_analysis(const struct options *options);

struct target_config options_target(const struct options *options);
void options_open_workload(const struct options *options, struct workload *workload);

struct option_help {
    const char *heading, *name, *value, *help; // `value` is NULL if it takes none
    size_t row;                                // tells apart two options of one name
};

// The options of these groups, or of all, by heading and up to one whose name is NULL. The caller
// frees the list.
struct option_help *options_list(unsigned groups);
struct option_help *options_list_all(void);

// Lists the options of these groups, for --help.
void options_explain(FILE *out, unsigned groups);
