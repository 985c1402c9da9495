// The commands, each defined in commands/, in the file of its name, and listed in main.c.
#pragma once

#include "cli/options.h"

enum {
    EXIT_BUG_FOUND = 3
};

struct command {
    const char *name;
    const char *synopsis;    // what stands between the name and `-- TARGET`
    const char *summary;     // one line, for the list of commands
    const char *description; // whole lines, for its own --help
    const char *examples;    // likewise
    unsigned groups;         // of options
    bool needs_input;        // -i is required

    // Finds any other mistake on the command line. May be NULL.
    bool (*check)(const struct options *options, struct error *error);
    // Does the work. It may change `*ending`, a wait status that says how we end: 0 at first.
    bool (*run)(const struct options *options, int *ending, struct error *error);
};

// What follows the synopsis.
static inline const char *command_target_synopsis(const struct command *command)
{
    if (!(command->groups & OPTIONS_TARGET))
        return "";
    return command->groups & OPTIONS_OPERAND ? " [-- TARGET [ARGS]]" : " -- TARGET [ARGS]";
}

extern const struct command fuzz_command, edges_command, bytes_command, run_command, record_command,
    decode_command, compare_command, status_command, triage_command, tmin_command, cmin_command,
    report_command, functions_command, doctor_command;
