// A tmpfs in which the tree and a few other things of ours keep their paths, and in which every
// other name is a link into the tree:
//
//     /home/me/image    the tree
//     /proc, /dev, /sys ours
//     /usr           -> /home/me/image/usr
//     /home/admin    -> /home/me/image/home/admin
//
// So the kernel's name for any file that the target has open is right for the fuzzer too.
#include "sandbox/new_root.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "model/sysroot.h"

// Copies of our mounts, which outlast the old root.
struct copies {
    struct copy {
        const char *path;
        int fd;
    } * items;
    size_t count, capacity;
};

static bool is_within(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/') &&
           !strstr(path + length, "/../");
}

// Failure leaves the cause in errno.
static bool copies_add(struct copies *copies, const char *path)
{
    for (size_t i = 0; i < copies->count; i++)
        if (is_within(path, copies->items[i].path))
            return true;
    int fd = open_tree(AT_FDCWD, path, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE);
    if (fd < 0)
        return false;
    RESERVE(copies->items, copies->capacity, copies->count + 1);
    copies->items[copies->count++] = (struct copy){path, fd};
    return true;
}

// Whether the tree has a file where ours would be. By "..", a path can get there through folders
// that the tree lacks.
static bool would_hide(const char *root, const char *path)
{
    char *direct = strstr(path, "/..") ? realpath(path, NULL) : NULL;
    char *hidden = sysroot_realpath(root, direct ? direct : path);
    bool hides = hidden;
    free(hidden);
    free(direct);
    return hides;
}

static bool copies_open(struct copies *copies, const struct sandbox *sandbox)
{
    const struct sandbox_options *options = &sandbox->options;
    *copies = (struct copies){0};
    bool ok = copies_add(copies, "/proc") && copies_add(copies, "/dev") &&
              copies_add(copies, options->root);
    copies_add(copies, "/sys"); // some containers have none
    for (size_t i = 0; ok && i < sandbox->place_count; i++)
        ok = copies_add(copies, sandbox->places[i]);
    for (char *const *path = options->named; ok && path && *path; path++)
        if (!would_hide(options->root, *path))
            copies_add(copies, *path); // it may be no file of ours either
    return ok;
}

static void copies_close(struct copies *copies)
{
    for (size_t i = 0; i < copies->count; i++)
        close(copies->items[i].fd);
    free(copies->items);
}

// A process that enters the namespace starts at the topmost mount on its root. Unlike pivot_root,
// this also works on an initramfs.
static bool cover_root(const char *mount_point)
{
    return mount("truzz-pt", mount_point, "tmpfs", MS_NOSUID | MS_NODEV, "mode=755") == 0 &&
           chdir(mount_point) == 0 && mount(".", "/", NULL, MS_MOVE, NULL) == 0 && chroot(".") == 0;
}

// If a step fails because the name is there, all is well. If not, mounting fails too.
static bool attach(struct copy copy)
{
    char *path = format_string("%s", copy.path);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, ACCESSPERMS);
    }
    free(path);

    struct stat status;
    if (fstat(copy.fd, &status) == 0 && S_ISDIR(status.st_mode))
        mkdir(copy.path, ACCESSPERMS);
    else
        mknod(copy.path, S_IFREG, 0);
    return move_mount(copy.fd, "", AT_FDCWD, copy.path,
                      MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_SYMLINKS) == 0;
}

// Links whatever the tree has in `folder` and the new root lacks. `folder` ends in a slash.
static bool link_entries(const char *root, const char *folder)
{
    char *source = sysroot_realpath(root, folder);
    DIR *entries = source ? opendir(source) : NULL;
    bool ok = true;
    for (const struct dirent *entry; ok && entries && (entry = readdir(entries));) {
        char *destination = format_string("%s/%s", source, entry->d_name);
        char *link = format_string("%s%s", folder, entry->d_name);
        ok = symlink(destination, link) == 0 || errno == EEXIST;
        free(link);
        free(destination);
    }
    if (entries)
        closedir(entries);
    free(source);
    return ok;
}

// Does so in each folder that was made on the way to `path`. Those are on the new root's device.
static bool link_along(const char *root, const char *path)
{
    struct stat top, status;
    bool ok = stat("/", &top) == 0;
    for (const char *slash = path; ok && slash; slash = strchr(slash + 1, '/')) {
        char *folder = format_string("%.*s/", (int)(slash - path), path);
        if (stat(folder, &status) == 0 && status.st_dev == top.st_dev)
            ok = link_entries(root, folder);
        free(folder);
    }
    return ok;
}

static bool fill_root(const char *root, const struct copies *copies, struct error *error)
{
    for (size_t i = 0; i < copies->count; i++)
        if (!attach(copies->items[i]))
            return fail(error,
                        "cannot show %s to the target under --sysroot: %s; name it without links",
                        copies->items[i].path, strerror(errno));
    bool ok = true;
    for (size_t i = 0; ok && i < copies->count; i++)
        ok = link_along(root, copies->items[i].path);
    struct mount_attr read_only = {.attr_set = MOUNT_ATTR_RDONLY};
    return (ok && mount_setattr(AT_FDCWD, "/", 0, &read_only, sizeof read_only) == 0) ||
           fail(error, "cannot link to the files of %s: %s; move it to a shorter path", root,
                strerror(errno));
}

bool new_root_enter(const struct sandbox *sandbox, struct error *error)
{
    const char *root = sandbox->options.root;
    struct copies copies;
    bool ok =
        (copies_open(&copies, sandbox) && cover_root(sandbox->places[0])) ||
        fail(error, "cannot make %s the target's root: %s; in a container, allow mount and chroot",
             root, strerror(errno));
    ok = ok && fill_root(root, &copies, error);
    copies_close(&copies);
    return ok;
}
