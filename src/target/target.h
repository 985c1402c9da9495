// Everything that it takes to run one target: the checked program, its scratch directory, and the
// executors for the chosen back end. Commands open a target and use its executors.
#pragma once

#include "base/log.h"
#include "coverage/edge_table.h"
#include "exec/executor.h"
#include "exec/exit_set.h"
#include "exec/pt/pt_source.h"
#include "exec/pt/soft_cpu.h"
#include "exec/pt/trace_edges.h"
#include "model/modules.h"
#include "model/stamp.h"
#include "sandbox/sandbox.h"
#include "sandbox/scratch_environment.h"
#include "target/contexts.h"

enum trace_mode {
    TRACE_AUTO, // afl for its builds; else translate, unless target_choose_trace takes pt
    TRACE_TRANSLATE,
    TRACE_PT,
    TRACE_PT_SOFT,
    TRACE_AFL,
};

enum reset_mode {
    RESET_AUTO, // forks until target_choose_reset has compared the two
    RESET_RESTORE,
    RESET_FORK,
};

struct target_config {
    char *const *command; // TARGET ARGS as typed, with @@ in place; NULL-terminated
    enum trace_mode trace;
    enum decoder_kind decoder;
    struct soft_quirks quirks;  // for TRACE_PT_SOFT
    struct pt_source pt_source; // for TRACE_PT
    enum reset_mode reset;
    struct module_filter modules;
    struct sandbox_options sandbox;
    struct environment_options environment;
    struct exit_set crash_exits; // --crash-exit
    uint64_t memory_limit_mb;    // -m; 0 is no limit
    const char *extension;       // without the dot; or NULL
    bool extension_is_fixed;     // otherwise it is only the first; see contexts.h
    const char *sidecars;        // --sidecars; or NULL
    const char *input_file;      // -f; or NULL
    const char *input_alias; // what @@ becomes, so that the target's messages name the user's file
    bool hides_alias;        // the target gets our copy after all, which has `extension`
    bool show_output;        // the target's stdout and stderr are ours, not /dev/null
    bool fixed_clocks;       // translated runs start at a fixed moment, rather than at the present
    bool load_once;        // load late libraries ahead of the snapshot; hides their start-up edges
    bool keep_packets;     // for `record`: TRACE_AUTO then chooses among the PT back ends
    bool trusts_afl_build; // TRACE_AFL is tried even on a file that shows no sign of afl-cc
    const uint64_t *scratch_seed;      // as in struct scratch_options
    const volatile sig_atomic_t *stop; // as in an executor; or NULL
    bool pin;                          // bind this process and the target to one free core
};

struct target {
    struct executor *executor; // with edges
    struct executor *native;   // a plain execve per input, without edges: it confirms crashes
    struct executor *cmplog;   // with operands, and edges in `edges`; starts at its first batch
    struct executor *checker;  // likewise, with heap faults
    struct edge_table edges;
    struct module_list modules;
    struct contexts contexts;
    struct trace_edges traces; // open under the PT back ends only
    bool uses_afl;             // `executor` is one of exec/afl/afl.h
    const char *trace_name;    // the back end in use, as --trace spells it
    const char *reset_name;    // likewise for --reset
    int cpu;                   // the core that we are bound to, or -1

    // For whoever starts the target in another way.
    const struct target_config *options;
    const struct program *program;
    struct scratch *scratch;

    struct target_parts *parts;
};

// Checks the target and starts it. `options` and `log` must outlive the target, which must not
// move. A target that cannot start (a missing library, say) is an error here.
bool target_open(struct target *target, const struct target_config *options, const struct log *log,
                 struct error *error);
void target_close(struct target *target);

// Under TRACE_AUTO, replaces `executor` by one for Intel PT if that finds the same edges on the
// inputs. Does nothing under the other modes, or a second time.
bool target_choose_trace(struct target *target, const struct input *inputs, size_t count,
                         struct error *error);

// Calls target_choose_trace. Then, under RESET_AUTO and the translator, runs the inputs both ways
// and restores from then on if the two agree; if not, says why and keeps forking. Under afl,
// RESET_AUTO lets a persistent build's loop run from then on.
bool target_choose_reset(struct target *target, const struct input *inputs, size_t count,
                         struct error *error);

// Whether the files of the target, as far as it has loaded them, are those that it started with.
enum file_change target_check_files(const struct target *target, struct error *why);
// Logs the back end, the reset mode, and which modules are traced and which are not.
void target_describe(const struct target *target);
