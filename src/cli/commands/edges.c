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

static void take_run(struct survey *survey, const struct command_setup *setup, const char *path,
                     const struct run *run)
{
    if (run->outcome == OUTCOME_LOST) {
        survey->lost++;
        if (run->why_lost)
            log_note(&setup->log, "no edges for %s: %s", path, run->why_lost);
        return;
    }
    command_setup_note_outcome(setup, path, run);
    tally_add(&survey->tally, setup->target.executor->startup_edges);
    tally_add(&survey->tally, run->edges);
    survey->has_edges |= run->edges.count || setup->target.executor->startup_edges.count;
    if (!survey->best.read_input)
        survey->best = *run;
}

static bool run_inputs(struct survey *survey, struct command_setup *setup, struct error *error)
{
    seeds_group(&setup->inputs);
    for (size_t first = 0, count; first < setup->inputs.count && !*stop_flag(); first += count) {
        struct input inputs[BATCH_MAX_INPUTS];
        struct run runs[BATCH_MAX_INPUTS];
        if (!command_setup_read_batch(setup, first, inputs, &count, error) ||
            !target_run(&setup->target, inputs, count, runs, error))
            return false;
        for (size_t i = 0; i < count; i++)
            take_run(survey, setup, setup->inputs.items[first + i].path, &runs[i]);
    }
    return true;
}

static bool report(const struct survey *survey, const struct command_setup *setup,
                   struct error *error)
{
    if (survey->lost < setup->inputs.count)
        command_setup_note_unread(setup, &survey->best);
    if (survey->lost < setup->inputs.count && !survey->has_edges)
        log_note(&setup->log,
                 "no edge lies in the traced modules; check --module and --skip-module");
    if (!setup->target.back_end->has_addresses)
        tally_print_slots(&survey->tally, &setup->target.edges, stdout);
    else
        tally_print(&survey->tally, &setup->target.edges, &setup->target.modules, stdout);
    return survey->lost == 0 || fail(error, "the edges of %zu of %zu inputs are missing",
                                     survey->lost, setup->inputs.count);
}

static bool edges(const struct options *options, int *ending, struct error *error)
{
    struct command_setup setup;
    command_setup_open(&setup, options);
    struct survey survey = {0};
    struct seed_limits limits = {
        .max_size = INPUT_MAX_SIZE, .allow_empty = true, .on_demand = true};

    bool ok = seeds_load(&setup.inputs, options->input, limits, &setup.log, error) &&
              command_setup_start(&setup, COMMAND_SETUP_TIMEOUT_MS, error) &&
              run_inputs(&survey, &setup, error);
    *ending = W_EXITCODE(0, *stop_flag());
    ok = ok && (*ending ||
                (report(&survey, &setup, error) && command_setup_check_skipped(&setup, error)));

    tally_close(&survey.tally);
    command_setup_close(&setup);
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
