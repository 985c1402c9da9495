#include "sandbox/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/shell.h"
#include "sandbox/named_paths.h"
#include "sandbox/scratch_environment.h"
#include "sandbox/scratch_tree.h"
#include "sandbox/stand_ins.h"

#define INPUT_MODE  0600
#define INPUT_FLAGS (O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)

// A target that scans its input's path compares the digits, and operands shape the queue. So a
// campaign that must repeat asks for the same name each time.
static uint64_t first_number(const struct scratch_options *options)
{
    uint64_t number = options->seed ? *options->seed : 0;
    if (!options->seed && getrandom(&number, sizeof number, 0) > 0)
        return number;
    for (char *const *word = options->command; *word; word++)
        for (const char *at = *word; *at; at++)
            number = scramble(number ^ (uint8_t)*at);
    return number;
}

// The name varies in its digits alone, so a target that scans it takes the same branches each time.
static char *make_root_in(const char *base, uint64_t number)
{
    char *parent = base ? realpath(base, NULL) : NULL, *root = NULL;
    for (; parent && !root; number++) {
        root = format_string("%s/truzz-pt.%010u", parent, (uint32_t)number);
        if (mkdir(root, S_IRWXU) != 0) {
            free(root);
            root = NULL;
            if (errno != EEXIST)
                break;
        }
    }
    free(parent);
    return root;
}

static ino_t inode_of(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 ? status.st_ino : 0;
}

// The target works one level down, so that it stays private whatever mode it gives its directory.
static bool make_directory(struct scratch *scratch, uint64_t number, struct error *error)
{
    const char *bases[] = {"/dev/shm", getenv("TMPDIR"), "/tmp"};
    for (size_t i = 0; i < COUNT_OF(bases) && !scratch->root; i++)
        scratch->root = make_root_in(bases[i], number);
    if (scratch->root) {
        scratch->root_inode = inode_of(scratch->root);
        scratch->directory = format_string("%s/work", scratch->root);
    }
    return (scratch->root && mkdir(scratch->directory, S_IRWXU) == 0) ||
           fail(error, "cannot make a scratch directory: %s; set TMPDIR to a writable directory",
                strerror(errno));
}

static bool claim_fixed_input(struct scratch *scratch, const char *home, const char *path,
                              struct error *error)
{
    int fd = open(path, INPUT_FLAGS | O_EXCL, INPUT_MODE);
    struct stat status;
    if (fd >= 0)
        close(fd);
    else if (errno != EEXIST)
        return fail(error, "cannot create %s: %s; give -f a path in a writable directory", path,
                    strerror(errno));
    else if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size)
        return fail(error, "%s exists, and -f would overwrite it; move it, or choose another path",
                    path);

    scratch->input_is_fixed = true;
    scratch->input_was_there = fd < 0;
    scratch->input_path =
        path[0] == '/' ? format_string("%s", path) : format_string("%s/%s", home, path);
    scratch->input_name = scratch->input_path;

    // However the arguments spell it, the target must see the file itself and not a copy.
    size_t length = strlen(home);
    if (strncmp(scratch->input_path, home, length) == 0 && scratch->input_path[length] == '/')
        stand_ins_add(scratch->stand_ins, home, scratch->input_path + length + 1, false);
    return true;
}

static void set_extension(struct scratch *scratch, const char *extension)
{
    bool has_one = extension && *extension;
    scratch->input_path = format_string("%s/" INPUT_STEM "%s%s", scratch->directory,
                                        has_one ? "." : "", has_one ? extension : "");
    scratch->input_name = strrchr(scratch->input_path, '/') + 1;
}

static bool name_input(struct scratch *scratch, const struct scratch_options *options,
                       const char *home, struct error *error)
{
    if (options->input_file)
        return claim_fixed_input(scratch, home, options->input_file, error);

    const char *extension = options->extension;
    if (extension && strchr(extension, '/'))
        return fail(error, "the extension %s holds a slash; give one such as -e png", extension);
    set_extension(scratch, extension);
    return true;
}

// The sandbox may put another directory in the place of ours, so that is opened only afterwards.
static bool confine(struct scratch *scratch, const struct scratch_options *options,
                    struct error *error)
{
    struct sandbox_options sandbox = options->sandbox;
    char **named = sandbox.root ? named_paths(scratch, options->program) : NULL;
    sandbox.named = named;
    bool ok = sandbox_open(&scratch->sandbox, &sandbox, scratch->directory,
                           scratch->input_is_fixed ? scratch->input_path : NULL, error);
    words_free(named);
    if (!ok)
        return false;
    scratch->directory_fd = open(scratch->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return scratch->directory_fd >= 0 || fail(error, "cannot open %s: %s; check `ulimit -n`",
                                              scratch->directory, strerror(errno));
}

// The target gets a copy, which sweeping renews.
static bool add_start(struct scratch *scratch, const struct scratch_options *options,
                      struct error *error)
{
    const char *extension = options->extension ? options->extension : "";
    char *name = format_string("start%s%s", *extension ? "." : "", extension);
    char *original = format_string("%s/%s", scratch->root, name);
    bool ok = file_replace(original, options->start->data, options->start->size, error);
    stand_ins_add_as(scratch->stand_ins, name, original, true);
    scratch->start_path = format_string("%s/%s", scratch->directory, name);
    free(original);
    free(name);
    return ok;
}

static void fill_arguments(struct scratch *scratch, const struct scratch_options *options,
                           const char *home)
{
    size_t count = 0;
    while (options->command[count])
        count++;
    scratch->arguments = allocate(count + 2, sizeof *scratch->arguments);

    const char *input = options->input_alias ? options->input_alias : scratch->input_path;
    if (scratch->start_path)
        input = scratch->start_path;
    if (options->keeps_mark)
        input = "@@";
    bool has_mark = false;
    for (size_t i = 0; i < count; i++) {
        const char *typed = options->command[i], *mark = strstr(typed, "@@");
        has_mark |= mark && i > 0;
        char *filled = mark ? format_string("%.*s%s%s", (int)(mark - typed), typed, input, mark + 2)
                            : format_string("%s", typed);
        // A program may look for its files beside argv[0], so that one is never copied.
        scratch->arguments[i] = stand_ins_add_argument(scratch->stand_ins, home, filled, i > 0);
        free(filled);
    }

    if (options->keeps_mark && !has_mark)
        scratch->arguments[count] = format_string("@@");
    if (options->adds_argument) {
        memmove(scratch->arguments + 2, scratch->arguments + 1, (count - 1) * sizeof(char *));
        scratch->arguments[1] = format_string("%s", scratch->input_path);
    }
}

bool scratch_open(struct scratch *scratch, const struct scratch_options *options,
                  struct error *error)
{
    *scratch = (struct scratch){
        .directory_fd = -1, .driver_fd = -1, .stand_ins = allocate(1, sizeof *scratch->stand_ins)};
    char *home = getcwd(NULL, 0);
    if (!home)
        error_set(error, "the current directory is gone: %s; change to another", strerror(errno));

    if (home && make_directory(scratch, first_number(options), error) &&
        name_input(scratch, options, home, error) &&
        (!options->start || add_start(scratch, options, error))) {
        fill_arguments(scratch, options, home);
        struct environment_options environment = options->environment;
        environment.input_path = options->has_driver ? scratch->input_path : NULL;
        scratch->environment = environment_open(&environment, home, scratch->directory, error);
    }
    free(home);

    bool ok =
        scratch->environment && confine(scratch, options, error) && scratch_sweep(scratch, error);
    if (!ok)
        scratch_close(scratch);
    return ok;
}

void scratch_close(struct scratch *scratch)
{
    scratch_remove(scratch);
    sandbox_close(&scratch->sandbox);
    if (scratch->directory && scratch->directory_fd >= 0)
        close(scratch->directory_fd);
    for (char **argument = scratch->arguments; argument && *argument; argument++)
        free(*argument);
    free(scratch->arguments);
    environment_close(scratch->environment);
    if (scratch->stand_ins)
        stand_ins_close(scratch->stand_ins);
    free(scratch->stand_ins);
    stand_ins_close(&scratch->sidecars);
    free(scratch->input_path);
    free(scratch->start_path);
    free(scratch->directory);
    free(scratch->root);
    *scratch = (struct scratch){0};
}

void scratch_remove(const struct scratch *scratch)
{
    if (scratch->input_was_there) {
        int fd = open(scratch->input_path, INPUT_FLAGS | O_TRUNC, INPUT_MODE);
        if (fd >= 0)
            close(fd);
    } else if (scratch->input_is_fixed) {
        unlink(scratch->input_path);
    }
    if (scratch->root && inode_of(scratch->root) == scratch->root_inode)
        tree_remove(AT_FDCWD, scratch->root);
}

static bool cannot_write_input(const struct scratch *scratch, struct error *error)
{
    return fail(error, "cannot write the input to %s: %s; check the space and permissions there",
                scratch->input_path, strerror(errno));
}

// Writes in place: a descriptor or a Landlock rule for the file holds from one input to the next.
static bool write_input(const struct scratch *scratch, struct input input)
{
    int fd = openat(scratch->directory_fd, scratch->input_name, INPUT_FLAGS, INPUT_MODE);
    if (fd < 0)
        return false;
    bool ok = file_write_all(fd, input.data, input.size) && ftruncate(fd, input.size) == 0;
    close(fd);
    return ok;
}

bool scratch_put_input(struct scratch *scratch, struct input input, struct error *error)
{
    // A target may fill the directory before it asks for its input.
    return write_input(scratch, input) ||
           (errno == ENOSPC && scratch_sweep(scratch, error) && write_input(scratch, input)) ||
           cannot_write_input(scratch, error);
}

static bool belongs(const void *context, const char *name)
{
    const struct scratch *scratch = context;
    return strcmp(name, scratch->input_name) == 0 || stand_ins_include(scratch->stand_ins, name) ||
           stand_ins_include(&scratch->sidecars, name);
}

static bool repair_input(const struct scratch *scratch)
{
    int directory = scratch->directory_fd;
    const char *name = scratch->input_name;
    struct stat status;
    // A second link could be to a file that is not ours to overwrite.
    if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode) &&
        (status.st_nlink == 1 || scratch->input_is_fixed))
        return (status.st_mode & ALLPERMS) == INPUT_MODE ||
               fchmodat(directory, name, INPUT_MODE, 0) == 0;
    return tree_remove(directory, name) && mknodat(directory, name, S_IFREG | INPUT_MODE, 0) == 0;
}

bool scratch_sweep(struct scratch *scratch, struct error *error)
{
    if (fchmod(scratch->directory_fd, S_IRWXU) != 0 ||
        !tree_empty(scratch->directory_fd, belongs, scratch))
        return fail(error, "cannot empty %s: %s; see that nothing else uses or removes it",
                    scratch->directory, strerror(errno));
    return stand_ins_place(scratch->stand_ins, scratch->directory_fd, error) &&
           stand_ins_place(&scratch->sidecars, scratch->directory_fd, error) &&
           (repair_input(scratch) || cannot_write_input(scratch, error));
}

static void replace_in_words(char **words, const char *old, const char *new)
{
    for (; *words; words++) {
        char *before = *words, *path = strstr(before, old);
        if (!path)
            continue;
        *words = format_string("%.*s%s%s", (int)(path - before), before, new, path + strlen(old));
        free(before);
    }
}

static void rename_input(struct scratch *scratch, const char *extension)
{
    char *old = scratch->input_path;
    set_extension(scratch, extension);
    replace_in_words(scratch->arguments, old, scratch->input_path);
    replace_in_words(scratch->environment, old, scratch->input_path);
    free(old);
}

bool scratch_set_context(struct scratch *scratch, const struct input_context *context,
                         struct error *error)
{
    if (!scratch->input_is_fixed)
        rename_input(scratch, context->extension);
    stand_ins_close(&scratch->sidecars);
    for (size_t i = 0; i < context->sidecar_count; i++) {
        const struct sidecar *sidecar = &context->sidecars[i];
        char *name = sidecar_name(sidecar, INPUT_STEM);
        if (!belongs(scratch, name))
            stand_ins_add_as(&scratch->sidecars, name, sidecar->path, true);
        free(name);
    }
    scratch->context_changes++;
    return scratch_sweep(scratch, error);
}
