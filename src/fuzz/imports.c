#include "fuzz/imports.h"

#include <sys/param.h>

enum {
    POLL_MS = 100 // between questions to the source; several fit into "shared within a second"
};

// An import is offered only once, so a dead fork server or a busy machine gets no last word on it.
static bool run_import(struct runner *runner, struct input input, struct run *run,
                       struct error *error)
{
    if (!runner_run(runner, &input, 1, run, error))
        return false;
    bool is_settled = run->outcome == OUTCOME_EXIT || run->outcome == OUTCOME_CRASH;
    return is_settled || runner_run(runner, &input, 1, run, error);
}

static bool take(struct judge *judge, const struct import *import, struct error *error)
{
    struct runner *runner = judge->runner;
    const struct campaign_options *options = &runner->setup.options;
    struct input input = {import->input.data, MIN(import->input.size, options->max_length)};
    if (input.size < options->min_length)
        return true;

    struct origin origin = {.peer = import->peer,
                            .peer_id = import->id,
                            .from_twin = import->from_twin,
                            .parent = NO_ENTRY,
                            .partner = NO_ENTRY};
    uint32_t known_edges = judge->corpus->coverage.edges;
    struct run run;
    bool ok = run_import(runner, input, &run, error) &&
              judge_runs(judge, &input, &origin, &run, 1, error);
    runner->unearned_edges += judge->corpus->coverage.edges - known_edges;
    return ok;
}

bool imports_take(struct judge *judge, struct error *error)
{
    struct runner *runner = judge->runner;
    const struct source *source = &runner->setup.source;
    if (!source->next || runner->stats.elapsed_ms < runner->next_import_ms)
        return true;

    // The limit on branches is for mutants: an import is, like a seed, somebody's choice.
    const char *stage = runner->stats.stage;
    uint64_t max_branches = judge->max_branches;
    runner->stats.stage = "sync";
    judge->max_branches = 0;

    uint64_t began = runner_effort(runner);
    bool ok = true;
    struct import import;
    while (ok && !runner_is_done(runner) && source->next(source->context, &import))
        ok = take(judge, &import, error);

    runner->import_effort += runner_effort(runner) - began;
    runner->stats.stage = stage;
    judge->max_branches = max_branches;
    runner->next_import_ms = runner->stats.elapsed_ms + POLL_MS;
    return ok;
}
