#include "report/analysed_inputs.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "fuzz/probes.h"
#include "target/contexts.h"

enum {
    PROBES_MAX = 4096, // for each analysed input: enough for every byte that a page shows
    // Inverted lengths often make a target loop. A probe may take this many times as long as the
    // unchanged input, plus a margin in milliseconds for a busy machine.
    PROBE_SLOWDOWN = 5,
    PROBE_MARGIN_MS = 100,
};

static bool is_listed(const struct analysed_input_list *list, const struct played *input)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].input == input)
            return true;
    return false;
}

// Adds the seed, or the find, with the most edges among those not listed yet. False if none is
// left.
static bool choose(struct analysed_input_list *list, const struct rerun *rerun, bool seed)
{
    const struct played *best = NULL;
    for (size_t i = 0; i < rerun->count; i++) {
        const struct played *input = &rerun->inputs[i];
        if (input->queued && input->is_seed == seed && input->outcome == OUTCOME_EXIT &&
            input->size && input->edges > (best ? best->edges : 0) && !is_listed(list, input))
            best = input;
    }
    struct analysed_input analysed_input = {.input = best};
    size_t size;
    struct error ignored;
    if (!best || !file_read(best->path, INPUT_MAX_SIZE, &analysed_input.data, &size, &ignored))
        return false;
    analysed_input.size = (uint32_t)size;
    analysed_input.fitness = allocate(size, sizeof *analysed_input.fitness);
    list->items[list->count++] = analysed_input;
    return true;
}

static bool probe(struct analysed_input *analysed_input, struct probes *probes,
                  struct executor *executor, uint64_t deadline, struct error *error)
{
    struct batch batch;
    batch_open(&batch);
    bool ok = true;
    for (size_t done = 0; ok && probes_fill(probes, &batch, (struct origin){0}); batch.count = 0) {
        analysed_input->coarse = done >= PROBES_MAX || (done && clock_micros() > deadline);
        if (analysed_input->coarse)
            break;
        ok = executor_run(executor, batch.inputs, batch.count, batch.runs, error);
        if (ok)
            probes_digest(probes, &batch);
        done += batch.count;
    }
    batch_close(&batch);
    for (uint32_t i = 0; i < analysed_input->size; i++)
        analysed_input->fitness[i] = probes->dichotomy.fitness[i];
    return ok;
}

static bool analyse(struct analysed_input *analysed_input, struct executor *executor,
                    const struct analysis_options *options, uint64_t micros, struct error *error)
{
    struct input input = {analysed_input->data, analysed_input->size};
    struct run run;
    struct probes probes;
    uint64_t start = clock_micros();
    if (!executor_run(executor, &input, 1, &run, error))
        return false;
    probes_open(&probes, input, run.edges, options);

    uint32_t patient_ms = executor->timeout_ms;
    uint64_t probe_ms = (clock_micros() - start) / 1000 * PROBE_SLOWDOWN + PROBE_MARGIN_MS;
    executor->timeout_ms = (uint32_t)MIN(probe_ms, patient_ms);
    bool ok = probe(analysed_input, &probes, executor, start + micros, error);
    executor->timeout_ms = patient_ms;
    probes_close(&probes);
    return ok;
}

bool analysed_inputs_open(struct analysed_input_list *list, const struct rerun *rerun,
                          struct target *target, struct executor *executor,
                          const struct analysis_options *options, uint64_t seconds,
                          struct error *error)
{
    *list = (struct analysed_input_list){0};
    while (list->count < ANALYSED_INPUTS_MAX - 1 && choose(list, rerun, true))
        continue;
    choose(list, rerun, false);
    for (size_t i = 0; i < list->count; i++)
        if (!contexts_select(target, list->items[i].input->context, error) ||
            !analyse(&list->items[i], executor, options, seconds * 1000000 / list->count, error))
            return false;
    return true;
}

void analysed_inputs_close(struct analysed_input_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].data);
        free(list->items[i].fitness);
    }
}
