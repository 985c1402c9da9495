// truzz-pt compare: one corpus under two back ends, or on two builds of a program.
#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "archive/findings.h"
#include "base/draft.h"
#include "base/environment.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/redact.h"
#include "cli/command.h"
#include "cli/command_setup.h"
#include "cli/stop.h"
#include "compare/compare.h"
#include "seeds/samples.h"

enum {
    DEFAULT_ANALYSED = 8,     // inputs: some thousands of bytes, in a few seconds
    DEFAULT_TIMING_MS = 1000, // enough passes over a small corpus to even out the scheduler
};

struct compared_build {
    const struct back_end *trace;
    char **command;
    struct program program;
};

static bool ends_with(const char *text, const char *end)
{
    size_t length = strlen(text);
    return length >= strlen(end) && strcasecmp(text + length - strlen(end), end) == 0;
}

// A campaign's folder stands for its queues.
static bool load_inputs(struct seed_list *inputs, const char *path, struct omissions *omissions,
                        const struct log *log, struct error *error)
{
    if (!path) {
        log_note(log, "without -i, the built-in samples are the corpus");
        samples_add(inputs);
        return true;
    }
    struct seed_limits limits = {.max_size = INPUT_MAX_SIZE, .allow_empty = true};
    if (!findings_load(inputs, path, PART_QUEUE, limits, omissions))
        return seeds_load(inputs, path, limits, log, error);
    return inputs->count || (omissions_check(omissions, log, error) &&
                             fail(error, "the campaign in %s has an empty queue", path));
}

// The target's command line, perhaps with another program. The caller frees the array.
static char **command_with(char *const *target, const char *program)
{
    size_t count = 0;
    while (target[count])
        count++;
    char **command = duplicate(target, (count + 1) * sizeof *target);
    if (program)
        command[0] = (char *)program;
    return command;
}

// Finds out now, rather than after the first side's work, if a program is missing or unfit.
static bool inspect(struct compared_build *build, const struct target_config *config,
                    struct error *error)
{
    const struct back_end *trace = build->trace;
    struct error cause;
    return program_open(&build->program, build->command, error) &&
           (!trace || !trace->check || trace->check(config, &build->program, &cause) ||
            fail(error, "cannot use %s: %s; %s", trace->name, cause.message,
                 trace->makes_packets ? "compare pt-soft instead, or see `truzz-pt doctor`"
                                      : "name a build that was, with --against-target"));
}

// On one program, a side that was left open takes the most telling back end that the other lacks.
static bool choose_traces(struct compared_build *a, struct compared_build *b, bool one_program,
                          const struct target_config *config, struct error *error)
{
    if (!inspect(a, config, error) || !inspect(b, config, error))
        return false;
    if (one_program && !a->trace)
        a->trace = b->trace == &translate_back_end ? back_end_rival(b->trace, &a->program)
                                                   : &translate_back_end;
    if (one_program && !b->trace)
        b->trace = back_end_rival(a->trace, &b->program);
    return true;
}

// The set-up keeps the inputs, and opens the target of each side in turn.
static bool measure(struct compare_side *side, struct command_setup *setup,
                    const struct compared_build *build, const struct compare_plan *plan,
                    struct error *error)
{
    struct target_config usual = setup->config, *config = &setup->config;
    config->command = build->command;
    config->trace = build->trace;
    const char *why;
    const struct back_end *first =
        back_end_first(&(struct target_config){0}, &build->program, &why);
    if (!config->trace && why)
        config->trace = first;
    // What a side cannot obey was meant for the other.
    if (config->trace && !config->trace->has_addresses)
        config->modules = (struct module_filter){0};
    if (config->trace && !config->trace->sees_system_calls && config->reset == RESET_RESTORE)
        config->reset = RESET_AUTO;

    bool ok = command_setup_start(setup, COMMAND_SETUP_TIMEOUT_MS, error) &&
              compare_side_open(side, &setup->target, build->command, plan, &setup->log, error);
    target_close(&setup->target);
    free(side->command);
    side->command = redact_line(build->command, NULL);
    setup->config = usual;
    return ok;
}

static void add_lost(struct omissions *omissions, const struct compare_side *side,
                     const struct seed_list *inputs)
{
    struct error why;
    error_set(&why, "%s could not follow its run; compare other back ends", side->trace);
    for (size_t i = 0; i < side->input_count; i++)
        if (side->seen[i].outcome == OUTCOME_LOST)
            omissions_add(omissions, inputs->items[i].path, PART_ANY, why.message);
}

static bool cannot_create(const char *path, struct error *error)
{
    return fail(error, "cannot create %s: %s; give -o another path", path, strerror(errno));
}

// The file is written last, so that a failure leaves an earlier one as it was.
static bool check_output(const char *path, const struct command_setup *setup, struct error *error)
{
    struct stat output;
    if (!path)
        return true;
    if (stat(path, &output) != 0)
        return access(dirname(strdupa(path)), W_OK) == 0 || cannot_create(path, error);
    if (command_setup_find_input(setup, path))
        return fail(error, "-o would overwrite the input %s; name another file", path);
    return !S_ISDIR(output.st_mode) || fail(error, "%s is a folder; give -o a file's name", path);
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
    if (!path)
        return true;
    char *text = draft_finish(&draft);
    bool ok = file_publish(path, text, draft.size, error);
    free(text);
    return ok;
}

static bool compare(const struct options *options, int *ending, struct error *error)
{
    const struct compare_options *asked = &options->compare;
    struct command_setup setup;
    command_setup_open(&setup, options);
    setup.config.load_once = true;
    setup.config.pin = !environment_flag("AFL_NO_AFFINITY");
    command_setup_use_plain_messages();

    struct omissions omissions = {0};
    struct compare_plan plan = {
        .inputs = &setup.inputs,
        .omissions = &omissions,
        .analysis = options_analysis(options),
        .analysed_inputs = asked->analysed.given ? asked->analysed.value : DEFAULT_ANALYSED,
        .timing_ms = asked->timing_ms.given ? (uint32_t)asked->timing_ms.value : DEFAULT_TIMING_MS,
    };
    struct compared_build a = {asked->traces[0], .command = command_with(options->target, NULL)},
                          b = {asked->traces[1],
                               .command = command_with(options->target, asked->program)};
    struct compare_side sides[2] = {0};

    bool ok = choose_traces(&a, &b, !asked->program, &setup.config, error) &&
              load_inputs(&setup.inputs, options->input, &omissions, &setup.log, error) &&
              check_output(options->output, &setup, error) &&
              measure(&sides[0], &setup, &a, &plan, error) &&
              measure(&sides[1], &setup, &b, &plan, error);
    for (size_t i = 0; ok && i < COUNT_OF(sides); i++)
        add_lost(&omissions, &sides[i], &setup.inputs);
    ok = ok && publish(sides, &plan, options, error) &&
         omissions_check(&omissions, &setup.log, error) &&
         command_setup_check_skipped(&setup, error);

    omissions_close(&omissions);
    compare_side_close(&sides[0]);
    compare_side_close(&sides[1]);
    program_close(&a.program);
    program_close(&b.program);
    free(a.command);
    free(b.command);
    command_setup_close(&setup);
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
