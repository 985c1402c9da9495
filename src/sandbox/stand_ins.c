#include "sandbox/stand_ins.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "sandbox/scratch_tree.h"

enum {
    SCRIPT_LIMIT = 64 << 10, // bytes; a longer script is no mere wrapper
};

struct stand_in {
    char *original; // absolute
    char *name;
    uint8_t *bytes; // of a copy; NULL for a link
    size_t size;
    struct stat model;  // the original, whose mode and times a copy takes
    struct stat placed; // the stand-in as we left it
};

static const char *skip_dots(const char *path)
{
    while (path[0] == '.' && path[1] == '/')
        path += 1 + strspn(path + 1, "/");
    return path;
}

static bool climbs(const char *path)
{
    path = skip_dots(path);
    return strcmp(path, "..") == 0 || strncmp(path, "../", 3) == 0;
}

void stand_ins_add_as(struct stand_ins *stand_ins, const char *name, const char *original,
                      bool may_copy)
{
    struct stand_in stand_in = {0};
    if (stand_ins_include(stand_ins, name) || stat(original, &stand_in.model) != 0)
        return;
    stand_in.original = format_string("%s", original);
    stand_in.name = format_string("%s", name);
    struct error ignored; // what we cannot read is linked, and the target finds that out itself
    if (may_copy && stand_ins_would_copy(&stand_in.model))
        file_read(original, STAND_IN_COPY_LIMIT, &stand_in.bytes, &stand_in.size, &ignored);
    RESERVE(stand_ins->items, stand_ins->capacity, stand_ins->count + 1);
    stand_ins->items[stand_ins->count++] = stand_in;
}

void stand_ins_add(struct stand_ins *stand_ins, const char *home, const char *path, bool may_copy)
{
    path = skip_dots(path);
    int length = (int)strcspn(path, "/");
    if (!length || climbs(path) || strcmp(path, ".") == 0)
        return;
    char *original = format_string("%s/%.*s", home, length, path);
    stand_ins_add_as(stand_ins, strrchr(original, '/') + 1, original, may_copy);
    free(original);
}

// Takes the words of shell code that name a file or start with "./". A folder's bare name is too
// likely to be an ordinary word, or something that the script means to create.
static void add_words(struct stand_ins *stand_ins, const char *home, const char *code, size_t size)
{
    char *words = format_string("%.*s", (int)size, code), *rest = words;
    for (char *word; (word = strsep(&rest, " \t\r\n\"'`;:&|<>()="));) {
        struct stat status;
        if (stat(word, &status) == 0 && (S_ISREG(status.st_mode) || skip_dots(word) != word))
            stand_ins_add(stand_ins, home, word, access(word, X_OK) != 0);
    }
    free(words);
}

static void add_script(struct stand_ins *stand_ins, const char *home, const char *path)
{
    struct stat status;
    struct error ignored;
    uint8_t *text;
    size_t size;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size < 2 ||
        !file_read(path, SCRIPT_LIMIT, &text, &size, &ignored))
        return;
    if (size >= 2 && memcmp(text, "#!", 2) == 0)
        add_words(stand_ins, home, (const char *)text, size);
    free(text);
}

void argument_paths(const char *argument, const char *paths[ARGUMENT_PATHS])
{
    const char *equals = strchr(argument, '=');
    paths[0] = argument;
    paths[1] = equals ? equals + 1 : "";
    paths[2] = argument[0] == '-' && isalnum((unsigned char)argument[1]) ? argument + 2 : "";
    paths[3] = argument[0] == '@' ? argument + 1 : "";
}

char *stand_ins_add_argument(struct stand_ins *stand_ins, const char *home, const char *argument,
                             bool may_copy)
{
    add_script(stand_ins, home, argument);
    const char *paths[ARGUMENT_PATHS];
    argument_paths(argument, paths);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        if (climbs(paths[i]) && access(paths[i], F_OK) == 0)
            return format_string("%.*s%s/%s", (int)(paths[i] - argument), argument, home, paths[i]);
        stand_ins_add(stand_ins, home, paths[i], may_copy);
    }
    if (strchr(argument, ' '))
        add_words(stand_ins, home, argument, strlen(argument));
    return format_string("%s", argument);
}

void stand_ins_close(struct stand_ins *stand_ins)
{
    for (size_t i = 0; i < stand_ins->count; i++) {
        free(stand_ins->items[i].original);
        free(stand_ins->items[i].name);
        free(stand_ins->items[i].bytes);
    }
    free(stand_ins->items);
    *stand_ins = (struct stand_ins){0};
}

bool stand_ins_include(const struct stand_ins *stand_ins, const char *name)
{
    for (size_t i = 0; i < stand_ins->count; i++)
        if (strcmp(stand_ins->items[i].name, name) == 0)
            return true;
    return false;
}

const char *stand_ins_source(const struct stand_ins *stand_ins, size_t index)
{
    return stand_ins->items[index].original;
}

static bool same_time(struct timespec a, struct timespec b)
{
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

// A copy bears the original's time, so a write shows even within the clock tick that placed it.
static bool is_intact(const struct stand_in *stand_in, int directory)
{
    struct stat now;
    return fstatat(directory, stand_in->name, &now, AT_SYMLINK_NOFOLLOW) == 0 &&
           now.st_ino == stand_in->placed.st_ino && now.st_mode == stand_in->placed.st_mode &&
           now.st_size == stand_in->placed.st_size &&
           same_time(now.st_mtim, stand_in->placed.st_mtim) &&
           same_time(now.st_ctim, stand_in->placed.st_ctim);
}

static bool create(const struct stand_in *stand_in, int directory)
{
    if (!stand_in->bytes)
        return symlinkat(stand_in->original, directory, stand_in->name) == 0;

    int fd = openat(directory, stand_in->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return false;
    const struct timespec times[] = {stand_in->model.st_atim, stand_in->model.st_mtim};
    bool ok = file_write_all(fd, stand_in->bytes, stand_in->size) &&
              fchmod(fd, (stand_in->model.st_mode & ACCESSPERMS) | S_IRUSR) == 0 &&
              futimens(fd, times) == 0;
    close(fd);
    return ok;
}

bool stand_ins_place(struct stand_ins *stand_ins, int directory, struct error *error)
{
    for (size_t i = 0; i < stand_ins->count; i++) {
        struct stand_in *stand_in = &stand_ins->items[i];
        if (is_intact(stand_in, directory))
            continue;
        if (!tree_remove(directory, stand_in->name) || !create(stand_in, directory) ||
            fstatat(directory, stand_in->name, &stand_in->placed, AT_SYMLINK_NOFOLLOW) != 0)
            return fail(error,
                        "cannot put a stand-in for %s in the scratch directory: %s; give its "
                        "absolute path",
                        stand_in->original, strerror(errno));
    }
    return true;
}

const char *stand_ins_original(const struct stand_ins *stand_ins, int directory, const char *name)
{
    for (const struct stand_in *stand_in = stand_ins->items;
         stand_in < stand_ins->items + stand_ins->count; stand_in++)
        if (strcmp(stand_in->name, name) == 0 && is_intact(stand_in, directory))
            return stand_in->original;
    return NULL;
}
