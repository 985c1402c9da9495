// The input as the arguments of a function, which the driver makes from a file.
#include "exec/input/mode.h"

static const char remedy[] = "check that the function takes it in the way that --function says";

static bool passes_path(const struct target_config *config, const struct program *program)
{
    (void)config;
    return program->calls == CALLS_FUNCTION_WITH_PATH;
}

static bool calls_function(const struct target_config *config, const struct program *program)
{
    (void)config;
    return program->calls != CALLS_MAIN;
}

const struct input_mode function_path_mode = {
    .applies = passes_path,
    .put = scratch_put_input,
    .route = INPUT_BY_DRIVER,
    .names_file = true,
    .unread_remedy = remedy,
};

const struct input_mode function_mode = {
    .applies = calls_function,
    .put = scratch_put_input,
    .route = INPUT_BY_DRIVER,
    .unread_remedy = remedy,
};
