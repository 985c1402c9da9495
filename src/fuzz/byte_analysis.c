#include "fuzz/byte_analysis.h"

#include <stdlib.h>

#include "base/memory.h"
#include "fuzz/probes.h"
#include "truzz/protection.h"

static bool check_baseline(struct request request, const struct run *run, struct error *error)
{
    if (run->outcome == OUTCOME_LOST)
        return fail(error, "%s", run->why_lost ? run->why_lost : "interrupted");
    if (run->outcome == OUTCOME_HANG)
        return fail(error, "the input runs for more than %u ms; raise the time-out with -t",
                    request.timeout_ms);
    if (!run->read_input)
        return fail(error, "the target never read its input; if it takes a file name, put @@ "
                           "where the name goes");
    if (run->edges.count == 0)
        return fail(error, "the input covers no edge in the traced modules; see --module");
    return true;
}

static bool run_probes(struct probes *probes, struct executor *executor, struct request request,
                       uint64_t *count, struct error *error)
{
    struct batch batch;
    batch_open(&batch);
    bool ok = true;
    for (; ok && probes_fill(probes, &batch, (struct origin){0}); batch.count = 0) {
        ok = executor_run(executor, request, batch.inputs, batch.count, batch.runs, error);
        if (ok && request_is_stopped(&request))
            ok = fail(error, "interrupted");
        if (ok)
            probes_digest(probes, &batch);
        *count += batch.count;
    }
    batch_close(&batch);
    return ok;
}

bool byte_report_open(struct byte_report *report, struct executor *executor, struct request request,
                      struct input input, const struct analysis_options *options,
                      struct error *error)
{
    *report = (struct byte_report){0};
    struct run run;
    struct probes probes;
    if (!executor_run(executor, request, &input, 1, &run, error) ||
        !check_baseline(request, &run, error))
        return false;
    probes_open(&probes, input, run.edges, options);

    bool ok = run_probes(&probes, executor, request, &report->probes, error);
    if (ok) {
        report->edges = probes.seed_edges;
        report->fitness = probes.dichotomy.fitness;
        probes.dichotomy.fitness = NULL;
        report->probability = allocate(input.size, sizeof(float));
        for (uint32_t i = 0; i < input.size; i++)
            report->probability[i] = truzz_probability(report->fitness[i], options->floor);
    }
    probes_close(&probes);
    return ok;
}

void byte_report_close(struct byte_report *report)
{
    free(report->fitness);
    free(report->probability);
}
