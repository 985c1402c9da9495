#include "audit/triage/reproducer.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/draft.h"
#include "base/memory.h"
#include "base/shell.h"
#include "exec/process/scratch.h"

static void put_word(FILE *out, const char *before, const char *word)
{
    char *quoted = shell_line((char *[]){(char *)word, NULL});
    fprintf(out, "%s%s", before, quoted);
    free(quoted);
}

static char *absolute(const char *path)
{
    char *resolved = realpath(path, NULL);
    return resolved ? resolved : format_string("%s", path);
}

static void put_plain_run(FILE *out, char *const *command, const char *input)
{
    bool is_named = false;
    put_word(out, "", command[0]);
    for (char *const *word = command + 1; *word; word++) {
        const char *mark = strstr(*word, "@@");
        char *filled = mark ? format_string("%.*s%s%s", (int)(mark - *word), *word, input, mark + 2)
                            : format_string("%s", *word);
        is_named |= mark != NULL;
        put_word(out, " ", filled);
        free(filled);
    }
    if (!is_named)
        put_word(out, " < ", input);
}

static void put_our_run(FILE *out, const struct harness_options *options, const char *input,
                        bool needs_checker)
{
    const char *name = program_invocation_name;
    char *self = strchr(name, '/') ? absolute("/proc/self/exe") : format_string("%s", name);
    put_word(out, "", self);
    free(self);
    fputs(needs_checker ? " run --heap-check all" : " run", out);
    if (options->memory_limit_mb)
        fprintf(out, " -m %" PRIu64, options->memory_limit_mb);
    else if (options->sandbox.any_memory)
        fputs(" -m none", out);
    if (options->input_file)
        put_word(out, " -f ", options->input_file);
    for (const char *const *path = options->sandbox.writable; path && *path; path++)
        put_word(out, " --allow-write ", *path);
    fputs(options->sandbox.allow_network ? " --allow-network" : "", out);
    fputs(options->sandbox.off ? " --no-sandbox" : "", out);
    put_word(out, " -i ", input);
    fputs(" --", out);
    for (char *const *word = options->command; *word; word++)
        put_word(out, " ", *word);
}

char *reproducer_line(const struct harness *harness, const char *directory, const char *input,
                      bool needs_checker)
{
    const struct harness_options *options = harness->options;
    char *here = absolute("."), *path = absolute(input);
    bool moves = directory && strcmp(directory, here) != 0;
    struct draft line;
    FILE *out = draft_open(&line);
    if (moves) {
        put_word(out, "(cd ", directory);
        fputs(" && ", out);
    }
    if (needs_checker || options->input_file || options->memory_limit_mb ||
        harness->scratch->names_stdin)
        put_our_run(out, options, path, needs_checker);
    else
        put_plain_run(out, options->command, path);
    fputs(moves ? ")" : "", out);
    free(path);
    free(here);
    return draft_finish(&line);
}
