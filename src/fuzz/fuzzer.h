// The fuzzing loop: open it, give it seeds, run it. It reports to a listener and knows nothing
// of files or terminals.
#pragma once

#include "base/log.h"
#include "coverage/edge_table.h"
#include "exec/executor.h"
#include "exec/exit_set.h"
#include "fuzz/byte_analysis.h"
#include "fuzz/dictionary.h"
#include "model/modules.h"
#include "model/stamp.h"

#define NO_ENTRY UINT32_MAX

enum deterministic_mode {
    DETERMINISTIC_BUDGETED, // a small share of all executions
    DETERMINISTIC_FULL,     // -D: every stage in full on every entry
    DETERMINISTIC_OFF,      // -z
};

// AFLFast's power schedules, in the order of -p's choices.
enum schedule {
    SCHEDULE_DEFAULT, // the host's own
    SCHEDULE_FAST,
    SCHEDULE_COE,
    SCHEDULE_EXPLORE,
    SCHEDULE_EXPLOIT,
    SCHEDULE_LIN,
    SCHEDULE_QUAD,
};

// FuzzFactory's domains, in the order of --domain's choices.
enum domain {
    DOMAIN_CMP = 1 << 0,
    DOMAIN_MEM = 1 << 1,
    DOMAIN_PERF = 1 << 2,
    DOMAIN_SLOW = 1 << 3,
    DOMAIN_VALID = 1 << 4,
    DOMAIN_DIFF = 1 << 5,
};

// Which inputs are run again under the heap checker.
enum heap_check_mode {
    HEAP_CHECK_ALL,
    HEAP_CHECK_NEW, // seeds, new entries, and a sample of the others
    HEAP_CHECK_OFF,
};

struct host;

// fuzzer_defaults in hosts/hosts.h gives the usual ones.
struct fuzzer_options {
    const struct recipe *host;       // --host
    uint64_t random_seed;            // -s; the caller draws one if the user gave none
    uint64_t max_execs;              // -E; 0 is no limit
    uint64_t max_seconds;            // -V; 0 is no limit
    uint32_t timeout_ms;             // -t; 0 calibrates it from the seeds
    uint32_t min_length, max_length; // -g and -G, in bytes; see lengths.h for a -G of 0
    enum deterministic_mode deterministic;
    enum heap_check_mode heap_check;
    enum schedule schedule;                      // -p
    uint32_t pacemaker_minutes;                  // -L, if `pacemaker_given`
    unsigned domains;                            // --domain: of enum domain; 0 if not given
    struct exit_set valid_exits;                 // --valid-exit
    const char *error_sites_path, *changes_path; // --error-sites and --changed; or NULL
    struct places *error_sites, *changes;        // what those files name, once the target is known
    struct analysis_options analysis;
    bool pacemaker_given;
    bool random_seed_given;                  // with -E, asks for a campaign that repeats exactly
    bool stop_at_crash;                      // --stop-on-crash
    bool timeout_is_ceiling;                 // -t MS+
    bool byte_analysis;                      // false for --no-byte-analysis
    bool seed_rank;                          // false for --no-seed-rank
    bool guesses_grammar;                    // there is no --grammar
    const struct dictionary *dictionary;     // -x; or NULL
    const struct grammar *grammar;           // --grammar; or NULL
    struct custom_mutators *custom_mutators; // or NULL
    // Adds the parts for those two, and for `changes`, to the host. May be NULL.
    void (*extend)(struct host *host, const struct fuzzer_options *options);
    const volatile sig_atomic_t *stop; // ends the campaign cleanly once non-zero; or NULL
};

// Then no choice may depend on the clock.
static inline bool fuzzer_must_repeat(const struct fuzzer_options *options)
{
    return options->random_seed_given && options->max_execs;
}

// Refuses values that contradict each other. fuzzer_open does so too.
bool fuzzer_check_options(const struct fuzzer_options *options, struct error *error);

enum finding_kind {
    FINDING_QUEUE,
    FINDING_CRASH,             // crashed natively too, or has a heap fault, or needs a schedule
    FINDING_UNCONFIRMED_CRASH, // crashed only under the tracing executor
    FINDING_HANG,
};

enum {
    FINDING_KINDS = FINDING_HANG + 1
};

// How an input came to be, in the terms of AFL's file names.
struct origin {
    const char *seed_name; // orig:, for an initial seed; then the rest is unset. Otherwise NULL
    const char *peer;      // sync:, for an import; then only the next two are set. Otherwise NULL
    uint32_t peer_id;      // src:, after sync:
    bool from_twin;        // as in `struct import`
    uint32_t parent;       // src:; NO_ENTRY for a seed or an import
    uint32_t partner;      // src:PARENT+PARTNER for a splice; otherwise NO_ENTRY
    const char *stage;     // op:
    uint32_t repeats;      // rep:; if 0, the stage has a position instead
    uint32_t operators;    // with `repeats`: a bit for each of the havoc_operators applied
    uint32_t position;     // pos:
    bool has_value;        // val:, after pos:
    bool big_endian;       // val:be:
    int32_t value;
    const struct field_map *fields; // if the mutation has moved any; valid with the batch
};

// Valid only during the callback.
struct finding {
    enum finding_kind kind;
    uint32_t id; // counts from 0 within its kind, without gaps
    struct input input;
    struct origin origin;
    uint64_t time_ms, execs; // time: and execs:; both 0 for an initial seed
    bool new_edges;          // +cov, for the queue
    int signal;              // sig:, for a crash: the native one if confirmed
    enum crash_kind crash;   // likewise
    int exit_status;         // with CRASH_EXIT
    bool is_deadlock;        // for a hang
    uint32_t schedule;       // sched:, if it needs one; or 0
    // What the native run did, for both kinds of crash.
    enum outcome native_outcome;
    int native_code;
    const struct heap_fault *heap_fault; // if the checker found it: natively, the run may end well
};

// How far a long part of the start-up has got. `total` is 0 outside of one.
struct progress {
    const char *task; // a static string
    uint64_t done, total;
};

// Of the code that --changed names. A function is reached with any of its changed blocks.
struct change_counts {
    uint32_t blocks, blocks_reached;
    uint32_t functions, functions_reached;
};

// Times and runs count from fuzzer_open. A `last_` time is 0 for never.
struct fuzzer_stats {
    uint64_t elapsed_ms, execs;
    uint64_t cycles, cycles_without_finds;
    uint32_t corpus_count; // seeds, finds and imports
    uint32_t corpus_found, corpus_imported;
    uint32_t corpus_favoured;
    uint32_t corpus_variable; // entries whose edges differ from run to run
    uint32_t max_depth, current_entry;
    uint32_t pending_favoured, pending_total;
    uint32_t edges_found;    // by runs that exited, after the snapshot
    uint32_t edges_variable; // stability is 1 - edges_variable / edges_found
    struct change_counts changed;
    bool is_stalled;                                   // a listener judges that
    uint32_t crashes, unconfirmed_crashes, hangs;      // saved ones
    uint64_t crashing_runs, timed_out_runs, lost_runs; // all, saved or not
    uint64_t passed_runs, rejected_runs; // that exited with 0, and with another status
    uint64_t last_find_ms, last_crash_ms, last_hang_ms;
    uint64_t execs_at_last_crash;
    uint32_t bugs;                       // distinct causes among `crashes`; a listener counts them
    uint32_t heap_faults;                // those of `crashes` that the heap checker found
    uint64_t heap_checks, heap_check_ms; // its runs, which are no part of `execs`, and their time
    uint64_t heap_unchecked;             // entries that wait for it
    uint32_t timeout_ms, slowest_run_ms;
    uint32_t entries_analysed;                // by byte analysis
    uint64_t bytes_analysed, bytes_protected; // over those entries
    uint32_t current_rank;                    // the current entry's, when it was picked
    const char *stage;                        // a static string: "dry run", "havoc", ...
    struct progress progress;
};

// A callback that returns false ends the campaign with its error. Any may be NULL.
struct listener {
    bool (*found)(void *context, const struct finding *finding, struct error *error);
    // Queue entry `id` now has these contents, which take the same path and are no longer.
    bool (*trimmed)(void *context, uint32_t id, struct input input, struct error *error);
    // About twenty times a second while runs finish, the dry run included, and once at the end.
    bool (*tick)(void *context, const struct fuzzer_stats *stats, struct error *error);
    // Whether every crash so far is a known one, which does not count for `stop_at_crash`.
    bool (*knows_crashes)(void *context);
    void *context;
};

// The campaign's hold on how the target is run. Either function may be NULL.
struct target_control {
    // Gives the input file the extension and the sidecars of this context from now on. Findings
    // are reported while their own context is selected. Contexts count from 0.
    bool (*select_context)(void *owner, uint32_t context, struct error *error);
    // Unless the target's files are as they were, `why` says what became of them.
    enum file_change (*check_files)(void *owner, struct error *why);
    void *owner;
};

#define ANY_CONTEXT UINT32_MAX

// An input that another fuzzer has found.
struct import {
    struct input input;
    const char *peer; // any text that names the fuzzer
    uint32_t id;      // the input's id there
    bool from_twin;   // the peer is this fuzzer on this target, which has checked it and ranks it
    const char *path; // of its file; or NULL
    uint32_t context; // or ANY_CONTEXT
};

// Asked ten times a second, between batches, until it says false. An import need only stay valid
// until the next call. `next` may be NULL.
struct source {
    bool (*next)(void *context, struct import *import);
    void *context;
};

struct seed {
    const char *name;
    struct input input;
    uint32_t context;
};

// Seeds are read as they are needed, since together they may not fit in memory.
struct seed_source {
    size_t count;
    bool are_samples; // built-in guesses: only those that the target gets far with are kept
    // The name stays valid, and the input until the next call. This may select any context.
    bool (*read)(void *context, size_t index, struct seed *seed, struct error *error);
    void *context;
};

// All of these must outlive the fuzzer.
struct fuzzer_setup {
    struct executor *executor;
    struct executor *native;           // confirms crashes
    struct executor *cmplog;           // gives operands; or NULL
    struct executor *checker;          // gives heap faults; or NULL
    struct executor *scheduled;        // tries other schedules; or NULL
    const struct module_list *modules; // the target's; or NULL
    const struct edge_table *edges;    // that `executor` and `cmplog` share; or NULL
    bool edges_lack_addresses;         // those of `executor`, as in an afl-cc build
    bool takes_sessions;               // as in abi/session.h
    bool calls_function;               // in place of the target's main
    int rejecting_status;              // keeps an input out of the queue; or 0
    const char *spill_folder;          // as in struct entry_memory
    const struct log *log;
    struct listener listener;
    struct source source;
    struct target_control target;
    struct fuzzer_options options;
};

struct fuzzer *fuzzer_open(const struct fuzzer_setup *setup, struct error *error);
void fuzzer_close(struct fuzzer *fuzzer);

// Before the dry run: rebuilds the corpus and the known faults from what earlier runs saved. Those
// inputs are not reported again, nor trimmed. Being told to stop is not a failure.
struct resume_state;
bool fuzzer_resume(struct fuzzer *fuzzer, const struct resume_state *resume_state,
                   struct error *error);

// The dry run: queues the usable seeds, reports those that crash or hang the target, and
// calibrates the time-out. A resumed campaign needs no seeds. Being told to stop is not a failure.
bool fuzzer_dry_run(struct fuzzer *fuzzer, const struct seed_source *seeds, struct error *error);

// Fuzzes until a limit is reached or the stop flag is set.
bool fuzzer_run(struct fuzzer *fuzzer, struct error *error);

// What a later run cannot measure again, as bytes for its resume state. The caller frees them.
uint8_t *fuzzer_checkpoint(const struct fuzzer *fuzzer, size_t *size);

// What a native run of the target is given, going by the traced ones.
uint32_t fuzzer_native_timeout_ms(const struct fuzzer *fuzzer);

// Whether a crash has been saved, or one of the resume state's has crashed the target again.
bool fuzzer_has_crash(const struct fuzzer *fuzzer);

const struct fuzzer_stats *fuzzer_stats(const struct fuzzer *fuzzer);
