// truzz-pt edges: the edges of one input, or of all in a folder.
#include <sys/wait.h>

#include "cli/command.h"
#include "cli/command_setup.h"
#include "cli/stop.h"
#include "cli/tally.h"

struct survey {
    struct tally tally;
    size_t lost; // inputs whose edges are unknown
    bool has_edges;
    struct run best; // a run that read its input, or else the last one that was not lost
};

static void take_run(struct survey *survey, const struct rig *rig, const char *path,
                     const struct run *run)
{
    if (run->outcome == OUTCOME_LOST) {
        survey->lost++;
        if (run->why_lost)
            log_note(&rig->log, "no edges for %s: %s", path, run->why_lost);
        return;
    }
    rig_note_outcome(rig, path, run);
    tally_add(&survey->tally, rig->harness.executor->prelude);
    tally_add(&survey->tally, run->edges);
    survey->has_edges |= run->edges.count || rig->harness.executor->prelude.count;
    if (!survey->best.read_input)
        survey->best = *run;
}

static bool run_inputs(struct survey *survey, struct rig *rig, struct error *error)
{
    seeds_group(&rig->inputs);
    for (size_t first = 0, count; first < rig->inputs.count && !*stop_flag(); first += count) {
        struct input inputs[BATCH_MAX_INPUTS];
        struct run runs[BATCH_MAX_INPUTS];
        if (!rig_read_batch(rig, first, inputs, &count, error) ||
            !executor_run(rig->harness.executor, inputs, count, runs, error))
            return false;
        for (size_t i = 0; i < count; i++)
            take_run(survey, rig, rig->inputs.items[first + i].path, &runs[i]);
    }
    return true;
}

static bool report(const struct survey *survey, const struct rig *rig, struct error *error)
{
    if (survey->lost < rig->inputs.count)
        rig_note_unread(rig, &survey->best);
    if (survey->lost < rig->inputs.count && !survey->has_edges)
        log_note(&rig->log, "no edge lies in the traced modules; check --module and --skip-module");
    if (rig->harness.uses_afl)
        tally_print_slots(&survey->tally, &rig->harness.edges, stdout);
    else
        tally_print(&survey->tally, &rig->harness.edges, &rig->harness.modules, stdout);
    return survey->lost == 0 || fail(error, "the edges of %zu of %zu inputs are missing",
                                     survey->lost, rig->inputs.count);
}

static bool edges(const struct options *options, int *ending, struct error *error)
{
    struct rig rig;
    rig_open(&rig, options);
    struct survey survey = {0};
    struct seed_limits limits = {
        .max_size = INPUT_MAX_SIZE, .allow_empty = true, .on_demand = true};

    bool ok = seeds_load(&rig.inputs, options->input, limits, &rig.log, error) &&
              rig_start(&rig, RIG_TIMEOUT_MS, error) && run_inputs(&survey, &rig, error);
    *ending = W_EXITCODE(0, *stop_flag());
    ok = ok && (*ending || (report(&survey, &rig, error) && rig_check_skipped(&rig, error)));

    tally_close(&survey.tally);
    rig_close(&rig);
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
