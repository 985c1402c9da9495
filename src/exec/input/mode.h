// An input mode is one way in which the input reaches the target. Traced and native runs share it,
// so a crash is confirmed the way that it was found.
#pragma once

#include "abi/shared.h"
#include "exec/back_end.h"
#include "sandbox/process.h"

struct input_mode {
    // Whether the command asks for it.
    bool (*applies)(const struct target_config *config, const struct program *program);
    // Puts the input where a native run will look for it.
    bool (*put)(struct scratch *scratch, struct input input, struct error *error);
    // Opens the stdin of such a run. NULL leaves that empty.
    int (*open_stdin)(const struct scratch *scratch);

    enum input_route route; // in a translated run
    bool names_file;        // the target learns a name of our choosing, with its extension
    bool adds_argument;     // that is the first, and the input's path
    const char *unread_remedy;
};

// The first that applies.
const struct input_mode *input_mode_choose(const struct target_config *config,
                                           const struct program *program);

// Starts a native run on the input. The mode decides on its stdin.
bool input_mode_start(const struct executor_setup *setup, struct input input,
                      struct process_options options, struct process *process, struct error *error);
