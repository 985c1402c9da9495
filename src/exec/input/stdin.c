// The input on stdin, as a regular file.
#include <fcntl.h>

#include "exec/input/mode.h"

static const char remedy[] = "if it wants a file name, put @@ in its arguments";

static int open_input(const struct scratch *scratch)
{
    return open(scratch->input_path, O_RDONLY | O_CLOEXEC);
}

static bool has_driver(const struct target_config *config, const struct program *program)
{
    (void)config;
    return program->afl.has_driver;
}

const struct input_mode stdin_mode = {
    .put = scratch_put_input,
    .open_stdin = open_input,
    .route = INPUT_ON_STDIN,
    .unread_remedy = remedy,
};

// Without a fork server, AFL++'s driver for libFuzzer harnesses runs only files that are named.
const struct input_mode afl_driver_mode = {
    .applies = has_driver,
    .put = scratch_put_input,
    .open_stdin = open_input,
    .route = INPUT_ON_STDIN,
    .adds_argument = true,
    .unread_remedy = remedy,
};
