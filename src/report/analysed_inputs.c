#include "report/analysed_inputs.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "exec/session_player.h"
#include "fields/standalone.h"
#include "fuzz/probes.h"
#include "target/contexts.h"
#include "target/target.h"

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
// left. As in a campaign, large ones are not analysed.
static bool choose(struct analysed_input_list *list, const struct rerun *rerun, bool seed)
{
    const struct played *best = NULL;
    for (size_t i = 0; i < rerun->count; i++) {
        const struct played *input = &rerun->inputs[i];
        if (input->queued && input->is_seed == seed && input->outcome == OUTCOME_EXIT &&
            input->size && !is_large(input->size) && input->edges > (best ? best->edges : 0) &&
            !is_listed(list, input))
            best = input;
    }
    struct analysed_input item = {.input = best};
    size_t size;
    struct error ignored;
    if (!best || !file_read(best->path, USUAL_MAX_SIZE, &item.data, &size, &ignored))
        return false;
    item.size = (uint32_t)size;
    item.fitness = allocate(size, sizeof *item.fitness);
    list->items[list->count++] = item;
    return true;
}

static bool probe(struct analysed_input *item, struct probes *probes, struct executor *executor,
                  struct request request, uint64_t deadline, struct error *error)
{
    struct batch batch;
    batch_open(&batch);
    bool ok = true;
    for (size_t done = 0; ok && probes_fill(probes, &batch, (struct origin){0}); batch.count = 0) {
        item->coarse = done >= PROBES_MAX || (done && clock_micros() > deadline);
        if (item->coarse)
            break;
        ok = executor_run(executor, request, batch.inputs, batch.count, batch.runs, error);
        if (ok)
            probes_digest(probes, &batch);
        done += batch.count;
    }
    batch_close(&batch);
    for (uint32_t i = 0; i < item->size; i++)
        item->fitness[i] = probes->dichotomy.fitness[i];
    return ok;
}

static bool analyse(struct analysed_input *item, const struct target *target,
                    const struct analysis_options *options, uint64_t micros, struct error *error)
{
    struct input input = {item->data, item->size};
    struct run run;
    struct probes probes;
    uint64_t start = clock_micros();
    if (!target_run(target, &input, 1, &run, error))
        return false;
    probes_open(&probes, input, run.edges, options);
    probes.is_session = takes_sessions(&target->setup);

    struct request request = target->request;
    uint64_t probe_ms = (clock_micros() - start) / 1000 * PROBE_SLOWDOWN + PROBE_MARGIN_MS;
    request.timeout_ms = (uint32_t)MIN(probe_ms, request.timeout_ms);
    bool ok =
        probe(item, &probes, target->executor, request, start + micros / 2, error) &&
        (probes.is_session || fields_of_input(&item->fields, input, target->executor,
                                              target->cmplog, request, MAX(micros / 2, 1), error));

    probes_close(&probes);
    return ok;
}

bool analysed_inputs_open(struct analysed_input_list *list, const struct rerun *rerun,
                          struct target *target, const struct analysis_options *options,
                          uint64_t seconds, struct error *error)
{
    *list = (struct analysed_input_list){0};
    while (list->count < ANALYSED_INPUTS_MAX - 1 && choose(list, rerun, true))
        continue;
    choose(list, rerun, false);
    for (size_t i = 0; i < list->count; i++)
        if (!contexts_select(target, list->items[i].input->context, error) ||
            !analyse(&list->items[i], target, options, seconds * 1000000 / list->count, error))
            return false;
    return true;
}

void analysed_inputs_close(struct analysed_input_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].data);
        free(list->items[i].fitness);
        field_map_close(&list->items[i].fields);
    }
}
