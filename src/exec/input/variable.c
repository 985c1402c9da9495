// The input as the value of an environment variable: --input env:NAME.
#include <stdlib.h>

#include "base/memory.h"
#include "base/variables.h"
#include "exec/input/mode.h"

static char **fill_environment(char *const *environment, const char *name, struct input input)
{
    struct variables variables = {0};
    variables_put_all(&variables, environment);
    char *value = format_string("%.*s", (int)input.size, input.size ? (char *)input.data : "");
    variables_set(&variables, name, value);
    free(value);
    return variables.items;
}

static bool is_asked_for(const struct target_config *config, const struct program *program)
{
    (void)program;
    return config_input_variable(config);
}

const struct input_mode variable_mode = {
    .applies = is_asked_for,
    .put = scratch_put_input,
    .fill_environment = fill_environment,
    .route = INPUT_IN_VARIABLE,
    .unread_remedy = "check that --input names a variable that it reads",
};
