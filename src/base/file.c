#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

enum {
    LEAST_READ = 4096 // bytes
};

// Reads to the end, or to just past `limit`: the size that stat gives is wrong for pipes and /proc.
// A file that is known to be too large only gives its size.
static bool read_to_end(int fd, size_t limit, uint8_t **data, size_t *size)
{
    struct stat status;
    size_t expected =
        fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    size_t capacity = 0;
    *size = expected > MAX(limit, LEAST_READ) ? expected : 0; // each file in /sys claims a page
    while (*size <= limit) {
        RESERVE(*data, capacity, MAX(*size, expected) + LEAST_READ);
        ssize_t got = read(fd, *data + *size, capacity - *size - 1);
        if (got == 0)
            break;
        if (got > 0)
            *size += (size_t)got;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

bool file_read(const char *path, size_t limit, uint8_t **data, size_t *size, struct error *error)
{
    *data = NULL;
    *size = 0;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    bool ok = fd >= 0 && read_to_end(fd, limit, data, size);
    if (!ok)
        error_set(error, "cannot read %s: %s", path, strerror(errno));
    else if (*size > limit)
        ok = fail(error, "%s is larger than the limit of %zu bytes", path, limit);

    if (fd >= 0)
        close(fd);
    if (!ok) {
        free(*data);
        *data = NULL;
    }
    return ok;
}

char *file_read_record(const char *folder, const char *name, size_t limit)
{
    char *path = format_string("%s/%s", folder, name);
    uint8_t *text = NULL;
    size_t size;
    struct error ignored;
    if (file_is_regular(path))
        file_read(path, limit, &text, &size, &ignored);
    free(path);
    return (char *)text;
}

bool file_is_regular(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool file_can_be_read_again(const char *path)
{
    return file_is_regular(path) && strncmp(path, "/dev/", strlen("/dev/")) != 0;
}

bool file_is_same(const char *path, const char *other)
{
    struct stat a, b;
    return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

bool file_write_all(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t put = write(fd, (const char *)data + done, size - done);
        if (put >= 0)
            done += (size_t)put;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

bool file_replace(const char *path, const void *data, size_t size, struct error *error)
{
    char *draft = format_string("%s.XXXXXX", path);
    int fd = mkostemp(draft, O_CLOEXEC);
    bool ok = fd >= 0 && file_write_all(fd, data, size);
    ok = fd >= 0 && close(fd) == 0 && ok && rename(draft, path) == 0;
    if (!ok)
        error_set(error, "cannot write %s: %s", path, strerror(errno));
    if (!ok && fd >= 0)
        unlink(draft);
    free(draft);
    return ok;
}

// These give an errno, or 0.
static int write_and_close(int fd, const void *data, size_t size)
{
    int cause = file_write_all(fd, data, size) ? 0 : errno;
    return close(fd) == 0 || cause ? cause : errno;
}

static int write_in_place(const char *path, const void *data, size_t size, bool is_new)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, DEFFILEMODE);
    if (fd < 0)
        return errno;
    int cause = write_and_close(fd, data, size);
    if (cause && (is_new ? unlink(path) : truncate(path, 0)) != 0)
        errno = cause; // a device has nothing to take back
    return cause;
}

bool file_publish(const char *path, const void *data, size_t size, struct error *error)
{
    struct stat old;
    bool is_new = lstat(path, &old) != 0;
    bool is_replaceable = !is_new && S_ISREG(old.st_mode) && old.st_nlink == 1 &&
                          old.st_uid == geteuid() && access(path, W_OK) == 0;
    char *draft = format_string("%s.XXXXXX", path);
    int fd = is_replaceable ? mkostemp(draft, O_CLOEXEC) : -1, cause;
    if (fd < 0) {
        cause = write_in_place(path, data, size, is_new);
    } else {
        fchmod(fd, old.st_mode & ACCESSPERMS);
        cause = write_and_close(fd, data, size);
        if (!cause && rename(draft, path) != 0) // it may be a mount point
            cause = write_in_place(path, data, size, false);
        unlink(draft);
    }
    free(draft);
    return !cause || fail(error, "cannot write %s: %s; check the folder and its free space", path,
                          strerror(cause));
}

char *file_anchor(const char *path, const char *home)
{
    return *path == '/' ? format_string("%s", path) : format_string("%s/%s", home, path);
}

char *file_find_program(const char *name, const char *folders, const char *home)
{
    while (folders) {
        int length = (int)strcspn(folders, ":");
        char *entry = format_string("%.*s/%s", length ? length : 1, length ? folders : ".", name);
        char *path = file_anchor(entry, home);
        free(entry);
        struct stat status;
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0)
            return path;
        free(path);
        folders = folders[length] ? folders + length + 1 : NULL;
    }
    return NULL;
}

// Linux 6.3 can be set to make a memfd executable only on request; earlier ones refuse the request.
int file_in_memory(const char *name)
{
    const unsigned flags = MFD_CLOEXEC | MFD_ALLOW_SEALING, executable = 0x10; // MFD_EXEC
    int fd = memfd_create(name, flags | executable);
    return fd < 0 && errno == EINVAL ? memfd_create(name, flags) : fd;
}
