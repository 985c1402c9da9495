#include "backends/dbt/lazy.h"

#include <stdlib.h>

#include "base/memory.h"

struct lazy_executor {
    struct executor executor;
    const struct executor_setup *setup;
    unsigned clients;
    struct executor *const *main;
    struct executor *started; // or NULL
};

static bool run_batch(struct executor *executor, const struct input *inputs, size_t count,
                      struct run *runs, struct error *error)
{
    struct lazy_executor *self = (struct lazy_executor *)executor;
    if (!self->started)
        self->started = translated_open(self->setup, self->clients, error);
    struct executor *started = self->started;
    if (!started)
        return false;
    if (started->restores != (*self->main)->restores)
        translated_set_restore(started, !started->restores);
    bool ok = executor_run(started, executor->request, inputs, count, runs, error);
    executor->startup_edges = started->startup_edges;
    executor->missing = started->missing;
    executor->missing_size = started->missing_size;
    return ok;
}

static void lazy_close(struct executor *executor)
{
    struct lazy_executor *self = (struct lazy_executor *)executor;
    if (self->started)
        self->started->close(self->started);
    free(self);
}

struct executor *lazy_executor_open(const struct executor_setup *setup, unsigned clients,
                                    struct executor *const *main)
{
    struct lazy_executor lazy = {{.run = run_batch, .close = lazy_close},
                                 setup,
                                 CLIENT_BIT(CLIENT_EDGES) | clients,
                                 .main = main};
    return duplicate(&lazy, sizeof lazy);
}
