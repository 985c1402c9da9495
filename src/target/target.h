// Everything that it takes to run one target: the checked program, its scratch directory, and the
// executors for the chosen back end. Commands open a target and use its executors.
#pragma once

#include "exec/back_end.h"
#include "model/stamp.h"
#include "sandbox/affinity.h"
#include "target/contexts.h"

struct target {
    struct executor *executor;  // with edges
    struct executor *native;    // a plain execve per input, without edges: it confirms crashes
    struct executor *cmplog;    // with operands, and edges in `edges`; starts at its first batch
    struct executor *checker;   // likewise, with heap faults
    struct executor *scheduled; // likewise, under the request's schedule
    const struct back_end *back_end; // of `executor`
    struct request request;          // for a batch with no needs of its own; its user sets this
    bool must_repeat;                // likewise: no choice may depend on the clock
    uint64_t (*clock)(void);         // microseconds, by which --trace auto measures

    const struct target_config *config;
    struct program program;
    struct harness *harness; // or NULL
    struct scratch scratch;
    struct edge_table edges;
    struct module_list modules;
    struct contexts contexts;
    struct affinity affinity;
    struct executor_setup setup;

    struct exit_check *exit_check;
    bool misses_function; // why it did not open: another start input may do better
    char *script;         // the wrapper, if the target is one
    struct stat script_stamp;
    struct error why_chosen; // what --trace auto went by; empty until then
};

// Checks the target and starts it. `config` and `log` must outlive the target, which must not
// move. A target that cannot start (a missing library, say) is an error here.
// The time-out, which may be 0, is that of `request`.
bool target_open_with_timeout(struct target *target, const struct target_config *config,
                              uint32_t timeout_ms, const struct log *log, struct error *error);

static inline bool target_open(struct target *target, const struct target_config *config,
                               const struct log *log, struct error *error)
{
    return target_open_with_timeout(target, config, 0, log, error);
}

// Does nothing to a zeroed or closed one.
void target_close(struct target *target);

static inline bool target_run(const struct target *target, const struct input *inputs, size_t count,
                              struct run *runs, struct error *error)
{
    return executor_run(target->executor, target->request, inputs, count, runs, error);
}

// Under --trace auto, replaces the translator by Intel PT if that is faster on the inputs, loses
// none and finds the same edges. `back_end` may later change back. Does nothing a second time.
bool target_choose_trace(struct target *target, const struct input *inputs, size_t count,
                         struct error *error);

// Under --reset auto, lets the executor choose. Then calls target_choose_trace.
bool target_choose_reset(struct target *target, const struct input *inputs, size_t count,
                         struct error *error);

// Whether the translator makes its runs, or may come to.
bool target_may_translate(const struct target *target);

// Whether the files of the target, as far as it has loaded them, are those that it started with.
enum file_change target_check_files(const struct target *target, struct error *why);
// Logs the back end, the reset mode, and which modules are traced and which are not.
void target_describe(const struct target *target);
