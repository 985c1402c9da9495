// What every command sets up: its inputs, and the target as the options describe it.
#pragma once

#include "cli/options.h"
#include "seeds/seeds.h"

enum {
    // Milliseconds for one run outside a campaign, where a wrong "hang" costs more than a wait.
    COMMAND_SETUP_TIMEOUT_MS = 10000,
};

struct command_setup {
    struct log log;
    struct seed_list inputs;
    struct target_config config;
    struct target target;
    uint32_t typed_timeout_ms; // 0 without -t
};

// Fills in `config` from the options; a command adds its own before command_setup_start. The set-up
// must not move from here on.
void command_setup_open(struct command_setup *setup, const struct options *options);
void command_setup_close(struct command_setup *setup);

// Makes the one file that -i names the only input.
bool command_setup_load_file(struct command_setup *setup, const char *path, struct error *error);

// The path of the input that is the same file as `path`, or NULL.
const char *command_setup_find_input(const struct command_setup *setup, const char *path);

// Spares the target the search for translations of its messages, which can take a third of a run.
// A campaign does so, and so must what repeats its runs.
void command_setup_use_plain_messages(void);

// Starts the target, with the inputs' extension unless one was chosen. Its executors obey the
// stop flag, and -t or else `timeout_ms` (0 is no limit).
bool command_setup_start(struct command_setup *setup, uint32_t timeout_ms, struct error *error);

// Likewise for a command with one input, in whose context the target starts.
bool command_setup_start_on_file(struct command_setup *setup, uint32_t timeout_ms,
                                 struct error *error);

// The first input.
struct input command_setup_input(const struct command_setup *setup);
// Any input, valid for as long as seeds_read says.
bool command_setup_read(struct command_setup *setup, size_t index, struct input *input,
                        struct error *error);
// Reads up to a batch of inputs that have one context, from `first` on, and selects that.
bool command_setup_read_batch(struct command_setup *setup, size_t first, struct input *inputs,
                              size_t *count, struct error *error);
// Fails if files of the inputs' folders were skipped.
bool command_setup_check_skipped(const struct command_setup *setup, struct error *error);

// Says why the target may have ignored its input, if this run shows that it did.
void command_setup_note_unread(const struct command_setup *setup, const struct run *run);

// Says how the run on this input ended, if by a crash or at the time-out.
void command_setup_note_outcome(const struct command_setup *setup, const char *path,
                                const struct run *run);
