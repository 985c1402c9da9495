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

struct prop {
    char *original; // absolute
    char *name;
    uint8_t *bytes; // of a copy; NULL for a link
    size_t size;
    struct stat model;  // the original, whose mode and times a copy takes
    struct stat placed; // the prop as we left it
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

void props_add_as(struct scratch_props *props, const char *name, const char *original,
                  bool may_copy)
{
    struct prop prop = {0};
    if (props_include(props, name) || stat(original, &prop.model) != 0)
        return;
    prop.original = format_string("%s", original);
    prop.name = format_string("%s", name);
    struct error ignored; // what we cannot read is linked, and the target finds that out itself
    if (may_copy && props_would_copy(&prop.model))
        file_read(original, PROP_COPY_LIMIT, &prop.bytes, &prop.size, &ignored);
    RESERVE(props->items, props->capacity, props->count + 1);
    props->items[props->count++] = prop;
}

void props_add(struct scratch_props *props, const char *home, const char *path, bool may_copy)
{
    path = skip_dots(path);
    int length = (int)strcspn(path, "/");
    if (!length || climbs(path) || strcmp(path, ".") == 0)
        return;
    char *original = format_string("%s/%.*s", home, length, path);
    props_add_as(props, strrchr(original, '/') + 1, original, may_copy);
    free(original);
}

// Takes the words of shell code that name a file or start with "./". A folder's bare name is too
// likely to be an ordinary word, or something that the script means to create.
static void add_words(struct scratch_props *props, const char *home, const char *code, size_t size)
{
    char *words = format_string("%.*s", (int)size, code), *rest = words;
    for (char *word; (word = strsep(&rest, " \t\r\n\"'`;:&|<>()="));) {
        struct stat status;
        if (stat(word, &status) == 0 && (S_ISREG(status.st_mode) || skip_dots(word) != word))
            props_add(props, home, word, access(word, X_OK) != 0);
    }
    free(words);
}

static void add_script(struct scratch_props *props, const char *home, const char *path)
{
    struct stat status;
    struct error ignored;
    uint8_t *text;
    size_t size;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size < 2 ||
        !file_read(path, SCRIPT_LIMIT, &text, &size, &ignored))
        return;
    if (size >= 2 && memcmp(text, "#!", 2) == 0)
        add_words(props, home, (const char *)text, size);
    free(text);
}

char *props_add_argument(struct scratch_props *props, const char *home, const char *argument,
                         bool may_copy)
{
    add_script(props, home, argument);
    const char *equals = strchr(argument, '=');
    const char *paths[] = {
        argument,
        equals ? equals + 1 : "",
        argument[0] == '-' && isalnum((unsigned char)argument[1]) ? argument + 2 : "",
        argument[0] == '@' ? argument + 1 : "",
    };
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        if (climbs(paths[i]) && access(paths[i], F_OK) == 0)
            return format_string("%.*s%s/%s", (int)(paths[i] - argument), argument, home, paths[i]);
        props_add(props, home, paths[i], may_copy);
    }
    if (strchr(argument, ' '))
        add_words(props, home, argument, strlen(argument));
    return format_string("%s", argument);
}

void props_close(struct scratch_props *props)
{
    for (size_t i = 0; i < props->count; i++) {
        free(props->items[i].original);
        free(props->items[i].name);
        free(props->items[i].bytes);
    }
    free(props->items);
    *props = (struct scratch_props){0};
}

bool props_include(const struct scratch_props *props, const char *name)
{
    for (size_t i = 0; i < props->count; i++)
        if (strcmp(props->items[i].name, name) == 0)
            return true;
    return false;
}

static bool same_time(struct timespec a, struct timespec b)
{
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

// A copy bears the original's time, so a write shows even within the clock tick that placed it.
static bool is_intact(const struct prop *prop, int directory)
{
    struct stat now;
    return fstatat(directory, prop->name, &now, AT_SYMLINK_NOFOLLOW) == 0 &&
           now.st_ino == prop->placed.st_ino && now.st_mode == prop->placed.st_mode &&
           now.st_size == prop->placed.st_size && same_time(now.st_mtim, prop->placed.st_mtim) &&
           same_time(now.st_ctim, prop->placed.st_ctim);
}

static bool create(const struct prop *prop, int directory)
{
    if (!prop->bytes)
        return symlinkat(prop->original, directory, prop->name) == 0;

    int fd = openat(directory, prop->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return false;
    const struct timespec times[] = {prop->model.st_atim, prop->model.st_mtim};
    bool ok = file_write_all(fd, prop->bytes, prop->size) &&
              fchmod(fd, (prop->model.st_mode & ACCESSPERMS) | S_IRUSR) == 0 &&
              futimens(fd, times) == 0;
    close(fd);
    return ok;
}

bool props_place(struct scratch_props *props, int directory, struct error *error)
{
    for (size_t i = 0; i < props->count; i++) {
        struct prop *prop = &props->items[i];
        if (is_intact(prop, directory))
            continue;
        if (!tree_remove(directory, prop->name) || !create(prop, directory) ||
            fstatat(directory, prop->name, &prop->placed, AT_SYMLINK_NOFOLLOW) != 0)
            return fail(error,
                        "cannot put a stand-in for %s in the scratch directory: %s; give its "
                        "absolute path",
                        prop->original, strerror(errno));
    }
    return true;
}

const char *props_original(const struct scratch_props *props, int directory, const char *name)
{
    for (const struct prop *prop = props->items; prop < props->items + props->count; prop++)
        if (strcmp(prop->name, name) == 0 && is_intact(prop, directory))
            return prop->original;
    return NULL;
}
