// truzz-pt compare: one corpus under two back ends, or on two builds of a program.
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "archive/findings.h"
#include "base/draft.h"
#include "base/memory.h"
#include "base/stop.h"
#include "cli/command.h"
#include "cli/output_file.h"
#include "compare/compare.h"
#include "compare/measure.h"
#include "seeds/samples.h"
#include "target/workload.h"

enum {
    DEFAULT_ANALYSED = 8,     // inputs: some thousands of bytes, in a few seconds
    DEFAULT_TIMING_MS = 1000, // enough passes over a small corpus to even out the scheduler
};

static bool ends_with(const char *text, const char *end)
{
    size_t length = strlen(text);
    return length >= strlen(end) && strcasecmp(text + length - strlen(end), end) == 0;
}

// A campaign's folder stands for its queues.
static bool load_inputs(struct workload *workload, const char *path, struct omissions *omissions,
                        struct error *error)
{
    struct seed_list *inputs = &workload->inputs;
    const struct log *log = &workload->log;
    if (!path) {
        log_note(log, "without -i, the built-in samples are the corpus");
        samples_add(inputs);
        return true;
    }
    struct seed_limits limits = {
        .max_size = config_input_limit(&workload->config), .allow_empty = true, .on_demand = true};
    return findings_load(inputs, path, PART_QUEUE, limits, omissions, log, error);
}

// The file is written last, so that a failure leaves an earlier one as it was.
static bool check_output(const char *path, const struct workload *workload, struct error *error)
{
    return !path ||
           (workload_check_output(workload, path, error) && output_file_check(path, error));
}

static bool publish(const struct compare_side sides[2], const struct compare_plan *plan,
                    const struct options *options, struct error *error)
{
    const char *path = options->output;
    struct draft draft;
    FILE *out = path ? draft_open(&draft) : stdout;

    struct comparison comparison;
    comparison_open(&comparison, sides, plan);
    if (options->json || (path && !options->compare.html && ends_with(path, ".json")))
        comparison_print_json(&comparison, out);
    else if (options->compare.html ||
             (path && (ends_with(path, ".html") || ends_with(path, ".htm"))))
        comparison_print_html(&comparison, out);
    else
        comparison_print_text(&comparison, out);
    comparison_close(&comparison);
    return !path || output_file_write(path, &draft, error);
}

static bool compare(const struct options *options, int *ending, struct error *error)
{
    const struct compare_options *asked = &options->compare;
    struct workload workload;
    options_open_workload(options, &workload);
    struct omissions omissions = {0};
    struct compare_plan plan = {
        .inputs = &workload.inputs,
        .omissions = &omissions,
        .analysis = options_analysis(options),
        .analysed_inputs = asked->analysed.given ? asked->analysed.value : DEFAULT_ANALYSED,
        .timing_ms = asked->timing_ms.given ? (uint32_t)asked->timing_ms.value : DEFAULT_TIMING_MS,
    };
    struct compare_side sides[2] = {0};

    bool ok = load_inputs(&workload, options->input, &omissions, error) &&
              check_output(options->output, &workload, error) &&
              compare_measure(sides, &workload, asked->traces, asked->program, &plan, &omissions,
                              error) &&
              publish(sides, &plan, options, error) &&
              omissions_check(&omissions, &workload.log, error) &&
              workload_check_skipped(&workload, error);

    omissions_close(&omissions);
    compare_side_close(&sides[0]);
    compare_side_close(&sides[1]);
    workload_close(&workload);
    *ending = W_EXITCODE(0, *stop_flag());
    return ok || *ending;
}

static bool check(const struct options *options, struct error *error)
{
    if (options->json && options->compare.html)
        return fail(error, "--json and --html are two formats: choose one");
    const char *first = options->target[0];
    if ((options->compare.html && ends_with(first, ".html")) ||
        (options->json && ends_with(first, ".json")))
        return fail(error, "--html and --json take no file: write -o %s", first);
    return true;
}

const struct command compare_command = {
    .name = "compare",
    .synopsis = "[-i DIR] [--trace MODE] [--against MODE|PROGRAM] [options]",
    .summary = "run one corpus under two back ends, or on two builds",
    .description =
        "Shows what each side sees of the inputs and at what speed, and how far the two\n"
        "agree on new inputs, seed ranks and byte fitness. -i names a file, a folder or a\n"
        "campaign. By default, translate is set against afl for an afl-cc build, and\n"
        "against pt or pt-soft for any other program.\n",
    .examples = "  truzz-pt compare -i truzz-out -- readelf -a @@\n"
                "  truzz-pt compare -i corpus --trace translate --against pt-soft -- djpeg\n"
                "  truzz-pt compare -i corpus --against ./readelf-afl -o r.html -- readelf -a @@\n",
    .groups = OPTIONS_INPUT | OPTIONS_COMPARE | OPTIONS_JSON | OPTIONS_ANALYSIS | OPTIONS_TARGET |
              OPTIONS_TRACING | OPTIONS_DECODING,
    .check = check,
    .run = compare,
};
