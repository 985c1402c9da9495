#include "experiment.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "fuzz/hosts/hosts.h"
#include "fuzz/neuzz/neuzz.h"

struct round round_on(struct experiment *experiment, uint32_t id)
{
    return (struct round){
        .entry = experiment->corpus.entries[id],
        .corpus = &experiment->corpus,
        .batch = &experiment->batch,
        .random = &experiment->random,
        .options = &experiment->runner.setup.options,
        .runner = &experiment->runner,
        .evaluator = &experiment->evaluator,
    };
}

static bool take_corpus(struct experiment *experiment, const struct seed_list *files,
                        struct error *error)
{
    experiment->valid = allocate(files->count, sizeof *experiment->valid);
    for (const struct seed_file *file = files->items; file < files->items + files->count; file++) {
        struct input input = {file->data, file->size};
        struct run run;
        if (!experiment->design.is_neuzz) // which shows it the branches that have gone both ways
            runner_cmplog(&experiment->runner, &input, 1, ALL_SITES, &run);
        if (!runner_run(&experiment->runner, &input, 1, &run, error))
            return false;
        if (run.outcome != OUTCOME_EXIT)
            continue;
        bool valid = is_valid(experiment->tally.error_sites, &run);
        printf("entry %d %s\n", valid, file->path);
        experiment->valid[experiment->entry_count++] = valid;
        novelty_merge(&experiment->coverage, run.edges);
        struct origin origin = {.seed_name = file->name};
        if (!evaluator_restore(&experiment->evaluator, input, origin, &run, 1, error))
            return false;
        experiment->corpus.largest_seed = MAX(experiment->corpus.largest_seed, input.size);
    }
    return experiment->entry_count > 0 || fail(error, "no file of the corpus runs to its end");
}

static bool train(struct experiment *experiment, struct error *error)
{
    struct surrogate *surrogate = &experiment->surrogate;
    *surrogate = (struct surrogate){.units = NEUZZ_UNITS, .epochs = NEUZZ_EPOCHS};
    struct round round = round_on(experiment, 0);
    return blas_open(&surrogate->blas, error) && surrogate_train(surrogate, &round, error) &&
           (surrogate->network.outputs || fail(error, "the corpus teaches the network nothing"));
}

static void assemble(struct experiment *experiment, struct target *target)
{
    struct fuzzer_setup setup = {
        .executor = target->executor,
        .native = target->native,
        .cmplog = target->cmplog,
        .modules = &target->modules,
        .edges = &target->edges,
        .log = &silent_log,
        .options = fuzzer_defaults(),
    };
    setup.options.host = &afl_host;
    setup.options.timeout_ms = TIMEOUT_MS;
    setup.options.heap_check = HEAP_CHECK_OFF;
    setup.options.random_seed_given = true; // with the next, so that nothing goes by the clock
    setup.options.max_execs = UINT64_MAX;
    runner_open(&experiment->runner, &setup);
    host_open(&experiment->host, &setup.options);
    experiment->evaluator = (struct evaluator){
        .runner = &experiment->runner, .corpus = &experiment->corpus, .host = &experiment->host};
    experiment->corpus.stats = &experiment->runner.stats;
    experiment->tally = (struct tally){.runner = &experiment->runner};
    batch_open(&experiment->tally.waiting);
    batch_open(&experiment->batch);
}

bool experiment_open(struct experiment *experiment, struct design design, struct workload *workload,
                     const char *sites_path, struct error *error)
{
    struct target *target = &workload->target;
    *experiment = (struct experiment){.design = design};
    assemble(experiment, target);
    experiment->tally.error_sites =
        places_load(sites_path, &target->modules, &target->edges, &workload->log, error);
    return experiment->tally.error_sites && take_corpus(experiment, &workload->inputs, error) &&
           (!design.is_neuzz || train(experiment, error));
}

void experiment_close(struct experiment *experiment)
{
    places_close(experiment->tally.error_sites);
    map_close(&experiment->met);
    surrogate_close(&experiment->surrogate);
    tally_close(&experiment->tally);
    novelty_close(&experiment->coverage);
    free(experiment->valid);
    batch_close(&experiment->batch);
    evaluator_close(&experiment->evaluator);
    corpus_close(&experiment->corpus);
    host_close(&experiment->host);
    runner_close(&experiment->runner);
}
