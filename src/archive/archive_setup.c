#include "archive/archive_setup.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/shell.h"
#include "store/target_variables.h"
#include "target/start_input.h"

enum {
    MAX_RECORD_BYTES = 4 << 20, // of cmdline and its like; more than a command line can hold
};

// The file's text, or NULL.
static char *read_record(const char *instance, const char *name, struct omissions *omissions)
{
    uint8_t *data = NULL;
    size_t size = 0;
    struct error ignored;
    char *path = format_string("%s/%s", instance, name);
    if (file_is_regular(path) && !file_read(path, MAX_RECORD_BYTES, &data, &size, &ignored))
        omissions_add_unreadable(omissions, path, PART_SETUP,
                                 size > MAX_RECORD_BYTES ? EFBIG : errno);
    free(path);
    return (char *)data;
}

static char **split_lines(const char *text)
{
    char **lines = NULL;
    for (size_t count = 0, capacity = 0; *text; count++) {
        size_t length = strcspn(text, "\n");
        RESERVE(lines, capacity, count + 2);
        lines[count] =
            format_string("%.*s", (int)(length - (length && text[length - 1] == '\r')), text);
        text += length + (text[length] == '\n');
    }
    return lines;
}

// The word after the first `option` that precedes the target, or NULL.
static const char *value_of(char *const *words, const char *option)
{
    for (; words && *words && strcmp(*words, "--") != 0; words++)
        if (strncmp(*words, option, strlen(option)) == 0)
            return (*words)[strlen(option)] ? *words + strlen(option) : words[1];
    return NULL;
}

// The fuzzer ran in the ancestor of the instance from which its -o leads to the output folder.
static char *infer_directory(const char *instance, char *const *invocation)
{
    const char *output = value_of(invocation, "-o");
    char *parent = format_string("%s/..", instance), *folder = realpath(parent, NULL);
    char *ancestor = folder && !(output && *output == '/') ? format_string("%s", folder) : NULL;
    bool found = false;
    for (char *end = ancestor ? strchr(ancestor, '\0') : NULL; end && !found;) {
        *end = '\0';
        char *guess = format_string("%s/%s", ancestor, output ? output : basename(folder));
        char *resolved = realpath(guess, NULL);
        found = resolved && strcmp(resolved, folder) == 0;
        end = strrchr(ancestor, '/');
        free(resolved);
        free(guess);
    }
    char *directory = found ? format_string("%s", *ancestor ? ancestor : "/") : NULL;
    free(ancestor);
    free(folder);
    free(parent);
    return directory;
}

// Where we recorded that we ran, if that is still there.
static char *recall_directory(const char *instance, struct omissions *omissions)
{
    char *text = read_record(instance, "cwd", omissions), *end = text ? strrchr(text, '\n') : NULL;
    struct stat status;
    if (end)
        *end = '\0';
    if (end && *text == '/' && stat(text, &status) == 0 && S_ISDIR(status.st_mode))
        return text;
    free(text);
    return NULL;
}

// Undoes text_printable, which spells no printable ASCII as \xNN.
static void restore_controls(char *text)
{
    for (char *end = text; (*end = *text); end++, text++) {
        if (strncmp(text, "\\x", 2) != 0 || strspn(text + 2, "0123456789abcdef") < 2)
            continue;
        unsigned long byte = strtoul((char[]){text[2], text[3], 0}, NULL, 16);
        if (byte && (byte < ' ' || byte > '~')) {
            *end = (char)byte;
            text += 3;
        }
    }
}

// AFL++ writes a value as it is, so one may go on over several lines.
static void read_afl_variables(struct archive_setup *setup, const char *text)
{
    for (const char *line = strstr(text, "\nAFL_"), *next; line; line = next) {
        next = strstr(++line, "\nAFL_");
        size_t length = next ? (size_t)(next - line) : strlen(line);
        while (length && strchr("\r\n", line[length - 1]))
            length--;
        char *assignment = format_string("%.*s", (int)length, line);
        if (setup->is_ours)
            restore_controls(assignment);
        variables_put(&setup->afl, assignment);
        free(assignment);
    }
}

static void read_fuzzer_setup(struct archive_setup *setup, const char *record)
{
    static const char heading[] = "\n# command line:";
    char *text = format_string("\n%s", record), *line = strstr(text, heading);
    if (line) {
        setup->invocation = words_split(line + strlen(heading));
        *line = '\0';
    }
    read_afl_variables(setup, text);
    free(text);
}

static void read_environment(struct archive_setup *setup, const char *instance,
                             struct omissions *omissions)
{
    char *text = read_record(instance, ENVIRONMENT_FILE, omissions);
    setup->has_environment = text && target_variables_parse(&setup->environment, text);
    if (text && !setup->has_environment) {
        char *path = format_string("%s/" ENVIRONMENT_FILE, instance);
        omissions_add(omissions, path, PART_SETUP,
                      "it is damaged, or from a later truzz-pt; use that version, or remove it");
        free(path);
    }
    free(text);
}

void archive_setup_read(struct archive_setup *setup, const char *instance,
                        struct omissions *omissions)
{
    char *cmdline = read_record(instance, "cmdline", omissions);
    char *record = read_record(instance, "fuzzer_setup", omissions);
    char *format = format_string("%s/format", instance);
    *setup = (struct archive_setup){.target = cmdline ? split_lines(cmdline) : NULL,
                                    .is_ours = access(format, F_OK) == 0};
    if (setup->target) {
        read_fuzzer_setup(setup, record ? record : "");
        read_environment(setup, instance, omissions);
        setup->start_input = start_input_find(instance);
        setup->directory = recall_directory(instance, omissions);
        if (!setup->directory)
            setup->directory = infer_directory(instance, setup->invocation);
    }
    free(format);
    free(record);
    free(cmdline);
}

void archive_setup_close(struct archive_setup *setup)
{
    words_free(setup->target);
    words_free(setup->invocation);
    free(setup->directory);
    free(setup->start_input);
    variables_close(&setup->afl);
    variables_close(&setup->environment);
}
