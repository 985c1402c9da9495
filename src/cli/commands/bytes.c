// truzz-pt bytes: which bytes of an input the target validates.
#include <sys/wait.h>
#include <unistd.h>

#include "base/stop.h"
#include "cli/byte_map.h"
#include "cli/command.h"
#include "cli/field_list.h"
#include "cli/screen/terminal.h"
#include "exec/session_player.h"
#include "fields/standalone.h"
#include "target/workload.h"

// An input that crashes the target is analysed like any other.
static bool try_input(const struct workload *workload, struct error *error)
{
    struct input input = workload_input(workload);
    struct run run;
    if (!target_run(&workload->target, &input, 1, &run, error) ||
        !workload_check_run(workload, &run, error))
        return false;
    workload_note_outcome(workload, workload->inputs.items[0].path, &run);
    return run.edges.count ||
           fail(error, "the input covers no edge in the traced modules; see --module");
}

static bool show_fitness(struct workload *workload, const struct options *options,
                         struct error *error)
{
    struct input input = workload_input(workload);
    struct analysis_options analysis = options_analysis(options);
    analysis.is_session = takes_sessions(&workload->target.setup);
    struct byte_report report;
    if (!byte_report_open(&report, workload->target.executor, workload->target.request, input,
                          &analysis, error))
        return false;

    if (terminal_is_capable(STDOUT_FILENO))
        byte_map_print_dump(&report, input, terminal_wants_colour(), stdout);
    else
        byte_map_print_table(&report, input, stdout);
    byte_report_close(&report);
    return true;
}

static bool show_fields(struct workload *workload, const struct options *options,
                        struct error *error)
{
    const struct target *target = &workload->target;
    struct input input = workload_input(workload);
    if (takes_sessions(&target->setup))
        return fail(error, "--fields is for files, and this target takes a session; leave it out");
    struct field_map map = {0};
    bool ok =
        fields_of_input(&map, input, target->executor, target->cmplog, target->request, 0, error) &&
        (!request_is_stopped(&target->request) || fail(error, "interrupted"));
    if (ok)
        (options->json ? field_list_print_json : field_list_print)(&map, input, stdout);
    field_map_close(&map);
    return ok;
}

static bool analyse(struct workload *workload, const struct options *options, struct error *error)
{
    uint32_t size = workload_input(workload).size;
    if (size == 0)
        return fail(error, "%s is empty; give -i a file with bytes to analyse", options->input);
    if (options->fields && size > MAX_MAPPED_SIZE)
        return fail(error, "%s has %u bytes, and --fields takes up to %d; shorten it with tmin",
                    options->input, size, MAX_MAPPED_SIZE);
    if (!workload_start_on_file(workload, WORKLOAD_TIMEOUT_MS, error))
        return false;
    struct input input = workload_input(workload);
    return try_input(workload, error) && target_choose_reset(&workload->target, &input, 1, error) &&
           (options->fields ? show_fields : show_fitness)(workload, options, error);
}

static bool check(const struct options *options, struct error *error)
{
    return !options->json || options->fields ||
           fail(error, "--json prints the fields; add --fields");
}

static bool bytes(const struct options *options, int *ending, struct error *error)
{
    struct workload workload;
    options_open_workload(options, &workload);
    workload.config.favours_speed = true;

    bool ok =
        workload_load_file(&workload, options->input, error) && analyse(&workload, options, error);
    workload_close(&workload);
    *ending = W_EXITCODE(0, *stop_flag());
    return ok || *ending;
}

const struct command bytes_command = {
    .name = "bytes",
    .synopsis = "-i FILE [options]",
    .summary = "show which bytes of an input the target validates",
    .description = "Finds the bytes of FILE whose change cuts the target's run short. Prints a\n"
                   "coloured hex dump on a terminal, and otherwise OFFSET FITNESS PROBABILITY.\n"
                   "With --fields, prints the structure of FILE as the target sees it.\n",
    .examples = "  truzz-pt bytes -i main.o -- readelf -a @@\n"
                "  truzz-pt bytes --fields -i sound.wav -- sndfile-info @@\n"
                "  truzz-pt bytes -i photo.jpg -- djpeg | awk '$2 > 0.5'\n",
    .groups = OPTIONS_INPUT | OPTIONS_FIELDS | OPTIONS_JSON | OPTIONS_ANALYSIS | OPTIONS_TARGET |
              OPTIONS_TRACING | OPTIONS_DECODING,
    .needs_input = true,
    .check = check,
    .run = bytes,
};
