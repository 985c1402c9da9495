#include "exec/exit_check.h"

#include <stdlib.h>

#include "base/memory.h"
#include "exec/runs.h"

struct checker {
    struct exit_check check;
    const struct harness *harness;
};

static bool apply(struct exit_check *check, const struct input *inputs, size_t count,
                  struct run *runs, struct error *error)
{
    (void)inputs, (void)error;
    const struct checker *self = (struct checker *)check;
    for (struct run *run = runs; run < runs + count; run++)
        if (run->outcome == OUTCOME_EXIT &&
            self->harness->options->crash_exits.has[(uint8_t)run->code])
            run_blame_exit(run, CRASH_EXIT);
    return true;
}

struct exit_check *exit_check_open(const struct harness *harness)
{
    return duplicate(&(struct checker){{apply}, harness}, sizeof(struct checker));
}

void exit_check_close(struct exit_check *check)
{
    free(check);
}
