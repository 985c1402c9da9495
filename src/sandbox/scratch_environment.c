#include "sandbox/scratch_environment.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "abi/driver.h"
#include "base/draft.h"
#include "base/memory.h"
#include "base/secret.h"
#include "base/shell.h"
#include "base/variables.h"

// Without it a finding is an exit with status 1, so no choice of the user's overrides it.
#define MUST_ABORT "abort_on_error=1"

// A finding ends in a signal, at once, and no time goes into a report that nobody reads.
#define SANITIZER_OPTIONS                                                                          \
    MUST_ABORT ":symbolize=0:malloc_context_size=0:allocator_may_return_null=1:"                   \
               "handle_segv=0:handle_sigbus=0:handle_abort=0:handle_sigfpe=0:handle_sigill=0"

static const struct {
    const char *name, *common, *own;
} sanitizers[] = {
    {"ASAN_OPTIONS", SANITIZER_OPTIONS, "detect_leaks=0:detect_odr_violation=0"},
    {"UBSAN_OPTIONS", SANITIZER_OPTIONS, "halt_on_error=1"},
    {"MSAN_OPTIONS", SANITIZER_OPTIONS, "exit_code=86:msan_track_origins=0"},
    {"TSAN_OPTIONS", SANITIZER_OPTIONS, "halt_on_error=1"},
    {"LSAN_OPTIONS", "symbolize=0", "exitcode=23:fast_unwind_on_malloc=0:print_suppressions=0"},
};

// `option` is NAME=VALUE, of which only the name counts.
static bool sets_option(const char *options, const char *option)
{
    size_t length = strcspn(option, "=") + 1;
    for (const char *at = options; at && *at; at++)
        if ((at == options || strchr(":, \t\r\n", at[-1])) && strncmp(at, option, length) == 0)
            return true;
    return false;
}

static bool user_sets(const struct variables *users, const char *option)
{
    for (size_t i = 0; i < COUNT_OF(sanitizers); i++)
        if (sets_option(variable_value(users->items, sanitizers[i].name), option))
            return true;
    return false;
}

// The last mention of an option wins. One run-time reads several of these variables in turn, so a
// common option that the user has set in any of them is left out of our part of all.
static char *merge_options(const struct variables *users, size_t index)
{
    const char *theirs = variable_value(users->items, sanitizers[index].name);
    struct draft merged;
    FILE *out = draft_open(&merged);
    char *rest = strdupa(sanitizers[index].common);
    for (const char *option; (option = strsep(&rest, ":"));)
        if (strcmp(option, MUST_ABORT) == 0 || !user_sets(users, option))
            fprintf(out, "%s:", option);
    fputs(sanitizers[index].own, out);
    if (theirs && *theirs)
        fprintf(out, ":%s%s", theirs, sets_option(theirs, MUST_ABORT) ? ":" MUST_ABORT : "");
    return draft_finish(&merged);
}

static void add_sanitizer_options(struct variables *variables)
{
    char *merged[COUNT_OF(sanitizers)];
    for (size_t i = 0; i < COUNT_OF(sanitizers); i++)
        merged[i] = merge_options(variables, i);
    for (size_t i = 0; i < COUNT_OF(sanitizers); i++) {
        variables_set(variables, sanitizers[i].name, merged[i]);
        free(merged[i]);
    }
}

static void add_driver(struct variables *variables, const struct environment_options *options)
{
    if (options->input_path)
        variables_set(variables, INPUT_VARIABLE, options->input_path);
    if (!options->preload)
        return;
    const char *others = variable_value(variables->items, "LD_PRELOAD");
    char *all = format_string("%s:%s", options->preload, others ? others : "");
    char *checks = format_string("%s:verify_asan_link_order=0",
                                 variable_value(variables->items, "ASAN_OPTIONS"));
    variables_set(variables, "LD_PRELOAD", all);
    variables_set(variables, "ASAN_OPTIONS", checks);
    free(checks);
    free(all);
}

char **environment_open(const struct environment_options *options, const char *home,
                        const char *directory, struct error *error)
{
    struct variables variables = {0};
    for (char **ours = environ; ours && *ours; ours++)
        if (!variable_is_secret(*ours))
            variables_put(&variables, *ours);
    variables_set(&variables, "TMPDIR", directory);
    variables_set(&variables, "PWD", directory);
    // Go then ends a panic by SIGABRT, rather than with a status that is common, and Rust spends no
    // time on a backtrace that nobody reads.
    if (!options->keeps_panics) {
        variables_set(&variables, "GOTRACEBACK", "crash");
        variables_set(&variables, "RUST_BACKTRACE", "0");
    }
    if (!variables_put_afl(&variables, getenv("AFL_PRELOAD"), getenv("AFL_TARGET_ENV"), error)) {
        variables_close(&variables);
        return NULL;
    }
    variables_put_all(&variables, options->assignments);

    if (!variable_value(variables.items, "LD_BIND_LAZY"))
        variables_set(&variables, "LD_BIND_NOW", "1");
    add_sanitizer_options(&variables);
    variables_anchor(&variables, home);
    add_driver(&variables, options);
    if (options->input_variable)
        variables_set(&variables, options->input_variable, "");
    return variables.items;
}

void environment_close(char **environment)
{
    words_free(environment);
}
