// truzz-pt edges: the edges of one input, or of all in a folder.
#include <sys/wait.h>

#include "base/stop.h"
#include "cli/command.h"
#include "cli/tally.h"
#include "target/workload.h"

struct survey {
    struct tally tally;
    size_t lost; // inputs whose edges are unknown
    bool has_edges;
    struct run best; // a run that read its input, or else the last one that was not lost
};

static void take_run(struct survey *survey, const struct workload *workload, const char *path,
                     const struct run *run)
{
    if (run->outcome == OUTCOME_LOST) {
        survey->lost++;
        if (run->why_lost)
            log_note(&workload->log, "no edges for %s: %s", path, run->why_lost);
        return;
    }
    workload_note_outcome(workload, path, run);
    tally_add(&survey->tally, workload->target.executor->startup_edges);
    tally_add(&survey->tally, run->edges);
    survey->has_edges |= run->edges.count || workload->target.executor->startup_edges.count;
    if (!survey->best.read_input)
        survey->best = *run;
}

static bool run_inputs(struct survey *survey, struct workload *workload, struct error *error)
{
    seeds_group(&workload->inputs);
    for (size_t first = 0, count; first < workload->inputs.count && !*stop_flag(); first += count) {
        struct input inputs[BATCH_MAX_INPUTS];
        struct run runs[BATCH_MAX_INPUTS];
        if (!workload_read_batch(workload, first, inputs, &count, error) ||
            !target_run(&workload->target, inputs, count, runs, error))
            return false;
        for (size_t i = 0; i < count; i++)
            take_run(survey, workload, workload->inputs.items[first + i].path, &runs[i]);
    }
    return true;
}

static bool report(const struct survey *survey, const struct workload *workload,
                   struct error *error)
{
    if (survey->lost < workload->inputs.count)
        workload_note_unread(workload, &survey->best);
    if (survey->lost < workload->inputs.count && !survey->has_edges)
        log_note(&workload->log,
                 "no edge lies in the traced modules; check --module and --skip-module");
    if (!workload->target.back_end->has_addresses)
        tally_print_slots(&survey->tally, &workload->target.edges, stdout);
    else
        tally_print(&survey->tally, &workload->target.edges, &workload->target.modules, stdout);
    return survey->lost == 0 || fail(error, "the edges of %zu of %zu inputs are missing",
                                     survey->lost, workload->inputs.count);
}

static bool edges(const struct options *options, int *ending, struct error *error)
{
    struct workload workload;
    options_open_workload(options, &workload);
    struct survey survey = {0};
    struct seed_limits limits = {
        .max_size = config_input_limit(&workload.config), .allow_empty = true, .on_demand = true};

    bool ok = seeds_load(&workload.inputs, options->input, limits, &workload.log, error) &&
              workload_start(&workload, WORKLOAD_TIMEOUT_MS, error) &&
              run_inputs(&survey, &workload, error);
    *ending = W_EXITCODE(0, *stop_flag());
    ok = ok && (*ending ||
                (report(&survey, &workload, error) && workload_check_skipped(&workload, error)));

    tally_close(&survey.tally);
    workload_close(&workload);
    return ok;
}

const struct command edges_command = {
    .name = "edges",
    .synopsis = "-i FILE|DIR [options]",
    .summary = "list the edges of one input, or of all in a folder",
    .description = "Prints the edges that the target takes on FILE as sorted lines FROM TO HITS,\n"
                   "with the addresses that `objdump -d` shows. For a folder, hits are summed.\n",
    .examples = "  truzz-pt edges -i /bin/true -- readelf -h @@\n"
                "  truzz-pt edges -i truzz-out/default/queue -- readelf -a @@ | wc -l\n"
                "  truzz-pt edges -i photo.jpg --module 'libjpeg*' -- djpeg\n",
    .groups = OPTIONS_INPUT | OPTIONS_TARGET | OPTIONS_TRACING | OPTIONS_DECODING,
    .needs_input = true,
    .run = edges,
};
