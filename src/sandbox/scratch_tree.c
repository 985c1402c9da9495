// Nothing here recurses. A folder found two levels down is moved up to the top and emptied in a
// later pass, so any depth takes the same few descriptors and the same stack.
#include "sandbox/scratch_tree.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// Reads a directory from its current position. Unlike a DIR it costs nothing to set up.
struct listing {
    int directory;
    ssize_t at, size; // in `buffer`; `size` is negative after a failure
    _Alignas(struct dirent64) char buffer[4096];
};

static void listing_start(struct listing *listing, int directory)
{
    listing->directory = directory;
    listing->at = listing->size = 0;
}

static const char *listing_next(struct listing *listing)
{
    for (;;) {
        if (listing->at >= listing->size) {
            listing->at = 0;
            listing->size = getdents64(listing->directory, listing->buffer, sizeof listing->buffer);
            if (listing->size <= 0)
                return NULL;
        }
        const struct dirent64 *entry = (const void *)(listing->buffer + listing->at);
        listing->at += entry->d_reclen;
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            return entry->d_name;
    }
}

// Removes anything but a folder with something in it, for which errno is ENOTEMPTY.
static bool remove_leaf(int parent, const char *name)
{
    return unlinkat(parent, name, 0) == 0 ||
           (errno == EISDIR && unlinkat(parent, name, AT_REMOVEDIR) == 0) || errno == ENOENT;
}

static void unlock_folder(int parent, const char *name)
{
    fchmodat(parent, name, S_IRWXU, AT_SYMLINK_NOFOLLOW);
}

static int open_folder(int parent, const char *name)
{
    unlock_folder(parent, name);
    return openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

// Moves a folder into `top` under a new name, counting the names tried in `serial`.
static bool hoist(int parent, const char *name, int top, unsigned *serial)
{
    unlock_folder(parent, name);
    for (;;) {
        char new_name[32];
        snprintf(new_name, sizeof new_name, ".hoisted-%u", (*serial)++);
        if (renameat(parent, name, top, new_name) == 0)
            return true;
        if (errno != ENOTEMPTY && errno != EEXIST && errno != ENOTDIR)
            return false;
    }
}

// Removes a folder in `top`, after hoisting the folders in it that are not empty.
static bool dissolve(int top, const char *name, unsigned *serial)
{
    struct listing listing;
    listing_start(&listing, open_folder(top, name));
    if (listing.directory < 0)
        return false;

    bool ok = true;
    for (const char *inner; ok && (inner = listing_next(&listing));)
        ok = remove_leaf(listing.directory, inner) ||
             (errno == ENOTEMPTY && hoist(listing.directory, inner, top, serial));
    close(listing.directory);
    return ok && remove_leaf(top, name);
}

bool tree_empty(int directory, tree_filter *keep, const void *context)
{
    unsigned serial = 0, before;
    do {
        before = serial;
        struct listing listing;
        listing_start(&listing, directory);
        if (lseek(directory, 0, SEEK_SET) < 0)
            return false;
        for (const char *name; (name = listing_next(&listing));) {
            if ((keep && keep(context, name)) || remove_leaf(directory, name))
                continue;
            if (errno != ENOTEMPTY || !dissolve(directory, name, &serial))
                return false;
        }
        if (listing.size < 0)
            return false;
    } while (serial != before);
    return true;
}

bool tree_remove(int parent, const char *name)
{
    if (remove_leaf(parent, name))
        return true;
    int folder = errno == ENOTEMPTY ? open_folder(parent, name) : -1;
    if (folder < 0)
        return false;
    bool ok = tree_empty(folder, NULL, NULL);
    close(folder);
    return ok && remove_leaf(parent, name);
}
