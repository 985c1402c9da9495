// A target, and the files that it is to be run on.
#pragma once

#include "seeds/seeds.h"
#include "target/target.h"

enum {
    // Milliseconds for one run outside a campaign, where a wrong "hang" costs more than a wait.
    WORKLOAD_TIMEOUT_MS = 10000,
};

struct workload {
    struct log log;
    struct seed_list inputs;
    struct seed_list start; // the start input, if the target has one
    struct target_config config;
    struct target target;
    uint32_t timeout_ms; // the user's; or 0
    bool has_one_input;  // the command uses only the first
};

// Its user may add to `config` before workload_start. The workload must not move from here on.
void workload_open(struct workload *workload, struct target_config config, uint32_t timeout_ms);
void workload_close(struct workload *workload);

// Makes one file the only input.
bool workload_load_file(struct workload *workload, const char *path, struct error *error);

// Fails if the file that -o names is one of the inputs.
bool workload_check_output(const struct workload *workload, const char *path, struct error *error);

// Spares the target the search for translations of its messages, which can take a third of a run.
// A campaign does so, and so must what repeats its runs.
void workload_use_plain_messages(void);

// Starts the target, with the inputs' extension unless one was chosen. Its executors obey the
// stop flag, and the user's time-out or else `timeout_ms` (0 is no limit). If the target takes
// sessions, the inputs are replaced by those that they hold.
bool workload_start(struct workload *workload, uint32_t timeout_ms, struct error *error);

// Likewise for a command with one input, in whose context the target starts.
bool workload_start_on_file(struct workload *workload, uint32_t timeout_ms, struct error *error);

// The first input, which starting the target may replace.
struct input workload_input(const struct workload *workload);
// Any input, valid for as long as seeds_read says.
bool workload_read(struct workload *workload, size_t index, struct input *input,
                   struct error *error);
// Reads up to a batch of inputs that have one context, from `first` on, and selects that.
bool workload_read_batch(struct workload *workload, size_t first, struct input *inputs,
                         size_t *count, struct error *error);
// As target_choose_reset, on an even sample of the inputs.
bool workload_choose_reset(struct workload *workload, struct error *error);
// Fails if files of the inputs' folders were skipped.
bool workload_check_skipped(const struct workload *workload, struct error *error);

// Says why the target may have ignored its input, if this run shows that it did.
void workload_note_unread(const struct workload *workload, const struct run *run);

// Fails unless the target has read the first input in this run, and has exited or crashed.
bool workload_check_run(const struct workload *workload, const struct run *run,
                        struct error *error);

// Says how the run on this input ended, if by a crash or at the time-out.
void workload_note_outcome(const struct workload *workload, const char *path,
                           const struct run *run);
