#include "triage/reproducer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/draft.h"
#include "base/memory.h"
#include "base/shell.h"
#include "exec/input/mode.h"
#include "exec/session_player.h"
#include "sandbox/scratch.h"
#include "store/run_line.h"

static char *absolute(const char *path)
{
    char *resolved = realpath(path, NULL);
    return resolved ? resolved : format_string("%s", path);
}

static void put_run(FILE *out, const struct target *target, const char *input, const char *sidecars,
                    const struct diagnosis *diagnosis)
{
    const struct target_config *options = target->config;
    struct run_line line = {options,
                            options->command,
                            options->environment.assignments,
                            input,
                            contexts_selected(&target->contexts)->extension,
                            sidecars,
                            diagnosis->schedule};
    // Without our limit, a run that fills memory would take all of the machine's.
    bool needs_us = diagnosis->by_checker || diagnosis->schedule || diagnosis_is_flood(diagnosis) ||
                    target->harness || target->setup.input->adds_argument ||
                    takes_sessions(&target->setup) || contexts_name_has_sidecars(input);
    if (!needs_us && run_line_can_be_plain(&line)) {
        run_line_put_plain(out, &line);
        return;
    }
    const char *name = program_invocation_name;
    char *self = strchr(name, '/') ? absolute("/proc/self/exe") : format_string("%s", name);
    run_line_put_ours(out, &line, self, diagnosis->by_checker);
    free(self);
}

// Takes over `command`.
static char *in_directory(const char *directory, char *command)
{
    char *here = absolute(".");
    bool moves = directory && strcmp(directory, here) != 0;
    free(here);
    if (!moves)
        return command;
    char *move = shell_line((char *[]){"cd", (char *)directory, NULL});
    char *line = format_string("(%s && %s)", move, command);
    free(move);
    free(command);
    return line;
}

char *reproducer_line(const struct target *target, const char *directory, const char *input,
                      const char *sidecars, const struct diagnosis *diagnosis)
{
    char *path = absolute(input), *folder = sidecars ? absolute(sidecars) : NULL;
    struct draft line;
    put_run(draft_open(&line), target, path, folder, diagnosis);
    free(folder);
    free(path);
    return in_directory(directory, draft_finish(&line));
}

// gdb ends a command at a newline, and so would take the rest of such a root for another.
char *debugger_line(const struct target *target, const char *directory, const char *program,
                    const char *core)
{
    const char *root = target->program.root;
    char *sysroot = root && !strchr(root, '\n') ? format_string("set sysroot %s", root) : NULL;
    char *file = program ? format_string("%s%s", *program == '/' ? "" : "./", program) : NULL;
    char *path = absolute(core), *words[6] = {"gdb"}, **next = words + 1;
    if (sysroot) {
        *next++ = "-iex";
        *next++ = sysroot;
    }
    *next++ = file ? file : "-c";
    *next = path;
    char *line = shell_line(words);
    free(sysroot);
    free(file);
    free(path);
    return in_directory(directory, line);
}
