#include "cli/stored_options.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/draft.h"
#include "base/file.h"
#include "base/shell.h"
#include "base/text.h"

// Of another fuzzer's options, only these mean what ours do and bear on how the target runs.
static void read_foreign_options(struct options *stored, char *const *words)
{
    struct error ignored;
    for (; words[0] && words[1] && strcmp(words[0], "--") != 0; words++)
        if (words[0][0] == '-' && words[0][1] && strchr("efmt", words[0][1]))
            options_parse(stored, (char *[]){words[0], words[0][2] ? NULL : words[1], NULL},
                          OPTIONS_TARGET, &ignored);
    stored->target = NULL;
}

static void read_our_options(struct options *stored, char *const *words, FILE *notes)
{
    struct error why;
    if (options_parse(stored, words + (*words && strcmp(*words, "fuzz") == 0), OPTIONS_OF_CAMPAIGNS,
                      &why))
        return;
    char *printable = text_printable(why.message);
    fprintf(notes, "some of the campaign's options are left out: %s\n", printable);
    free(printable);
}

// As in AFL++, a negative status stands for its low byte.
static void read_crash_exitcode(struct exit_set *exits, const char *text)
{
    char *end;
    long status = strtol(text, &end, 10);
    if (end > text && !*end)
        exits->given = exits->has[(uint8_t)status] = true;
}

void stored_options_read(struct options *stored, const struct archive_setup *setup, FILE *notes)
{
    char *const *words = setup->invocation;
    if (words && *words && setup->is_ours)
        read_our_options(stored, words + 1, notes);
    else if (words && *words)
        read_foreign_options(stored, words + 1);

    const char *exit_code = variable_value(setup->afl.items, "AFL_CRASH_EXITCODE");
    if (exit_code && !getenv("AFL_CRASH_EXITCODE"))
        read_crash_exitcode(&stored->crash_exits, exit_code);
}

// The back end is not inherited: this may be another machine.
void stored_options_inherit(struct options *options, const struct options *stored)
{
    if (!options->memory_mb.given)
        options->memory_mb = stored->memory_mb;
    if (!options->extension)
        options->extension = stored->extension;
    if (!options->crash_exits.given)
        options->crash_exits = stored->crash_exits;
    if (!options->function)
        options->function = stored->function;
    if (!options->input_place)
        options->input_place = stored->input_place;
    if (!options->port)
        options->port = stored->port;
    if (options->target) // the modules are those of the campaign's own command
        return;
    if (!options->allocators.count)
        options->allocators = stored->allocators;
    if (!options->modules.count)
        options->modules = stored->modules;
    if (!options->skipped_modules.count)
        options->skipped_modules = stored->skipped_modules;
}

static void put_path_option(FILE *out, const char *option, const char *path)
{
    char *line = shell_line((char *[]){(char *)option, (char *)path, NULL});
    fprintf(out, " %s", line);
    free(line);
}

static bool is_listed(const struct word_list *paths, const char *path)
{
    for (size_t i = 0; i < paths->count; i++)
        if (file_is_same(paths->items[i], path))
            return true;
    return false;
}

static void put_loosening(FILE *out, const struct options *typed, const struct options *stored,
                          const char *home)
{
    fputs(stored->no_sandbox ? " --no-sandbox" : "", out);
    fputs(stored->allow_network && !typed->allow_network ? " --allow-network" : "", out);
    for (size_t i = 0; i < stored->writable.count; i++) {
        char *path = file_anchor(stored->writable.items[i], home);
        if (!is_listed(&typed->writable, path))
            put_path_option(out, "--allow-write", path);
        free(path);
    }
    if (!stored->memory_mb.given || typed->memory_mb.given)
        return;
    if (!stored->memory_mb.value)
        fputs(" -m none", out);
    else if (stored->memory_mb.value > MEMORY_LIMIT_MB)
        fprintf(out, " -m %" PRIu64, stored->memory_mb.value);
}

void stored_options_note_refused(FILE *notes, const struct options *typed,
                                 const struct options *stored, const char *home)
{
    struct draft draft;
    FILE *out = draft_open(&draft);
    if (!typed->no_sandbox)
        put_loosening(out, typed, stored, home);
    if (stored->input_file && !typed->input_file) {
        char *path = file_anchor(stored->input_file, home);
        put_path_option(out, "-f", path);
        free(path);
    }
    if (*draft_finish(&draft))
        fprintf(notes,
                "options that loosen the sandbox apply only when typed; if you trust the folder, "
                "add those that the campaign had:%s\n",
                draft.text);
    free(draft.text);
}
