#include "runtime/scratch_paths.h"

#include <fcntl.h>
#include <unistd.h>

#include "runtime/guest.h"
#include "runtime/input.h"

enum {
    PLAIN_OPEN_FLAGS = O_ACCMODE | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | O_NOFOLLOW | O_CREAT |
                       O_EXCL | O_TRUNC | O_APPEND | O_SYNC | KERNEL_O_LARGEFILE,
    OWNER_MAY_USE = S_IRUSR | S_IWUSR,
};

void scratch_paths_note_directory(struct guest *guest)
{
    char path[PATH_BYTES] = "";
    sys(getcwd, path, sizeof path);
    guest->state.directory = string_equal(path, SHARED->setup.directory) ? INSIDE_SCRATCH
                             : string_after(path, SHARED->setup.scratch) ? MAYBE_IN_SCRATCH
                                                                         : OUTSIDE_SCRATCH;
}

// Drops each `.` and needless slash. False if the path has `..`, or is too long.
static bool normalise(const char *text, struct scratch_path *path)
{
    size_t length = 0;
    for (const char *end; *text; text = end + (*end == '/')) {
        for (end = text; *end && *end != '/';)
            end++;
        size_t size = (size_t)(end - text);
        bool is_dots = size <= 2 && (size < 1 || text[0] == '.') && (size < 2 || text[1] == '.');
        path->ends_in_slash = *end || is_dots;
        if (is_dots && size < 2)
            continue;
        if (is_dots || length + size + 2 > sizeof path->name)
            return false;
        if (length)
            path->name[length++] = '/';
        memcpy(path->name + length, text, size);
        length += size;
    }
    path->name[length] = '\0';
    return true;
}

void scratch_paths_locate(struct guest *guest, int base, const char *text,
                          struct scratch_path *path)
{
    const struct file *folder = base == AT_FDCWD ? NULL : descriptors_file(guest, (uint64_t)base);
    const char *rest = string_after(text, SHARED->setup.directory);
    path->ends_in_slash = false;
    if (rest && (!*rest || *rest == '/')) {
        path->place = INSIDE_SCRATCH;
        text = rest;
    } else if (*text == '/') {
        bool may_lead_there = string_after(text, SHARED->setup.scratch) ||
                              (string_after(text, "/proc/") && string_contains(text, "/cwd"));
        path->place = may_lead_there ? MAYBE_IN_SCRATCH : OUTSIDE_SCRATCH;
    } else if (base == AT_FDCWD) {
        path->place = guest->state.directory;
    } else {
        path->place = folder && folder->in_scratch ? MAYBE_IN_SCRATCH : OUTSIDE_SCRATCH;
    }
    if (path->place == INSIDE_SCRATCH && !normalise(text, path))
        path->place = MAYBE_IN_SCRATCH;
    path->node = path->place == INSIDE_SCRATCH ? scratch_files_find(guest, path->name) : NULL;
}

// The node for the longest start of the path that has one, or NULL.
static const struct scratch_node *nearest_folder(const struct guest *guest, const char *name,
                                                 const char **rest)
{
    const struct scratch_node *nearest = NULL;
    *rest = name;
    for (const struct scratch_node *node = guest->state.scratch.first; node; node = node->next) {
        const char *after = *node->name ? string_after(name, node->name) : NULL;
        if (after && *after == '/' && after >= *rest) {
            nearest = node;
            *rest = after + 1;
        }
    }
    return nearest;
}

bool scratch_paths_need_disk(const struct guest *guest, const struct scratch_path *path)
{
    const char *rest;
    if (!guest->state.scratch.first || path->place != INSIDE_SCRATCH)
        return guest->state.scratch.first && path->place == MAYBE_IN_SCRATCH;
    return path->node || nearest_folder(guest, path->name, &rest);
}

// For a path with no node. Gives 0 if one can be made there, or why not. `real` says what is on
// disk in the way, if that is why.
static long check_absent(const struct guest *guest, const struct scratch_path *path,
                         struct stat *real)
{
    const char *rest;
    const struct scratch_node *folder = nearest_folder(guest, path->name, &rest);
    bool is_last = rest == string_file_name(rest);
    real->st_mode = 0;
    if (folder)
        return !S_ISDIR(folder->mode) ? -ENOTDIR : is_last ? 0 : -ENOENT;
    char whole[SCRATCH_PATH_BYTES];
    bool is_absent =
        is_last && *rest && sys(lstat, scratch_files_path(whole, rest), real) == -ENOENT;
    return is_absent ? 0 : SYSCALL_NOT_SERVED;
}

// Opening.

static bool has_real_file_open(const struct guest *guest)
{
    const struct descriptors *all = &guest->state.descriptors;
    for (const struct file *file = all->files; file < all->files + all->file_count; file++)
        if (file->kind == FILE_KERNEL && file->in_scratch)
            return true;
    return false;
}

// As for a log or a database that the command line names.
static struct scratch_node *copy_from_disk(struct guest *guest, const struct scratch_path *path,
                                           const struct stat *real)
{
    if (!S_ISREG(real->st_mode) || (real->st_mode & OWNER_MAY_USE) != OWNER_MAY_USE ||
        real->st_size > MAX_SCRATCH_BYTES || has_real_file_open(guest) ||
        SHARED->results.notes.wrote_files)
        return NULL;
    char whole[SCRATCH_PATH_BYTES];
    long fd = sys(open, scratch_files_path(whole, path->name), O_RDONLY | O_CLOEXEC);
    struct scratch_node *node = fd < 0 ? NULL : scratch_files_add(guest, path->name, 0);
    if (node) {
        scratch_files_resize(guest, node, (uint64_t)real->st_size);
        sys(read, fd, node->bytes, node->size);
        node->mode = real->st_mode;
        node->modified = real->st_mtim;
        node->hides_real = true;
    }
    sys(close, fd);
    return node;
}

static long open_absent(struct guest *guest, const struct scratch_path *path, int flags,
                        mode_t mode)
{
    struct stat real;
    struct scratch_node *node = NULL;
    long failure = check_absent(guest, path, &real);
    if (!failure && !(flags & O_CREAT))
        return scratch_paths_need_disk(guest, path) ? -ENOENT : SYSCALL_NOT_SERVED;
    if (!failure)
        node = scratch_files_add(guest, path->name, S_IFREG | (mode & ALLPERMS));
    else if (real.st_mode && !(flags & O_EXCL) && (flags & O_ACCMODE) != O_RDONLY)
        node = copy_from_disk(guest, path, &real);
    if (!node)
        return failure ? failure : SYSCALL_NOT_SERVED;
    if (flags & O_TRUNC)
        node->size = 0;
    return scratch_files_open(guest, node, flags);
}

static long open_file(struct guest *guest, const struct scratch_path *path, int flags, mode_t mode)
{
    struct scratch_node *node = path->node;
    if ((flags & O_TMPFILE) == O_TMPFILE && (flags & O_ACCMODE) &&
        (node ? S_ISDIR(node->mode) : !*path->name)) {
        node = scratch_files_add(guest, "", S_IFREG | (mode & ALLPERMS));
        return node ? scratch_files_open(guest, node, flags & ~O_TMPFILE) : SYSCALL_NOT_SERVED;
    }
    if ((flags & ~PLAIN_OPEN_FLAGS) || path->ends_in_slash)
        return SYSCALL_NOT_SERVED;
    if (!node)
        return flags & (O_ACCMODE | O_CREAT) || scratch_paths_need_disk(guest, path)
                   ? open_absent(guest, path, flags, mode)
                   : SYSCALL_NOT_SERVED;
    if ((flags & O_CREAT) && (flags & O_EXCL))
        return -EEXIST;
    if (S_ISDIR(node->mode))
        return flags & (O_ACCMODE | O_CREAT) ? -EISDIR : SYSCALL_NOT_SERVED;
    // Who may do what, and whose locks conflict, is for the kernel to say.
    if ((node->mode & OWNER_MAY_USE) != OWNER_MAY_USE)
        return SYSCALL_NOT_SERVED;
    if (flags & O_TRUNC)
        scratch_files_resize(guest, node, 0);
    return scratch_files_open(guest, node, flags);
}

// Changing folders.

static long why_absent(const struct guest *guest, const struct scratch_path *path)
{
    struct stat real;
    long failure = check_absent(guest, path, &real);
    return failure ? failure : -ENOENT;
}

static long make_folder(struct guest *guest, const struct scratch_path *path, mode_t mode)
{
    struct stat real;
    long failure = path->node || !*path->name ? -EEXIST : check_absent(guest, path, &real);
    if (failure)
        return failure;
    bool is_plain = (mode & ~guest->state.umask & S_IRWXU) == S_IRWXU;
    return is_plain &&
                   scratch_files_add(guest, path->name, S_IFDIR | (mode & (ACCESSPERMS | S_ISVTX)))
               ? 0
               : SYSCALL_NOT_SERVED;
}

long scratch_paths_make_socket(struct guest *guest, const struct scratch_path *path)
{
    struct stat real;
    if (path->place != INSIDE_SCRATCH || guest->state.scratch.is_on_disk)
        return SYSCALL_NOT_SERVED;
    long failure = path->node ? -EEXIST : check_absent(guest, path, &real);
    return failure                                                        ? failure
           : scratch_files_add(guest, path->name, S_IFSOCK | ACCESSPERMS) ? 0
                                                                          : SYSCALL_NOT_SERVED;
}

static long remove_node(struct guest *guest, const struct scratch_path *path, bool wants_folder)
{
    struct scratch_node *node = path->node;
    if (!node)
        return why_absent(guest, path);
    if (S_ISDIR(node->mode) != wants_folder)
        return wants_folder ? -ENOTDIR : -EISDIR;
    if (node->hides_real)
        return SYSCALL_NOT_SERVED;
    for (const struct scratch_node *other = guest->state.scratch.first; other;
         other = other->next) {
        const char *rest = string_after(other->name, node->name);
        if (rest && *rest == '/')
            return -ENOTEMPTY;
    }
    scratch_files_unlink(guest, node);
    return 0;
}

static long rename_file(struct guest *guest, const struct scratch_path *from,
                        const struct scratch_path *to)
{
    struct stat real;
    if (!from->node)
        return why_absent(guest, from);
    if (to->place != INSIDE_SCRATCH || to->ends_in_slash || S_ISDIR(from->node->mode) ||
        from->node->hides_real)
        return SYSCALL_NOT_SERVED;
    if (to->node == from->node || (to->node && S_ISDIR(to->node->mode)))
        return to->node == from->node ? 0 : -EISDIR;
    long failure = to->node ? 0 : check_absent(guest, to, &real);
    if (failure)
        return failure;
    if (to->node) {
        from->node->hides_real = to->node->hides_real;
        scratch_files_unlink(guest, to->node);
    }
    append_string(from->node->name, to->name);
    return 0;
}

// Gives SYSCALL_NOT_SERVED for a call that does more than look at a node, or set its attributes.
static long inspect(struct guest *guest, long number, const uint64_t *after,
                    struct scratch_node *node)
{
    struct stat status = scratch_files_status(guest, node);
    switch (number) {
    case __NR_stat:
    case __NR_lstat:
    case __NR_newfstatat:
        return copy_out(after[0], &status, sizeof status);
    case __NR_statx:
        return input_statx_like(&status, after[2]);
    case __NR_access:
    case __NR_faccessat:
    case __NR_faccessat2:
        if ((after[0] & X_OK) && !(node->mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
            return -EACCES;
        return (uint32_t)after[0] & ~(node->mode >> 6 & 7) ? SYSCALL_NOT_SERVED : 0;
    case __NR_readlink:
    case __NR_readlinkat:
        return -EINVAL;
    case __NR_utimensat:
        return scratch_files_set_times(guest, node, after[0]);
    case __NR_truncate:
        return (node->mode & (S_IFDIR | S_IWUSR)) == S_IWUSR &&
                       scratch_files_resize(guest, node, after[0])
                   ? 0
                   : SYSCALL_NOT_SERVED;
    case __NR_chown:
    case __NR_lchown:
    case __NR_fchownat: // users are virtual there: see identity.h
        return network_is_emulated() ? 0 : SYSCALL_NOT_SERVED;
    case __NR_chmod:
    case __NR_fchmodat:
        if (S_ISDIR(node->mode) && (after[0] & S_IRWXU) != S_IRWXU)
            return SYSCALL_NOT_SERVED;
        node->mode = (node->mode & S_IFMT) | (after[0] & ALLPERMS);
        return 0;
    default:
        return SYSCALL_NOT_SERVED;
    }
}

long scratch_paths_serve(struct guest *guest, const struct syscall *call, const uint64_t *after,
                         const struct scratch_path *first, const struct scratch_path *second)
{
    if (first->place != INSIDE_SCRATCH || guest->state.scratch.is_on_disk ||
        (first->node && first->ends_in_slash && !S_ISDIR(first->node->mode)))
        return SYSCALL_NOT_SERVED;
    switch (call->number) {
    case __NR_open:
    case __NR_openat:
        return open_file(guest, first, (int)after[0], (mode_t)after[1]);
    case __NR_mkdir:
    case __NR_mkdirat:
        return make_folder(guest, first, (mode_t)after[0]);
    case __NR_unlink:
    case __NR_rmdir:
        return remove_node(guest, first, call->number == __NR_rmdir);
    case __NR_unlinkat:
        return remove_node(guest, first, after[0] & AT_REMOVEDIR);
    case __NR_rename:
    case __NR_renameat:
        return rename_file(guest, first, second);
    case __NR_renameat2:
        return (uint32_t)call->arg[4] ? SYSCALL_NOT_SERVED : rename_file(guest, first, second);
    case __NR_symlink:
        return SYSCALL_NOT_SERVED;
    default:
        if (first->node)
            return inspect(guest, call->number, after, first->node);
        return scratch_paths_need_disk(guest, first) ? why_absent(guest, first)
                                                     : SYSCALL_NOT_SERVED;
    }
}
