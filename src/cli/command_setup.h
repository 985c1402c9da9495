// What every command sets up: its inputs, and a harness for the target as the options describe it.
#pragma once

#include "cli/options.h"
#include "seeds/seeds.h"

enum {
    // Milliseconds for one run outside a campaign, where a wrong "hang" costs more than a wait.
    RIG_TIMEOUT_MS = 10000,
};

struct rig {
    struct log log;
    struct seed_list inputs;
    struct harness_options wishes;
    struct harness harness;
    uint32_t typed_timeout_ms; // 0 without -t
    bool started;
};

// Fills in `wishes` from the options; a command adds its own before rig_start. The rig must not
// move from here on.
void rig_open(struct rig *rig, const struct options *options);
void rig_close(struct rig *rig);

// Makes the one file that -i names the only input.
bool rig_load_file(struct rig *rig, const char *path, struct error *error);

// The path of the input that is the same file as `path`, or NULL.
const char *rig_find_input(const struct rig *rig, const char *path);

// Spares the target the search for translations of its messages, which can take a third of a run.
// A campaign does so, and so must what repeats its runs.
void rig_use_plain_messages(void);

// Starts the target, with the inputs' extension unless one was chosen. Its executors obey the
// stop flag, and -t or else `timeout_ms` (0 is no limit).
bool rig_start(struct rig *rig, uint32_t timeout_ms, struct error *error);

// Likewise for a command with one input, in whose context the target starts.
bool rig_start_on_file(struct rig *rig, uint32_t timeout_ms, struct error *error);

// The first input.
struct input rig_input(const struct rig *rig);
// Any input, valid for as long as seeds_read says.
bool rig_read(struct rig *rig, size_t index, struct input *input, struct error *error);
// Reads up to a batch of inputs that have one context, from `first` on, and selects that.
bool rig_read_batch(struct rig *rig, size_t first, struct input *inputs, size_t *count,
                    struct error *error);
// Fails if files of the inputs' folders were skipped.
bool rig_check_skipped(const struct rig *rig, struct error *error);

// Says why the target may have ignored its input, if this run shows that it did.
void rig_note_unread(const struct rig *rig, const struct run *run);

// Says how the run on this input ended, if by a crash or at the time-out.
void rig_note_outcome(const struct rig *rig, const char *path, const struct run *run);
