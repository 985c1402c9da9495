#include "model/program.h"

#include <errno.h>
#include <fcntl.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "model/image.h"
#include "model/sysroot.h"

enum {
    MAX_WRAPPER_BYTES = 64 << 10, // of a script that are searched for an exec
};

static bool is_regular(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

// The first file called `name` in the folders that access(2) grants `mode` for, resolved; or NULL.
static char *search_folders(const char *root, const char *entry, const char *name, int mode)
{
    for (;; entry++) {
        int length = (int)strcspn(entry, ":");
        char *path = format_string("%.*s/%s", length ? length : 1, length ? entry : ".", name);
        char *found = sysroot_realpath(root, path);
        free(path);
        if (found && is_regular(found) && access(found, mode) == 0)
            return found;
        free(found);
        entry += length;
        if (!*entry)
            return NULL;
    }
}

// Our PATH was not made for another tree, so there the usual folders follow it.
static char *search_path(const char *root, const char *name, int mode)
{
    static const char usual[] = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin";
    const char *folders = getenv("PATH");
    char *found = folders ? search_folders(root, folders, name, mode) : NULL;
    return found || (folders && !root) ? found : search_folders(root, usual, name, mode);
}

static bool locate_name(struct program *program, const char *name, struct error *error)
{
    const char *root = program->root;
    program->path = search_path(root, name, X_OK);
    if (!program->path && is_regular(name) && strstr(name, ".so")) // no library is on PATH
        program->path = sysroot_find(root, name);
    if (!program->path)
        program->path = search_path(root, name, F_OK); // to be refused later, with the reason
    if (program->path)
        return true;
    if (is_regular(name))
        return fail(error, "%s is not on PATH; write ./%s for the file in this directory", name,
                    name);
    return root ? fail(error, "%s is not on PATH in %s; give its path there", name, root)
                : fail(error, "%s is not on PATH; install it, or give its path", name);
}

static bool locate(struct program *program, const char *name, struct error *error)
{
    if (!strchr(name, '/'))
        return locate_name(program, name, error);
    program->path = sysroot_find(program->root, name);
    if (!program->path && program->root && *name == '/')
        return fail(
            error,
            "cannot find %s in %s: %s; check the path, and that --sysroot names the image's root",
            name, program->root, strerror(errno));
    if (!program->path)
        return fail(error, "cannot find %s: %s; check the path", name, strerror(errno));
    return is_regular(program->path) ||
           fail(error, "%s is a directory or a special file; name a program", name);
}

static void append_word(struct program *program, size_t *count, const char *word, size_t length)
{
    program->command[(*count)++] = format_string("%.*s", (int)length, word);
}

// Whether some line that is no comment has `exec` as a word.
static bool execs_a_program(const char *script)
{
    regex_t pattern;
    regcomp(&pattern, "^([^#\n]*[;&|([:blank:]])?exec[[:blank:]]+[^<>0-9[:blank:]]",
            REG_EXTENDED | REG_NEWLINE | REG_NOSUB);
    bool found = regexec(&pattern, script, 0, NULL, 0) == 0;
    regfree(&pattern);
    return found;
}

// Starts the command with `INTERPRETER [ARGUMENT] SCRIPT`, as the kernel does for a #! line.
static bool unwrap(struct program *program, size_t *count, const char *line, struct error *error)
{
    const char *blanks = " \t", *at = line + 2 + strspn(line + 2, blanks);
    size_t length = strcspn(at, " \t\r\n");
    append_word(program, count, at, length);
    at += length + strspn(at + length, blanks);
    for (length = strcspn(at, "\r\n"); length && strchr(blanks, at[length - 1]);)
        length--;
    if (length)
        append_word(program, count, at, length);

    program->command[(*count)++] = program->path;
    program->path = NULL;
    return locate(program, program->command[0], error);
}

static bool build_command(struct program *program, char *const *typed, struct error *error)
{
    size_t count = 0, typed_count = 0;
    while (typed[typed_count])
        typed_count++;
    program->command = allocate(typed_count + 3, sizeof *program->command);

    char start[MAX_WRAPPER_BYTES] = "";
    int fd = open(program->path, O_RDONLY | O_CLOEXEC); // if not, image_open says why
    ssize_t got = fd < 0 ? 0 : read(fd, start, sizeof start - 1);
    if (fd >= 0)
        close(fd);
    const char *line = start + (strncmp(start, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    bool script = got >= 2 && strncmp(line, "#!", 2) == 0;
    if (script && !execs_a_program(line))
        return fail(error,
                    "%s is a script (%.*s); name the program that it starts, or its interpreter "
                    "followed by the script",
                    program->path, (int)strcspn(line, "\r\n"), line);
    if (script && !unwrap(program, &count, line, error))
        return false;
    for (size_t i = script; i < typed_count; i++)
        append_word(program, &count, typed[i], strlen(typed[i]));
    return true;
}

static bool check_can_start(const struct image *image, const char *path, struct error *error)
{
    const struct segment *segment = image_segment_at(image, image->entry);
    if (!segment || !segment->executable)
        return fail(error, "%s has no code at its entry point; get an intact copy", path);
    if (access(path, X_OK) != 0)
        return fail(error, "%s may not be executed; chmod +x it, or move it off a noexec mount",
                    path);
    return true;
}

static bool find_interpreter(struct program *program, const char *name, struct error *error)
{
    program->interpreter = sysroot_realpath(program->root, name);
    if (!program->interpreter && program->root)
        return fail(error,
                    "%s needs the loader %s, which is missing in %s; check that --sysroot names "
                    "the image's root, and that unpacking kept its links",
                    program->path, name, program->root);
    if (!program->interpreter)
        return fail(error,
                    "%s needs the loader %s, which is missing; install the C library that it was "
                    "built for, or name the root of the image that it is from with --sysroot",
                    program->path, name);

    struct image loader;
    if (!image_open(&loader, program->interpreter, error))
        return fail(error, "the loader of %s is unusable: %s", program->path, error->message);
    image_close(&loader);
    return true;
}

static void describe(struct program *program, const struct image *image)
{
    program->executable = program->path;
    program->afl = afl_build_inspect(program->path);
    program->is_library = image_is_library(image);
    program->has_libfuzzer = image_holds_text(image, "ERROR: libFuzzer: deadly signal");
    if (program->is_library || program->afl.has_driver)
        program->fuzz_target = startup_named_target(image);
    else if (program->has_libfuzzer)
        program->fuzz_target = startup_libfuzzer_target(image);
}

bool program_open(struct program *program, char *const *command, const char *sysroot,
                  struct error *error)
{
    *program = (struct program){0};
    struct image image = {0};
    bool ok = sysroot_resolve(sysroot, &program->root, error) &&
              locate(program, command[0], error) && build_command(program, command, error) &&
              image_open(&image, program->path, error) &&
              (image_is_library(&image) || check_can_start(&image, program->path, error)) &&
              (!image.interpreter || find_interpreter(program, image.interpreter, error));
    if (ok)
        describe(program, &image);
    else
        program_close(program);
    image_close(&image);
    return ok;
}

void program_close(struct program *program)
{
    for (char **word = program->command; word && *word; word++)
        free(*word);
    free(program->command);
    free(program->path);
    free(program->interpreter);
    free(program->root);
    *program = (struct program){0};
}
