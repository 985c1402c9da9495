// truzz-pt functions: the candidates for --function, each as a command that has been tried.
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "base/figures.h"
#include "base/redact.h"
#include "base/stop.h"
#include "cli/command.h"
#include "functions/exports.h"
#include "functions/observe.h"
#include "functions/trial.h"
#include "seeds/samples.h"

enum {
    LISTED = 10,
    // Each takes a start of the target for each signature. Most guesses fail, and do so quickly.
    TRIED_CALLS = 40,
    TRIED_EXPORTS = 120,
    GUESS_TIMEOUT_MS = 200, // a wrong one may take a pointer for a count
};

// The campaign that the user's own options ask for, with this --function unless it is NULL.
static char *campaign_line(const struct options *options, const char *call)
{
    struct word_list line = {0};
    word_list_add(&line, options->invocation[0]);
    for (char *const *word = options->invocation + 2; word < options->target; word++)
        if (strcmp(*word, "--all") != 0 && strcmp(*word, "--") != 0)
            word_list_add(&line, *word);
    if (call) {
        word_list_add(&line, "--function");
        word_list_add(&line, call);
    }
    word_list_add(&line, "--");
    for (char *const *word = options->target; *word; word++)
        word_list_add(&line, *word);
    char *text = redact_line((char *const *)line.items, NULL);
    free(line.items);
    return text;
}

// Gives how many it has printed.
static size_t print_commands(const struct candidates *list, const struct options *options)
{
    size_t count = 0;
    for (const struct candidate *item = list->items; item < list->items + list->count; item++) {
        if (options->all_candidates ? !item->call : !candidates_offer(list, item))
            continue;
        char *line = campaign_line(options, item->call);
        printf("%s# %s edges on %s; %s instructions behind it in its module\n%s\n",
               count++ ? "\n" : "", figure_count(item->edges).text,
               options->input ? "the seed" : "the best sample",
               figure_count(item->instructions).text, line);
        free(line);
    }
    return count;
}

static void print_other_exports(const struct candidates *list, size_t limit, bool follows_commands)
{
    size_t count = 0;
    for (size_t i = 0; i < list->count && count < limit; i++) {
        if (list->items[i].call)
            continue;
        if (count++ == 0)
            printf("%s# Exports whose arguments you must work out, by the instructions behind "
                   "them:\n",
                   follows_commands ? "\n" : "");
        printf("# %11s  %s\n", figure_count(list->items[i].instructions).text, list->items[i].name);
    }
}

static struct trial_limits limits_of(const struct options *options, bool are_guesses)
{
    bool all = options->all_candidates;
    size_t tried = are_guesses ? TRIED_EXPORTS : TRIED_CALLS;
    return (struct trial_limits){all ? SIZE_MAX : tried, all ? SIZE_MAX : LISTED,
                                 are_guesses ? GUESS_TIMEOUT_MS : WORKLOAD_TIMEOUT_MS, are_guesses};
}

static bool load_seed(struct workload *workload, const char *path, struct error *error)
{
    return workload_load_file(workload, path, error) &&
           (workload_input(workload).size ||
            fail(error, "%s is empty; give -i a file that the target accepts", path));
}

static bool list_for_program(struct candidates *list, struct workload *workload,
                             const struct options *options, struct error *error)
{
    if (!options->input)
        return fail(error, "a program needs an input to run on; name a valid one with -i");
    if (!load_seed(workload, options->input, error) || !observe_program(list, workload, error))
        return false;
    if (!list->count)
        return fail(error,
                    "no function but main gets the input in its first call; check that %s accepts "
                    "%s, try it on stdin, or fuzz it without --function",
                    options->target[0], options->input);

    struct error why_not;
    candidates_sort(list);
    trial_run(list, workload, limits_of(options, false), &why_not);
    candidates_sort(list);
    return *stop_flag() || print_commands(list, options) ||
           fail(error,
                "no function that gets the input works by itself (%s); try another file with -i, "
                "or fuzz %s without --function",
                why_not.message, options->target[0]);
}

static bool list_for_library(struct candidates *list, struct workload *workload, const char *path,
                             const struct options *options, struct error *error)
{
    if (!options->input)
        samples_add(&workload->inputs);
    if ((options->input && !load_seed(workload, options->input, error)) ||
        !exports_find(list, path, error))
        return false;

    log_note(&workload->log, "exports to rank and guess at: %s", figure_count(list->count).text);
    struct error why_not;
    candidates_sort(list);
    // A function that is called with the wrong arguments may do anything.
    if (options->no_sandbox || options->allow_network || options->writable.count)
        log_note(&workload->log, "no export is tried, since the options loosen the sandbox");
    else
        trial_run(list, workload, limits_of(options, true), &why_not);
    candidates_sort(list);
    if (!*stop_flag())
        print_other_exports(list, options->all_candidates ? SIZE_MAX : LISTED,
                            print_commands(list, options));
    return true;
}

static bool list_for(const struct program *program, struct workload *workload,
                     const struct options *options, struct error *error)
{
    if (program->fuzz_target.test_one_input) {
        char *line = campaign_line(options, NULL);
        log_note(&workload->log, "it has " FUZZ_TARGET_FUNCTION ", which needs no --function: %s",
                 line);
        free(line);
        if (!program->is_library)
            return true;
    }
    struct candidates list = {0};
    bool ok = program->is_library ? list_for_library(&list, workload, program->path, options, error)
                                  : list_for_program(&list, workload, options, error);
    candidates_close(&list);
    return ok;
}

static bool check(const struct options *options, struct error *error)
{
    if (options->input_place)
        return fail(error, "functions follows an input from a file or stdin; drop --input");
    return (!options->function && !options->start_input) ||
           fail(error, "functions chooses the call itself; drop --function and --start-input");
}

static bool functions(const struct options *options, int *ending, struct error *error)
{
    struct workload workload;
    options_open_workload(options, &workload);
    workload.config.favours_speed = true;
    workload_use_plain_messages();

    struct program program;
    bool ok = program_open(&program, options->target, options->sysroot, error) &&
              list_for(&program, &workload, options, error);
    program_close(&program);
    workload_close(&workload);
    *ending = W_EXITCODE(0, *stop_flag());
    return ok || *ending;
}

const struct command functions_command = {
    .name = "functions",
    .synopsis = "[-i FILE] [options]",
    .summary = "find the functions that --function can fuzz",
    .description =
        "Runs the program on FILE and notes the functions that get it. Tries each, and prints a\n"
        "command for those that work, the one with the most edges first. For a library, it ranks\n"
        "the exports and guesses their arguments, on FILE or else on the built-in samples.\n",
    .examples = "  truzz-pt functions -i page.xml -- xmllint --noout @@\n"
                "  truzz-pt functions -i photo.jpg -- djpeg\n"
                "  truzz-pt functions -- ./libparser.so\n",
    .groups = OPTIONS_INPUT | OPTIONS_CANDIDATES | OPTIONS_TARGET | OPTIONS_TRACING,
    .check = check,
    .run = functions,
};
