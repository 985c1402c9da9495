#include "cli/options.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/environment.h"
#include "base/memory.h"
#include "cli/option_table.h"

// Parses the option at `*words` and steps past it and its value.
static bool parse_option(struct options *options, char *const **words, unsigned groups,
                         struct error *error)
{
    const char *word = *(*words)++;
    const char *text;
    const struct option_row *row = option_find(word, groups, &text);
    if (!row) // without its value, which may hold a password
        return fail(error, "unknown option '%.*s'", (int)strcspn(word, "="), word);
    if (!(row->group & (groups | OPTIONS_GENERAL)))
        return fail(error, "%s does not apply to this command", row->name);
    if (text && !row->value)
        return fail(error, "%s takes no value, as in '%s'", row->name, word);
    if (!text && row->value) {
        if (!**words || strcmp(**words, "--") == 0)
            return fail(error, "%s needs a value: %s %s", row->name, row->name, row->value);
        text = *(*words)++;
    }

    struct error why;
    return row->parse(row, text, (char *)options + row->offset, &why) ||
           fail(error, "cannot use '%s': %s takes %s", text ? text : "", row->name, why.message);
}

// Parses up to the first word that is no option, or past `--`.
static bool parse_options(struct options *options, char *const **words, unsigned groups,
                          struct error *error)
{
    while (**words && (**words)[0] == '-' && (**words)[1]) {
        if (strcmp(**words, "--") == 0) {
            ++*words;
            break;
        }
        if (!parse_option(options, words, groups, error))
            return false;
    }
    return true;
}

// Parses the operand and the options around it, up to the target if there is one.
static bool parse_with_operand(struct options *options, char *const **words, unsigned groups,
                               struct error *error)
{
    for (;;) {
        char *const *start = *words;
        if (!parse_options(options, words, groups, error))
            return false;
        bool after_dashes = *words > start && strcmp((*words)[-1], "--") == 0;
        if (!**words || (after_dashes && groups & OPTIONS_TARGET))
            return true;
        if (options->operand)
            return fail(error, "'%s' is one word too many: give one %s", **words,
                        groups & OPTIONS_TRACE_FILE ? "trace and no target"
                        : groups & OPTIONS_TARGET   ? "folder, and put -- before a target"
                                                    : "folder and no target");
        options->operand = *(*words)++;
    }
}

static bool check_cluster(const struct cluster_access *cluster, struct error *error)
{
    if (!cluster->url &&
        (cluster->creds || cluster->nkey || cluster->authority || cluster->certificate))
        return fail(error, "the --cluster- options need --cluster URL");
    if (cluster->key && !cluster->certificate)
        return fail(error, "--cluster-key needs --cluster-cert");
    return !(cluster->creds && cluster->nkey) ||
           fail(error, "--cluster-creds and --cluster-nkey are two ways to log in: choose one");
}

static bool check_lengths(const struct options *options, struct error *error)
{
    if (options->max_length.given && options->min_length.value > options->max_length.value)
        return fail(error, "the shortest input (-g) is longer than the longest (-G)");
    return !options->input_place ||
           MAX(options->min_length.value, options->max_length.value) <= ARGUMENT_MAX_SIZE ||
           fail(error, "under --input, an input holds at most %d bytes: lower %s",
                ARGUMENT_MAX_SIZE, options->max_length.given ? "-G" : "-g");
}

static bool names_input_file(char *const *target)
{
    for (size_t i = 1; target && target[i]; i++)
        if (strstr(target[i], "@@"))
            return true;
    return false;
}

static bool check_port(const struct options *options, struct error *error)
{
    const char *rival = options->input_file                 ? "-f"
                        : options->input_place              ? "--input"
                        : options->function                 ? "--function"
                        : names_input_file(options->target) ? "@@"
                                                            : NULL;
    return !options->port || !rival ||
           fail(error, "--port and %s are two ways to pass the input: choose one", rival);
}

bool options_parse(struct options *options, char *const *words, unsigned groups,
                   struct error *error)
{
    if (groups & OPTIONS_OF_OPERANDS ? !parse_with_operand(options, &words, groups, error)
                                     : !parse_options(options, &words, groups, error))
        return false;
    options->target = *words ? words : NULL;

    if (options->input && strcmp(options->input, "-") == 0) {
        if (!(groups & OPTIONS_CAMPAIGN))
            return fail(error, "`-i -` names no file: use /dev/stdin for a pipe");
        options->input = NULL;
        options->must_resume = true;
    }
    if ((options->soft_interrupts.given || options->soft_overflows.given ||
         options->soft_long_tnt) &&
        options->trace != &pt_soft_back_end && options->compare.traces[0] != &pt_soft_back_end &&
        options->compare.traces[1] != &pt_soft_back_end)
        return fail(error, "the --soft options need --trace pt-soft");
    return check_lengths(options, error) && check_port(options, error) &&
           check_cluster(&options->cluster, error);
}

void options_close(struct options *options)
{
    free(options->dictionaries.items);
    free(options->foreign.items);
    free(options->writable.items);
    free(options->modules.items);
    free(options->elf_images.items);
    free(options->raw_images.items);
    free(options->skipped_modules.items);
    free(options->allocators.items);
}

struct analysis_options options_analysis(const struct options *options)
{
    struct analysis_options analysis = ANALYSIS_DEFAULTS;
    if (options->threshold.given)
        analysis.threshold = (float)options->threshold.value;
    if (options->min_interval.given)
        analysis.min_interval = (uint32_t)options->min_interval.value;
    if (options->floor.given)
        analysis.floor = (float)options->floor.value;
    return analysis;
}

struct target_config options_target(const struct options *options)
{
    return (struct target_config){
        .command = options->target,
        .sysroot = options->sysroot,
        .function = options->function,
        .start_input = options->start_input,
        .trace = options->trace,
        .decoder = (enum decoder_kind)options->decoder,
        .quirks = {(uint32_t)options->soft_interrupts.value,
                   (uint32_t)options->soft_overflows.value, options->soft_long_tnt,
                   options->random_seed.value},
        .reset = (enum reset_mode)options->reset,
        .modules = {.trace = options->modules.items, .skip = options->skipped_modules.items},
        .allocators = options->allocators.items,
        .memory_limit_mb = options->memory_mb.value,
        .sandbox = {.off = options->no_sandbox,
                    .allow_network = options->allow_network,
                    .any_memory = options->memory_mb.given,
                    .writable = options->writable.items},
        .extension = options->extension,
        .extension_is_fixed = options->extension != NULL,
        .sidecars = options->sidecars,
        .input_file = options->input_file,
        .input_place = options->input_place,
        .port = options->port,
        .crash_exits = options->crash_exits,
        .schedule = (uint32_t)options->thread_schedule.value,
        .trusts_afl_build = environment_flag("AFL_SKIP_BIN_CHECK"),
        .fixed_clocks = true,
        .show_output = environment_flag("AFL_DEBUG_CHILD"),
    };
}

void options_open_workload(const struct options *options, struct workload *workload)
{
    workload_open(workload, options_target(options), options->timeout.ms);
}

void options_explain(FILE *out, unsigned groups)
{
    enum {
        HELP_COLUMN = 29
    };
    struct option_help *options = options_list(groups);
    for (const struct option_help *option = options; option->name; option++) {
        if (option == options || strcmp(option->heading, option[-1].heading) != 0)
            fprintf(out, "\n%s:\n", option->heading);
        int used = fprintf(out, "  %s %s", option->name, option->value ? option->value : "");
        if (used >= HELP_COLUMN) {
            fputc('\n', out);
            used = 0;
        }
        fprintf(out, "%*s%s\n", HELP_COLUMN - used, "", option->help);
    }
    free(options);
}
