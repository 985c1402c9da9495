#include "exec/input/mode.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/shell.h"

#define DECLARE_MODE(name) extern const struct input_mode name;

// In order of precedence. The last always applies.
#define INPUT_MODES(X)                                                                             \
    X(arguments_mode) /* --input argv */                                                           \
    X(variable_mode)  /* --input env:NAME */                                                       \
    X(function_path_mode)                                                                          \
    X(function_mode)                                                                               \
    X(fixed_file_mode) /* -f */                                                                    \
    X(file_mode)       /* @@ */                                                                    \
    X(afl_driver_mode)                                                                             \
    X(stdin_mode)

INPUT_MODES(DECLARE_MODE)

bool input_mode_check(const struct target_config *config, struct error *error)
{
    const char *place = config->input_place;
    if (place && (config->input_file || config->function))
        return fail(error, "--input %s and %s are two ways to pass the input; choose one", place,
                    config->function ? "--function" : "-f");
    if (!config_input_variable(config) || !config->command)
        return true;
    for (char *const *word = config->command + 1; *word; word++)
        if (strstr(*word, "@@"))
            return fail(error, "--input %s and @@ are two ways to pass the input; choose one",
                        place);
    return true;
}

const struct input_mode *input_mode_choose(const struct target_config *config,
                                           const struct program *program)
{
    static const struct input_mode *const modes[] = {INPUT_MODES(LIST_ADDRESS)};
    size_t i = 0;
    while (i + 1 < COUNT_OF(modes) && !modes[i]->applies(config, program))
        i++;
    return modes[i];
}

static bool start_process(const struct executor_setup *setup, struct input input,
                          struct process_options options, struct process *process,
                          struct error *error)
{
    const struct input_mode *mode = setup->input;
    struct scratch scratch = *options.scratch;
    if (mode->fill_arguments)
        scratch.arguments = mode->fill_arguments(scratch.arguments, input);
    if (mode->fill_environment)
        scratch.environment = mode->fill_environment(scratch.environment,
                                                     config_input_variable(setup->config), input);
    options.scratch = &scratch;
    bool ok = process_open(process, &options, error);
    if (mode->fill_arguments)
        words_free(scratch.arguments);
    if (mode->fill_environment)
        words_free(scratch.environment);
    return ok;
}

bool input_mode_start(const struct executor_setup *setup, struct input input,
                      struct process_options options, struct process *process, struct error *error)
{
    const struct input_mode *mode = setup->input;
    if (!mode->put(setup->scratch, input, error))
        return false;
    options.stdio[STDIN_FILENO] = mode->open_stdin ? mode->open_stdin(setup->scratch) : -1;
    if (mode->open_stdin && options.stdio[STDIN_FILENO] < 0)
        return fail(error, "cannot open %s: %s; see that nothing else removes it",
                    setup->scratch->input_path, strerror(errno));
    bool ok = start_process(setup, input, options, process, error);
    if (mode->open_stdin)
        close(options.stdio[STDIN_FILENO]);
    return ok;
}
