#include "exec/input/mode.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

#define DECLARE_MODE(name) extern const struct input_mode name;

// In order of precedence. The last always applies.
#define INPUT_MODES(X)                                                                             \
    X(function_path_mode)                                                                          \
    X(function_mode)                                                                               \
    X(fixed_file_mode) /* -f */                                                                    \
    X(file_mode)       /* @@ */                                                                    \
    X(afl_driver_mode)                                                                             \
    X(stdin_mode)

INPUT_MODES(DECLARE_MODE)

const struct input_mode *input_mode_choose(const struct target_config *config,
                                           const struct program *program)
{
    static const struct input_mode *const modes[] = {INPUT_MODES(LIST_ADDRESS)};
    size_t i = 0;
    while (i + 1 < COUNT_OF(modes) && !modes[i]->applies(config, program))
        i++;
    return modes[i];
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
    bool ok = process_open(process, &options, error);
    if (mode->open_stdin)
        close(options.stdio[STDIN_FILENO]);
    return ok;
}
