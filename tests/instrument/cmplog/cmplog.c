#include "cmplog.h"

#include <string.h>

#include "tests/system/workspace.h"

enum {
    PATIENCE_MS = 60 * 1000 // no pass may depend on the machine's speed
};

void spy_open(struct spy *spy, const char *program, const char *flag, enum trace_mode trace,
              enum reset_mode reset)
{
    require_program(program);
    *spy =
        (struct spy){.command = {(char *)program, flag ? (char *)flag : "@@", flag ? "@@" : NULL}};
    spy->options = (struct harness_options){spy->command, .trace = trace, .reset = reset};
    struct error error;
    cr_assert(harness_open(&spy->harness, &spy->options, &spy->log, &error), "%s", error.message);
}

void spy_close(struct spy *spy)
{
    harness_close(&spy->harness);
}

struct input text_input(const char *text)
{
    return (struct input){(const uint8_t *)text, (uint32_t)strlen(text)};
}

void run_inputs(struct executor *executor, const struct input *inputs, size_t count,
                struct run *runs)
{
    struct error error;
    executor->timeout_ms = PATIENCE_MS;
    cr_assert(executor->run(executor, inputs, count, runs, &error), "%s", error.message);
}

void spy_run(struct spy *spy, const char *text)
{
    struct input input = text_input(text);
    run_inputs(spy->harness.spy, &input, 1, &spy->run);
}
