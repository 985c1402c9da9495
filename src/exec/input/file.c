// The input in a file that the target opens.
#include <string.h>

#include "exec/input/mode.h"

static bool has_fixed_path(const struct target_config *config, const struct program *program)
{
    (void)program;
    return config->input_file;
}

static bool has_mark(const struct target_config *config, const struct program *program)
{
    (void)config;
    for (char *const *word = program->command; *word; word++)
        if (strstr(*word, "@@"))
            return true;
    return false;
}

const struct input_mode fixed_file_mode = {
    .applies = has_fixed_path,
    .put = scratch_put_input,
    .unread_remedy = "check that -f names the file that it opens",
};

const struct input_mode file_mode = {
    .applies = has_mark,
    .put = scratch_put_input,
    .names_file = true,
    .unread_remedy = "check its arguments (`truzz-pt run` shows its messages), drop @@ for stdin, "
                     "or add --input argv for the text itself",
};
