#include "store/run_line.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/draft.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/redact.h"
#include "base/secret.h"
#include "base/shell.h"

static void put_word(FILE *out, const char *before, const char *word)
{
    char *quoted = shell_line((char *[]){(char *)word, NULL});
    fprintf(out, "%s%s", before, quoted);
    free(quoted);
}

static void put_redacted(FILE *out, const char *before, const char *word, char *const *variables)
{
    char *quoted = redact_line((char *[]){(char *)word, NULL}, variables);
    fprintf(out, "%s%s", before, quoted);
    free(quoted);
}

void run_line_put_variables(FILE *out, char *const *variables)
{
    for (char *const *variable = variables; variable && *variable; variable++) {
        if (!variable_is_secret(*variable)) {
            put_redacted(out, " ", *variable, variables);
            continue;
        }
        fputc(' ', out);
        redact_put_name(out, *variable);
        fputs("=\"$", out);
        redact_put_name(out, *variable);
        fputc('"', out);
    }
}

static bool names_input(char *const *command)
{
    while (*++command)
        if (strstr(*command, "@@"))
            return true;
    return false;
}

static bool lacks_extension(const struct run_line *line)
{
    const char *extension = line->extension;
    return extension && !line->options->input_place && names_input(line->command) &&
           !path_has_extension(line->input, extension);
}

// A shell or env would take a word with `-` in front for an option, and one with `=` for a
// variable.
bool run_line_can_be_plain(const struct run_line *line)
{
    for (char *const *variable = line->variables; variable && *variable; variable++)
        if (**variable == '-')
            return false;
    return *line->command[0] != '-' && !strchr(line->command[0], '=') && !lacks_extension(line) &&
           !line->sidecars && !line->options->input_file && !line->options->input_place &&
           !line->options->sysroot && !line->options->memory_limit_mb;
}

// With env, because a shell evaluates what is assigned to some names, and has its own commands.
void run_line_put_plain(FILE *out, const struct run_line *line)
{
    bool has_variables = line->variables && *line->variables;
    fputs(has_variables ? "env" : "", out);
    run_line_put_variables(out, line->variables);
    put_redacted(out, has_variables ? " " : "", line->command[0], line->variables);
    for (char *const *word = line->command + 1; *word; word++) {
        const char *mark = strstr(*word, "@@");
        char *filled =
            mark ? format_string("%.*s%s%s", (int)(mark - *word), *word, line->input, mark + 2)
                 : format_string("%s", *word);
        put_redacted(out, " ", filled, line->variables);
        free(filled);
    }
    if (!names_input(line->command))
        put_word(out, " < ", line->input);
}

// In the quoting of AFL_TARGET_ENV, which has no escapes.
static void put_assignment(FILE *out, const char *assignment)
{
    if (!assignment[strcspn(assignment, " \t\n\v\f\r\"'")]) {
        fputs(assignment, out);
        return;
    }
    fputc('"', out);
    for (; *assignment; assignment++)
        fprintf(out, *assignment == '"' ? "\"'%c'\"" : "%c", *assignment);
    fputc('"', out);
}

static void put_target_env(FILE *out, char *const *variables)
{
    struct draft draft;
    FILE *list = draft_open(&draft);
    for (char *const *variable = variables; *variable; variable++) {
        if (!variable_is_secret(*variable)) {
            fputs(ftell(list) ? " " : "", list);
            put_assignment(list, *variable);
        }
    }
    fputs("AFL_TARGET_ENV=", out);
    if (*draft_finish(&draft))
        put_redacted(out, "", draft.text, variables);
    free(draft.text);
    for (char *const *variable = variables; *variable; variable++) {
        if (variable_is_secret(*variable)) {
            fputs("\" ", out);
            redact_put_name(out, *variable);
            fputs("='$", out);
            redact_put_name(out, *variable);
            fputs("'\"", out);
        }
    }
    fputc(' ', out);
}

static void put_options(FILE *out, const struct target_config *options, char *const *variables)
{
    if (options->sysroot)
        put_word(out, " --sysroot ", options->sysroot);
    if (options->function)
        put_redacted(out, " --function ", options->function, variables);
    if (options->start_input && options->start.data)
        put_word(out, " --start-input ", options->start_input);
    if (options->memory_limit_mb)
        fprintf(out, " -m %" PRIu64, options->memory_limit_mb);
    else if (options->sandbox.any_memory)
        fputs(" -m none", out);
    if (options->input_file)
        put_word(out, " -f ", options->input_file);
    if (options->input_place)
        put_word(out, " --input ", options->input_place);
    if (options->port)
        put_word(out, " --port ", options->port);
    for (unsigned status = 0, listed = 0; status <= UINT8_MAX; status++)
        if (options->crash_exits.has[status])
            fprintf(out, "%s%u", listed++ ? "," : " --crash-exit ", status);
    for (const char *const *path = options->sandbox.writable; path && *path; path++)
        put_word(out, " --allow-write ", *path);
    fputs(options->sandbox.allow_network ? " --allow-network" : "", out);
    fputs(options->sandbox.off ? " --no-sandbox" : "", out);
}

void run_line_put_ours(FILE *out, const struct run_line *line, const char *self, bool checks_heap)
{
    if (line->variables && *line->variables)
        put_target_env(out, line->variables);
    put_word(out, "", self);
    fputs(checks_heap ? " run --heap-check all" : " run", out);
    put_word(out, " -i ", line->input);
    if (line->schedule)
        fprintf(out, " --schedule %u", line->schedule);
    if (lacks_extension(line))
        put_word(out, " -e ", line->extension);
    if (line->sidecars)
        put_word(out, " --sidecars ", line->sidecars);
    put_options(out, line->options, line->variables);
    for (const char *const *text = line->options->allocators; text && *text; text++)
        put_word(out, " --allocator ", *text);
    fputs(" --", out);
    for (char *const *word = line->command; *word; word++)
        put_redacted(out, " ", *word, line->variables);
}
