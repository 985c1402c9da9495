#include "store/place.h"

#include <dirent.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/draft.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/shell.h"
#include "base/text.h"
#include "store/records.h"

static const char default_output[] = "truzz-out";

enum {
    MAX_FORMAT_BYTES = 4096,
    MAX_CMDLINE_BYTES = 1 << 20,
};

static bool is_newer(const char *path)
{
    static const char prefix[] = "truzz-pt campaign ";
    char *text = file_read_record(path, "format", MAX_FORMAT_BYTES);
    bool newer = text && strncmp(text, prefix, strlen(prefix)) == 0 &&
                 strtoul(text + strlen(prefix), NULL, 10) > 1;
    free(text);
    return newer;
}

enum occupant place_occupant(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return OCCUPANT_NONE;
    enum occupant occupant = OCCUPANT_NONE;
    for (const struct dirent *entry; occupant != OCCUPANT_CAMPAIGN && (entry = readdir(folder));) {
        if (strcmp(entry->d_name, "queue") == 0 || strcmp(entry->d_name, "format") == 0)
            occupant = OCCUPANT_CAMPAIGN;
        else if (entry->d_name[0] != '.') // a start that was killed may have left .incoming
            occupant = OCCUPANT_OTHER;
    }
    closedir(folder);
    return is_newer(path) ? OCCUPANT_NEWER : occupant;
}

static bool is_ours(const char *path)
{
    char *record = format_string("%s/" TARGET_FILE, path);
    bool has_record = access(record, F_OK) == 0;
    free(record);
    return has_record;
}

bool place_check_program(const char *path, const char *program, struct error *error)
{
    if (!is_ours(path)) // AFL's target was a build of its own
        return true;

    struct draft ours;
    char *const command[] = {basename(program), NULL};
    record_cmdline(draft_open(&ours), &(struct campaign_facts){.command = command});
    char *our_line = draft_finish(&ours);
    our_line[strcspn(our_line, "\n")] = '\0';

    char *theirs = file_read_record(path, "cmdline", MAX_CMDLINE_BYTES);
    bool ok = true;
    if (theirs && *theirs) {
        theirs[strcspn(theirs, "\r\n")] = '\0';
        ok = strcmp(basename(theirs), our_line) == 0 ||
             fail(error,
                  "%s holds a campaign on %s; choose another folder with -o, or carry it on with "
                  "this program by `-i -`",
                  path, theirs);
    }
    free(theirs);
    free(our_line);
    return ok;
}

// Empty if the campaign has none. The caller frees it.
static char *stored_function(const char *path)
{
    char *function = file_read_record(path, FUNCTION_FILE, MAX_CMDLINE_BYTES);
    if (!function)
        return format_string("%s", "");
    function[strcspn(function, "\n")] = '\0';
    return function;
}

static bool has_function(const char *path, const char *function)
{
    char *theirs = stored_function(path), *ours = text_printable(function ? function : "");
    bool same = strcmp(theirs, ours) == 0;
    free(ours);
    free(theirs);
    return same;
}

bool place_check_function(const char *path, const char *function, bool may_change,
                          struct error *error)
{
    if (has_function(path, function) || (function && (may_change || !is_ours(path))))
        return true;
    char *theirs = stored_function(path), *quoted = shell_line((char *[]){theirs, NULL});
    error_set(error, "%s holds a campaign with%s --function%s%.500s; give the same again, or %s",
              path, *theirs ? "" : "out", *theirs ? " " : "", *theirs ? quoted : "",
              function ? "choose another folder with -o, or carry it on with this one by `-i -`"
                       : "choose another folder with -o");
    free(quoted);
    free(theirs);
    return false;
}

static bool has_cmdline(const char *path, const struct draft *expected)
{
    char *text = file_read_record(path, "cmdline", expected->size);
    bool same = text && strcmp(text, expected->text) == 0;
    free(text);
    return same;
}

static bool suits(const char *output, const struct draft *cmdline, const char *function)
{
    char *pattern = format_string("%s/*/cmdline", output);
    glob_t found = {0};
    bool ok = glob(pattern, 0, NULL, &found) != 0;
    for (size_t i = 0; !ok && i < found.gl_pathc; i++) {
        char *path = found.gl_pathv[i];
        *strrchr(path, '/') = '\0';
        ok = has_cmdline(path, cmdline) && has_function(path, function);
    }
    globfree(&found);
    free(pattern);

    char *instance = format_string("%s/" DEFAULT_INSTANCE, output);
    ok = ok && place_occupant(instance) <= OCCUPANT_CAMPAIGN;
    free(instance);
    return ok;
}

char *place_default_output(char *const *target, const char *function, const struct log *log)
{
    struct draft cmdline;
    record_cmdline(draft_open(&cmdline), &(struct campaign_facts){.command = target});
    draft_finish(&cmdline);

    char *output = format_string("%s", default_output);
    for (unsigned number = 2; !suits(output, &cmdline, function); number++) {
        free(output);
        output = format_string("%s-%u", default_output, number);
    }
    if (strcmp(output, default_output) != 0)
        log_note(log, "%s holds another campaign, so this one goes to %s", default_output, output);
    free(cmdline.text);
    return output;
}
