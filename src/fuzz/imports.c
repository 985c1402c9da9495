#include "fuzz/imports.h"

#include <sys/param.h>

#include "fuzz/lengths.h"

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

static bool evaluate_import(struct evaluator *evaluator, struct input input, struct origin origin,
                            struct error *error)
{
    uint32_t known_edges = evaluator->corpus->coverage.edges;
    struct run run;
    bool ok = run_import(evaluator->runner, input, &run, error) &&
              evaluate_runs(evaluator, &input, &origin, &run, 1, error);
    evaluator->runner->unearned_edges += evaluator->corpus->coverage.edges - known_edges;
    return ok;
}

// One of another context may well do in this one too, and need not wait to be queued.
static bool take(struct evaluator *evaluator, const struct import *import, struct error *error)
{
    const struct runner *runner = evaluator->runner;
    const struct fuzzer_options *options = &runner->setup.options;
    struct input input = {import->input.data, MIN(import->input.size, longest_accepted(options))};
    if (input.size < options->min_length)
        return true;
    struct origin origin = {.peer = import->peer,
                            .peer_id = import->id,
                            .from_twin = import->from_twin,
                            .parent = NO_ENTRY,
                            .partner = NO_ENTRY};
    if (import->context != ANY_CONTEXT && import->context != runner->context)
        backlog_add(&evaluator->imports, input, origin, import->context);
    return evaluate_import(evaluator, input, origin, error);
}

static bool take_all(struct evaluator *evaluator, struct error *error)
{
    struct runner *runner = evaluator->runner;
    const struct source *source = &runner->setup.source;
    bool ok = true;
    for (struct held_input held; ok && !runner_is_done(runner) &&
                                 backlog_take(&evaluator->imports, runner->context, &held);) {
        ok = evaluate_import(evaluator, held.input, held.origin, error);
        held_input_close(&held);
    }
    struct import import;
    while (ok && !runner_is_done(runner) && source->next(source->context, &import))
        ok = take(evaluator, &import, error);
    return ok;
}

bool imports_take(struct evaluator *evaluator, struct error *error)
{
    struct runner *runner = evaluator->runner;
    if (!runner->setup.source.next || runner->stats.elapsed_ms < runner->next_import_ms)
        return true;

    const char *stage = runner->stats.stage;
    runner->stats.stage = "sync";
    uint64_t began = runner_effort(runner);
    bool ok = take_all(evaluator, error);
    runner_set_aside(runner, began);
    runner->stats.stage = stage;
    runner->next_import_ms = runner->stats.elapsed_ms + POLL_MS;
    return ok;
}
