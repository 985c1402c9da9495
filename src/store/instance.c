#include "store/instance.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"

// Where a file is until it is whole: on the same file system, and out of sight of queue/'s readers.
static const char incoming[] = ".incoming";

// A fuzzer that has just been killed holds its lock until its memory is torn down.
enum {
    LOCK_PATIENCE_MS = 500,
    LOCK_RETRY_MS = 10,
};

// Only the last result counts: a parent that cannot be made shows when its child cannot.
static bool make_path(struct instance *instance)
{
    char *path = instance->path;
    for (size_t length = 1;; length++) {
        char next = path[length];
        if (next && next != '/')
            continue;
        path[length] = '\0';
        bool made = mkdir(path, 0700) == 0;
        path[length] = next;
        if (made && !instance->made_from)
            instance->made_from = length;
        if (!made && errno != EEXIST)
            return false;
        if (!next) {
            instance->is_new = made;
            return true;
        }
    }
}

static void unmake_path(const struct instance *instance)
{
    char *path = format_string("%s", instance->path);
    for (size_t length = strlen(path); instance->made_from && length >= instance->made_from;
         length--) {
        if (path[length] == '\0' || path[length] == '/') {
            path[length] = '\0';
            rmdir(path);
        }
    }
    free(path);
}

static int is_not_dots(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static int is_not_hidden(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

// Some network file systems have no locks. That is no reason to refuse them.
static bool is_locked(int fd, int wanted)
{
    return flock(fd, wanted | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

static bool claim(struct instance *instance, struct error *error)
{
    const char *path = instance->path;
    if (make_path(instance))
        instance->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (instance->fd < 0) {
        error_set(error, "cannot create %s: %s; choose another folder with -o", path,
                  strerror(errno));
        unmake_path(instance);
        return false;
    }
    for (unsigned waited_ms = 0; is_locked(instance->fd, LOCK_EX); waited_ms += LOCK_RETRY_MS) {
        if (waited_ms >= LOCK_PATIENCE_MS)
            return fail(error,
                        "another fuzzer is running in %s; stop it, join it with -S NAME, or choose "
                        "another folder with -o",
                        path);
        usleep(LOCK_RETRY_MS * 1000);
    }
    return true;
}

bool instance_open(struct instance *instance, const char *output, const char *name,
                   struct error *error)
{
    const char *separator = *output && output[strlen(output) - 1] == '/' ? "" : "/";
    *instance =
        (struct instance){.path = format_string("%s%s%s", output, separator, name), .fd = -1};
    if (claim(instance, error))
        return true;
    instance_close(instance);
    return false;
}

void instance_close(struct instance *instance)
{
    if (instance->fd >= 0)
        close(instance->fd);
    free(instance->path);
    *instance = (struct instance){.fd = -1};
}

bool instance_is_busy(const char *path)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool busy = is_locked(fd, LOCK_SH);
    close(fd);
    return busy;
}

static void empty_folder(int fd, int (*may_go)(const struct dirent *))
{
    struct dirent **entries = NULL;
    int count = scandirat(fd, ".", &entries, may_go, NULL);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        int child = openat(fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (child >= 0) {
            empty_folder(child, is_not_dots);
            close(child);
        }
        unlinkat(fd, name, child >= 0 ? AT_REMOVEDIR : 0);
        free(entries[i]);
    }
    free(entries);
}

void instance_erase(const struct instance *instance)
{
    empty_folder(instance->fd, instance->is_new ? is_not_dots : is_not_hidden);
    unmake_path(instance);
}

static bool cannot_write(const struct instance *instance, const char *name, struct error *error)
{
    const char *remedy =
        errno == ENOSPC || errno == EDQUOT
            ? "what was saved is whole, so free some space and run the same command to carry on"
        : errno == ENOENT || errno == ESTALE
            ? "the folder has been removed, and must stay while the campaign runs"
            : "choose another folder with -o";
    return fail(error, "cannot write %s/%s: %s; %s", instance->path, name, strerror(errno), remedy);
}

bool instance_make_folder(const struct instance *instance, const char *name, struct error *error)
{
    return mkdirat(instance->fd, name, 0700) == 0 || errno == EEXIST ||
           cannot_write(instance, name, error);
}

bool instance_write(const struct instance *instance, const char *name, const void *data,
                    size_t size, bool durable, struct error *error)
{
    int fd =
        openat(instance->fd, incoming, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0)
        return cannot_write(instance, name, error);
    bool ok = file_write_all(fd, data, size) && (!durable || fdatasync(fd) == 0);
    ok = close(fd) == 0 && ok && renameat(instance->fd, incoming, instance->fd, name) == 0;
    if (!ok) {
        cannot_write(instance, name, error);
        unlinkat(instance->fd, incoming, 0);
    }
    return ok;
}

bool instance_write_draft(const struct instance *instance, const char *name, struct draft *draft,
                          struct error *error)
{
    char *text = draft_finish(draft);
    bool ok = instance_write(instance, name, text, draft->size, false, error);
    free(text);
    return ok;
}

bool instance_append(const struct instance *instance, const char *name, const void *data,
                     size_t size, struct error *error)
{
    int fd = openat(instance->fd, name, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return cannot_write(instance, name, error);
    off_t end = lseek(fd, 0, SEEK_END);
    bool ok = file_write_all(fd, data, size) || cannot_write(instance, name, error);
    if (!ok && ftruncate(fd, end) != 0) // a full disk may have taken half of it
        cannot_write(instance, name, error);
    close(fd);
    return ok;
}

bool instance_read(const struct instance *instance, const char *name, size_t limit, uint8_t **data,
                   size_t *size, struct error *error)
{
    char *path = format_string("%s/%s", instance->path, name);
    *data = NULL;
    bool ok = access(path, F_OK) == 0 && !file_is_regular(path)
                  ? fail(error, "%s is not a regular file", path)
                  : file_read(path, limit, data, size, error);
    free(path);
    return ok;
}

bool instance_check_folder(const struct instance *instance, const char *name, struct error *error)
{
    return faccessat(instance->fd, name, F_OK, 0) == 0 || cannot_write(instance, name, error);
}

bool instance_keep_whole_lines(const struct instance *instance, const char *name)
{
    int fd = openat(instance->fd, name, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return false;
    off_t size = lseek(fd, 0, SEEK_END), end = size;
    for (char last; end > 0 && pread(fd, &last, 1, end - 1) == 1 && last != '\n';)
        end--;
    if (end < size && ftruncate(fd, end) != 0)
        end = size;
    close(fd);
    return end > 0;
}
