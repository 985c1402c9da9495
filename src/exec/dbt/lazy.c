#include "exec/dbt/lazy.h"

#include <stdlib.h>

#include "base/memory.h"

struct lazy_executor {
    struct executor executor;
    struct translated_options options;
    struct executor *started; // or NULL
    const bool *should_restore;
    bool restores;
};

static bool run_batch(struct executor *executor, const struct input *inputs, size_t count,
                      struct run *runs, struct error *error)
{
    struct lazy_executor *self = (struct lazy_executor *)executor;
    if (!self->started)
        self->started = translated_open(&self->options, error);
    struct executor *started = self->started;
    if (!started)
        return false;
    if (self->restores != *self->should_restore) {
        self->restores = *self->should_restore;
        translated_set_restore(started, self->restores);
    }
    started->timeout_ms = executor->timeout_ms;
    started->stop = executor->stop;
    started->only_sites = executor->only_sites;
    bool ok = started->run(started, inputs, count, runs, error);
    executor->startup_edges = started->startup_edges;
    executor->missing = started->missing;
    executor->missing_size = started->missing_size;
    return ok;
}

static void refresh(struct executor *executor)
{
    struct executor *started = ((struct lazy_executor *)executor)->started;
    if (started)
        started->refresh(started);
}

static void lazy_executor_close(struct executor *executor)
{
    struct lazy_executor *self = (struct lazy_executor *)executor;
    if (self->started)
        self->started->close(self->started);
    free(self);
}

struct executor *lazy_executor_open(const struct translated_options *options, const bool *restore)
{
    struct lazy_executor *self = allocate(1, sizeof *self);
    *self = (struct lazy_executor){
        .executor = {.run = run_batch,
                     .refresh = refresh,
                     .close = lazy_executor_close,
                     .stop = options->stop},
        .options = *options,
        .should_restore = restore,
    };
    return &self->executor;
}
