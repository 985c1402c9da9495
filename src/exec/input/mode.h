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
    // These give such a run's own copy of the list, with the input in it. Each may be NULL.
    char **(*fill_arguments)(char *const *arguments, struct input input);
    char **(*fill_environment)(char *const *environment, const char *name, struct input input);

    enum input_route route; // in a translated run
    bool names_file;        // the target learns a name of our choosing, with its extension
    bool adds_argument;     // that is the first, and the input's path
    const char *unread_remedy;
};

// Refuses a command that asks for --input and for another mode too.
bool input_mode_check(const struct target_config *config, struct error *error);

extern const struct input_mode socket_mode, stdin_mode;

// The first that applies.
const struct input_mode *input_mode_choose(const struct target_config *config,
                                           const struct program *program);

// Starts a native run on the input. The mode decides on its stdin, and may add to its arguments or
// its environment.
bool input_mode_start(const struct executor_setup *setup, struct input input,
                      struct process_options options, struct process *process, struct error *error);
