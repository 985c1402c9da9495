#include "model/sysroot.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"

// The kernel gives EAGAIN if anything on the machine is mounted or renamed while it follows "..".
static int open_inside(const char *root, const char *path)
{
    int tree = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC), fd;
    if (tree < 0)
        return -1;
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    do
        fd = (int)syscall(SYS_openat2, tree, path, &how, sizeof how);
    while (fd < 0 && errno == EAGAIN);
    close(tree);
    return fd;
}

char *sysroot_realpath(const char *root, const char *path)
{
    if (!root)
        return realpath(path, NULL);
    int fd = open_inside(root, path);
    if (fd < 0)
        return NULL;
    char *link = format_string("/proc/self/fd/%d", fd), *resolved = realpath(link, NULL);
    free(link);
    close(fd);
    return resolved;
}

static bool check_folder(const char *folder, char **root, struct error *error)
{
    struct stat status;
    if (stat(folder, &status) == 0 && !S_ISDIR(status.st_mode))
        return fail(error, "%s is not a folder; unpack the image, and give --sysroot its root",
                    folder);
    if (access(folder, R_OK | X_OK) != 0 || !(*root = realpath(folder, NULL)))
        return fail(error, "cannot read %s: %s; give --sysroot the root of an unpacked image",
                    folder, strerror(errno));
    return true;
}

bool sysroot_resolve(const char *folder, char **root, struct error *error)
{
    *root = NULL;
    if (!folder || file_is_same(folder, "/"))
        return true;
    if (!check_folder(folder, root, error))
        return false;
    int fd = open_inside(*root, "/");
    if (fd < 0)
        return fail(error,
                    "cannot look into %s with openat2: %s; --sysroot needs Linux 5.12, and a "
                    "container that allows that call",
                    folder, strerror(errno));
    close(fd);
    return true;
}

// What follows the tree's folder in an absolute path of ours, however that is spelled; or NULL.
static const char *part_inside(const char *root, const char *path)
{
    for (const char *rest = path; (rest = strchr(rest + 1, '/'));) {
        char *folder = format_string("%.*s", (int)(rest - path), path);
        bool enters = file_is_same(folder, root) && strncmp(rest, "/../", strlen("/../")) != 0;
        free(folder);
        if (enters)
            return rest;
    }
    return NULL;
}

char *sysroot_find(const char *root, const char *path)
{
    char *home = root ? getcwd(NULL, 0) : NULL;
    if (!home)
        return sysroot_realpath(root, path);
    char *whole = file_anchor(path, home);
    const char *inside = part_inside(root, whole);
    char *found = inside ? sysroot_realpath(root, inside)
                         : sysroot_realpath(*path == '/' ? root : NULL, path);
    free(whole);
    free(home);
    return found;
}
