// truzz-pt bytes: which bytes of an input the target validates.
#include <sys/wait.h>
#include <unistd.h>

#include "cli/byte_map.h"
#include "cli/command.h"
#include "cli/command_setup.h"
#include "cli/screen/terminal.h"
#include "cli/stop.h"

// One plain run first, for what the analysis would not tell.
static bool try_input(const struct command_setup *setup, struct error *error)
{

    struct input input = command_setup_input(setup);
    struct run run;
    if (!target_run(&setup->target, &input, 1, &run, error))
        return false;
    if (run.outcome != OUTCOME_LOST)
        command_setup_note_unread(setup, &run);
    if (run.outcome == OUTCOME_CRASH)
        command_setup_note_outcome(setup, setup->inputs.items[0].path, &run);
    return true;
}

static bool analyse(struct command_setup *setup, const struct options *options, struct error *error)
{
    struct input input = command_setup_input(setup);
    if (input.size == 0)
        return fail(error, "%s is empty; give -i a file with bytes to analyse", options->input);

    struct analysis_options analysis = options_analysis(options);
    struct byte_report report;
    if (!command_setup_start_on_file(setup, COMMAND_SETUP_TIMEOUT_MS, error) ||
        !try_input(setup, error) || !target_choose_reset(&setup->target, &input, 1, error) ||
        !byte_report_open(&report, setup->target.executor, setup->target.request, input, &analysis,
                          error))
        return false;

    if (terminal_is_capable(STDOUT_FILENO))
        byte_map_print_dump(&report, input, terminal_wants_colour(), stdout);
    else
        byte_map_print_table(&report, input, stdout);
    byte_report_close(&report);
    return true;
}

static bool bytes(const struct options *options, int *ending, struct error *error)
{
    struct command_setup setup;
    command_setup_open(&setup, options);
    setup.config.load_once = true;

    bool ok =
        command_setup_load_file(&setup, options->input, error) && analyse(&setup, options, error);
    command_setup_close(&setup);
    *ending = W_EXITCODE(0, *stop_flag());
    return ok || *ending;
}

const struct command bytes_command = {
    .name = "bytes",
    .synopsis = "-i FILE [options]",
    .summary = "show which bytes of an input the target validates",
    .description = "Finds the bytes of FILE whose change cuts the target's run short. Prints a\n"
                   "coloured hex dump on a terminal, and otherwise OFFSET FITNESS PROBABILITY.\n",
    .examples = "  truzz-pt bytes -i main.o -- readelf -a @@\n"
                "  truzz-pt bytes -i photo.jpg -- djpeg | awk '$2 > 0.5'\n",
    .groups =
        OPTIONS_INPUT | OPTIONS_ANALYSIS | OPTIONS_TARGET | OPTIONS_TRACING | OPTIONS_DECODING,
    .needs_input = true,
    .run = bytes,
};
