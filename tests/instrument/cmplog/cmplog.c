#include "cmplog.h"

#include <string.h>

#include "tests/system/workspace.h"

enum {
    PATIENCE_MS = 60 * 1000 // no pass may depend on the machine's speed
};

void cmplog_open(struct cmplog *cmplog, const char *program, const char *flag,
                 const struct back_end *trace, enum reset_mode reset)
{
    require_program(program);
    *cmplog = (struct cmplog){
        .command = {(char *)program, flag ? (char *)flag : "@@", flag ? "@@" : NULL}};
    cmplog->options = (struct target_config){cmplog->command, .trace = trace, .reset = reset};
    struct error error;
    cr_assert(target_open(&cmplog->target, &cmplog->options, &cmplog->log, &error), "%s",
              error.message);
    cmplog->target.request.timeout_ms = PATIENCE_MS;
}

void cmplog_close(struct cmplog *cmplog)
{
    target_close(&cmplog->target);
}

struct input text_input(const char *text)
{
    return (struct input){(const uint8_t *)text, (uint32_t)strlen(text)};
}

void run_inputs(struct executor *executor, const struct input *inputs, size_t count,
                struct run *runs)
{
    struct error error;

    cr_assert(executor_run(executor, (struct request){.timeout_ms = PATIENCE_MS}, inputs, count,
                           runs, &error),
              "%s", error.message);
}

void cmplog_run(struct cmplog *cmplog, const char *text)
{
    struct input input = text_input(text);
    struct error error;
    cr_assert(executor_run(cmplog->target.cmplog, cmplog->target.request, &input, 1, &cmplog->run,
                           &error),
              "%s", error.message);
}
