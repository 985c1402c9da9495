#include "cli/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/draft.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/shell.h"
#include "cli/launch_variables.h"
#include "cli/stored_options.h"
#include "store/names.h"

static char **copy_words(char *const *words)
{
    size_t count = words_count(words);
    char **copy = allocate(count + 1, sizeof *copy);
    for (size_t i = 0; i < count; i++)
        copy[i] = format_string("%s", words[i]);
    return copy;
}

static void replace_word(char **word, char *other)
{
    free(*word);
    *word = other;
}

// The target opens in the campaign's directory, which must not decide what a typed path means.
static void anchor_typed_paths(struct launch *launch, const char *here)
{
    struct options *options = &launch->options;
    if (options->input_file)
        options->input_file = launch->input_file = file_anchor(options->input_file, here);
    if (options->sidecars)
        options->sidecars = launch->sidecars = file_anchor(options->sidecars, here);
    if (!options->writable.count)
        return;
    launch->writable = allocate(options->writable.count + 1, sizeof *launch->writable);
    for (size_t i = 0; i < options->writable.count; i++)
        launch->writable[i] = file_anchor(options->writable.items[i], here);
    options->writable.items = (const char **)launch->writable;
}

// A bare name stands for the program that the campaign's PATH led to, if that is still there.
static void find_program(struct launch *launch, const struct archive_setup *setup, const char *home)
{
    char **name = launch->command;
    if (strchr(*name, '/'))
        return;
    char *then = file_find_program(*name, variable_value(setup->environment.items, "PATH"), home);
    char *now = file_find_program(*name, getenv("PATH"), home);
    if (then && !(now && file_is_same(then, now)))
        replace_word(name, then);
    else
        free(then);
    free(now);
}

// Where `path` starts in an argument that is just that, or an option with that value; or NULL.
static const char *find_path(const char *word, const char *path, const char *home)
{
    const char *equals = strchr(word, '=');
    const char *starts[] = {word, equals ? equals + 1 : word,
                            word[0] == '-' && word[1] ? word + 2 : word};
    const char *found = NULL;
    char *wanted = file_anchor(path + (strncmp(path, "./", 2) == 0 ? 2 : 0), home);
    for (size_t i = 0; i < COUNT_OF(starts) && !found; i++) {
        char *named = file_anchor(starts[i] + (strncmp(starts[i], "./", 2) == 0 ? 2 : 0), home);
        found = strcmp(named, wanted) == 0 ? starts[i] : NULL;
        free(named);
    }
    free(wanted);
    return found;
}

// -f writes outside the scratch directory. A target that is told the file's name can do without.
static void avoid_input_file(struct launch *launch, const char *home)
{
    const char *path = launch->stored.input_file, *dot = strrchr(basename(path), '.');
    bool is_named = false;
    for (char **word = launch->command + 1; *word; word++) {
        const char *start = find_path(*word, path, home);
        if (start)
            replace_word(word, format_string("%.*s@@", (int)(start - *word), *word));
        is_named |= strstr(*word, "@@") != NULL;
    }
    if (dot && dot[1] && !launch->typed->extension)
        launch->options.extension = dot + 1;
    if (is_named)
        return;
    char *file = file_anchor(path, home), *option = shell_line((char *[]){"-f", file, NULL});
    error_set(&launch->obstacle,
              "the campaign's target reads its input from a file outside the sandbox; if you trust "
              "the folder, add %s",
              option);
    free(option);
    free(file);
}

static void take_target(struct launch *launch, const struct archive_setup *setup, const char *here)
{
    const char *home = setup->directory ? setup->directory : here;
    // The command line has the exact bytes, which cmdline spells out if they are not text.
    launch->command = copy_words(launch->stored.target ? launch->stored.target : setup->target);
    launch->options.target = launch->command;
    launch->directory = setup->directory;
    if (launch->directory && strcmp(launch->directory, here) != 0)
        anchor_typed_paths(launch, here);
    if (!launch->sysroot)
        find_program(launch, setup, home);
    if (launch->stored.input_file && !launch->typed->input_file)
        avoid_input_file(launch, home);
}

static void choose_sysroot(struct launch *launch, const char *here, const char *home)
{
    if (launch->typed->sysroot)
        launch->sysroot = file_anchor(launch->typed->sysroot, here);
    else if (launch->stored.sysroot)
        launch->sysroot = file_anchor(launch->stored.sysroot, home);
    launch->options.sysroot = launch->sysroot;
}

// By its contents, since each instance has its own copy.
static void put_start_input(FILE *out, const char *path)
{
    uint8_t *data;
    size_t size;
    struct error ignored; // starting will say
    if (!path || !file_read(path, INPUT_MAX_SIZE, &data, &size, &ignored))
        return;
    fprintf(out, "%016" PRIx64, XXH3_64bits(data, size));
    free(data);
}

static char *make_key(const struct launch *launch)
{
    const struct target_config *config = &launch->workload.config;
    struct draft key;
    FILE *out = draft_open(&key);
    char *const *lists[] = {config->command, launch->variables.items,
                            (char *const *)config->modules.trace,
                            (char *const *)config->modules.skip, (char *const *)config->allocators};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (char *const *word = lists[i]; word && *word; word++)
            shell_quote(out, *word);
        fputc('\n', out);
    }
    shell_quote(out, launch->directory ? launch->directory : "");
    shell_quote(out, config->sysroot ? config->sysroot : "");
    shell_quote(out, config->extension ? config->extension : "");
    shell_quote(out, config->function ? config->function : "");
    shell_quote(out, config->input_place ? config->input_place : "");
    shell_quote(out, config->port ? config->port : "");
    put_start_input(out, config->start_input);
    for (size_t status = 0; status <= UINT8_MAX; status++)
        fputc('0' + config->crash_exits.has[status], out);
    fprintf(out, " %" PRIu64 " %u %s%s", config->memory_limit_mb,
            MAX(launch->stored.timeout.ms, WORKLOAD_TIMEOUT_MS), launch->notes,
            launch->obstacle.message);
    return draft_finish(&key);
}

void launch_open(struct launch *launch, const struct options *typed,
                 const struct archive_setup *setup)
{
    *launch = (struct launch){.options = *typed, .typed = typed};
    struct draft draft;
    FILE *notes = draft_open(&draft);
    char *cwd = getcwd(NULL, 0);
    const char *here = cwd ? cwd : ".", *home = setup->directory ? setup->directory : here;

    stored_options_read(&launch->stored, setup, notes);
    stored_options_inherit(&launch->options, &launch->stored);
    stored_options_note_refused(notes, typed, &launch->stored, home);
    choose_sysroot(launch, here, home);
    const char *start_input = typed->start_input ? typed->start_input : setup->start_input;
    if (start_input)
        launch->options.start_input = launch->start_input = file_anchor(start_input, here);
    if (!typed->target && setup->target)
        take_target(launch, setup, here);
    launch_variables_gather(&launch->variables, typed, setup, here, notes, &launch->obstacle);
    free(cwd);

    options_open_workload(&launch->options, &launch->workload);
    launch->workload.config.favours_speed = true;
    // A stored -m limits the address space too, but does not lift the limit on resident memory.
    launch->workload.config.sandbox.any_memory = typed->memory_mb.given;
    launch->workload.config.environment.assignments = launch->variables.items;
    launch->notes = draft_finish(&draft);
    launch->key = make_key(launch);
}

void launch_close(struct launch *launch)
{
    workload_close(&launch->workload);
    options_close(&launch->stored);
    variables_close(&launch->variables);
    words_free(launch->command);
    words_free(launch->writable);
    free(launch->sysroot);
    free(launch->input_file);
    free(launch->sidecars);
    free(launch->start_input);
    free(launch->crashes.items);
    free(launch->hangs.items);
    free(launch->notes);
    free(launch->key);
}

void launch_add(struct launch *launch, const struct archive_instance *instance)
{
    path_list_borrow(&launch->crashes, &instance->crashes);
    path_list_borrow(&launch->hangs, &instance->hangs);

    const struct path_list *files = instance->queue.count ? &instance->queue : &instance->crashes;
    bool had_samples =
        instance->setup.is_ours && !launch->stored.input && !launch->stored.must_resume;
    for (size_t i = 0; i < files->count; i++)
        launch->usual_name =
            name_with_usual_extension(launch->usual_name, basename(files->items[i]), !had_samples);
}

static void log_notes(struct launch *launch)
{
    for (const char *line = launch->notes, *end; (end = strchr(line, '\n')); line = end + 1)
        log_note(&launch->workload.log, "%.*s", (int)(end - line), line);
    *launch->notes = '\0';
}

// A target resolves every path as it opens.
static bool start_in_directory(struct launch *launch, struct error *error)
{
    int home = open(".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    bool moved = home >= 0 && launch->directory && chdir(launch->directory) == 0;
    if (launch->directory && !moved)
        log_note(&launch->workload.log, "cannot enter %s, where the campaign ran: %s",
                 launch->directory, strerror(errno));
    bool ok = workload_start(&launch->workload, MAX(launch->stored.timeout.ms, WORKLOAD_TIMEOUT_MS),
                             error);
    if (ok) {
        launch_variables_complete(&launch->variables, &launch->workload.target);
        launch->workload.config.environment.assignments = launch->variables.items;
    }
    if (moved && fchdir(home) != 0)
        ok = fail(error, "cannot return to the working directory: %s", strerror(errno));
    if (home >= 0)
        close(home);
    return ok;
}

bool launch_start(struct launch *launch, struct error *error)
{
    const char *operand = launch->typed->operand;
    if (!launch->options.target)
        return fail(error, "%s does not say which program it is for; add `-- TARGET ARGS`",
                    operand);
    log_notes(launch);
    if (*launch->obstacle.message)
        return fail(error, "%s", launch->obstacle.message);
    if (!launch->workload.config.extension && launch->usual_name)
        launch->workload.config.extension = path_extension(launch->usual_name);
    if (!launch->start_input && launch->options.function && launch->crashes.count)
        launch->workload.config.start_input = launch->start_input =
            realpath(*launch->crashes.items, NULL);
    if (start_in_directory(launch, error))
        return true;
    return !launch->typed->target &&
           fail(error, "%s (%s names this target; `-- TARGET ARGS` names another)", error->message,
                operand);
}
