#include "runtime/scratch_files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "runtime/emulated.h"
#include "runtime/guest.h"

enum {
    MAX_NODES = 64, // they are searched in a row
    FIRST_INODE = 1 << 30,
    FOLDER_ENTRY_BYTES = 20, // by which tmpfs counts a folder's size
};

// No other process can hold a lock, so each is granted. The kernel is told when it takes over.
struct lock_call {
    struct lock_call *earlier;
    const struct file *file;
    int command; // of fcntl; 0 for flock, with its operation as the type
    struct flock extent;
};

#define FOR_EACH_NODE(name, guest)                                                                 \
    for (struct scratch_node * (name) = (guest)->state.scratch.first; name; (name) = (name)->next)

static struct timespec now(const struct guest *guest)
{
    return timespec_of(SHARED->setup.real_time + clock_now(guest));
}

struct scratch_node *scratch_files_add(struct guest *guest, const char *name, mode_t mode)
{
    struct scratch_files *all = &guest->state.scratch;
    struct scratch_node **end = &all->first;
    for (size_t count = 1; *end; end = &(*end)->next)
        if (++count > MAX_NODES)
            return NULL;
    *end = POOL_NEW(guest, struct scratch_node, .mode = mode & ~guest->state.umask,
                    .number = all->made++, .accessed = now(guest), .modified = now(guest));
    append_string((*end)->name, name);
    return *end;
}

struct scratch_node *scratch_files_find(const struct guest *guest, const char *name)
{
    FOR_EACH_NODE (node, guest)
        if (*name && string_equal(node->name, name))
            return node;
    return NULL;
}

static void delete_if_unused(struct guest *guest, struct scratch_node *node)
{
    if (*node->name || node->descriptions)
        return;
    struct scratch_node **link = &guest->state.scratch.first;
    while (*link != node)
        link = &(*link)->next;
    *link = node->next;
    if (node->bytes)
        pool_give(guest, node->bytes, node->capacity);
    POOL_DELETE(guest, node);
}

void scratch_files_unlink(struct guest *guest, struct scratch_node *node)
{
    *node->name = '\0';
    delete_if_unused(guest, node);
}

static bool reserve(struct guest *guest, struct scratch_node *node, uint64_t size)
{
    if (size <= node->capacity || size > MAX_SCRATCH_BYTES)
        return size <= node->capacity;
    size_t capacity = larger(node->capacity, PAGE_BYTES);
    while (capacity < size)
        capacity *= 4;
    uint8_t *bytes = memcpy(pool_take(guest, capacity), node->bytes, node->size);
    if (node->bytes)
        pool_give(guest, node->bytes, node->capacity);
    node->bytes = bytes;
    node->capacity = capacity;
    return true;
}

bool scratch_files_resize(struct guest *guest, struct scratch_node *node, uint64_t size)
{
    if (!reserve(guest, node, size))
        return false;
    if (size > node->size)
        memset(node->bytes + node->size, 0, size - node->size);
    node->size = size;
    node->modified = now(guest);
    return true;
}

long scratch_files_open(struct guest *guest, struct scratch_node *node, int flags)
{
    node->descriptions++;
    return descriptors_add(guest, (struct file){FILE_SCRATCH, .flags = flags, .object = node});
}

struct stat scratch_files_status(const struct guest *guest, const struct scratch_node *node)
{
    struct stat status = SHARED->setup.input_status;
    status.st_ino = FIRST_INODE + node->number;
    status.st_mode = node->mode;
    status.st_nlink = *node->name != '\0';
    status.st_size = (off_t)node->size;
    status.st_blocks = (blkcnt_t)(page_up(node->size) / 512);
    status.st_atim = node->accessed;
    status.st_mtim = status.st_ctim = node->modified;
    if (!S_ISDIR(node->mode))
        return status;
    status.st_nlink = 2;
    status.st_size = 2 * FOLDER_ENTRY_BYTES;
    FOR_EACH_NODE (other, guest) {
        const char *rest = string_after(other->name, node->name);
        bool is_inside = rest && *rest == '/' && rest + 1 == string_file_name(rest);
        status.st_nlink += is_inside && S_ISDIR(other->mode);
        status.st_size += is_inside ? FOLDER_ENTRY_BYTES : 0;
    }
    return status;
}

long scratch_files_set_times(const struct guest *guest, struct scratch_node *node, uint64_t address)
{
    struct timespec times[2] = {{0, UTIME_NOW}, {0, UTIME_NOW}},
                    *kept[2] = {&node->accessed, &node->modified};
    if (address && copy_in(times, address, sizeof times))
        return -EFAULT;
    for (size_t i = 0; i < COUNT_OF(times); i++)
        if (times[i].tv_nsec != UTIME_NOW && times[i].tv_nsec != UTIME_OMIT &&
            (uint64_t)times[i].tv_nsec >= SECOND)
            return -EINVAL;
    for (size_t i = 0; i < COUNT_OF(times); i++)
        if (times[i].tv_nsec != UTIME_OMIT)
            *kept[i] = times[i].tv_nsec == UTIME_NOW ? now(guest) : times[i];
    return 0;
}

// An open file.

static long read_file(struct thread *thread, struct file *file, struct file_transfer *transfer)
{
    (void)thread;
    const struct scratch_node *node = file->object;
    uint64_t offset =
        smaller((uint64_t)(transfer->offset < 0 ? file->offset : transfer->offset), node->size);
    long moved = buffers_fill(transfer->buffers, 0, node->bytes + offset, node->size - offset);
    if (moved > 0 && transfer->offset < 0)
        file->offset += moved;
    return moved;
}

static long write_file(struct thread *thread, struct file *file, struct file_transfer *transfer)
{
    struct scratch_node *node = file->object;
    uint64_t offset = (uint64_t)(transfer->offset < 0 ? file->offset : transfer->offset);
    offset = file->flags & O_APPEND ? node->size : offset;
    long size = buffers_size(transfer->buffers);
    if (size <= 0)
        return size;
    if (!reserve(thread->guest, node, offset + (uint64_t)size))
        return SYSCALL_NOT_SERVED;
    long moved = buffers_drain(transfer->buffers, node->bytes + offset, (size_t)size);
    if (moved < 0)
        return moved;
    scratch_files_resize(thread->guest, node, larger(offset, node->size));
    node->size = larger(node->size, offset + (uint64_t)moved);
    if (transfer->offset < 0)
        file->offset = (int64_t)offset + moved;
    return moved;
}

// Locks of two descriptions could conflict.
static long take_lock(struct guest *guest, const struct file *file, int command,
                      struct flock extent)
{
    struct scratch_node *node = file->object;
    if (node->descriptions > 1 && command != F_SETLK)
        return SYSCALL_NOT_SERVED;
    node->locks = POOL_NEW(guest, struct lock_call, node->locks, file, command, extent);
    return 0;
}

static long control(struct guest *guest, struct file *file, const struct syscall *call)
{
    int command = (int)call->arg[1], access = file->flags & O_ACCMODE;
    struct flock extent;
    if (command == F_SETFL && !((int)call->arg[2] & (O_ASYNC | O_DIRECT))) {
        file->flags ^= (file->flags ^ (int)call->arg[2]) & (O_APPEND | O_NONBLOCK);
        return 0;
    }
    bool asks = command == F_GETLK && ((struct scratch_node *)file->object)->descriptions == 1;
    if ((!asks && command != F_SETLK && command != F_SETLKW) ||
        copy_in(&extent, call->arg[2], sizeof extent) || extent.l_whence != SEEK_SET ||
        extent.l_start < 0 || extent.l_len < 0 || (uint16_t)extent.l_type > F_UNLCK)
        return SYSCALL_NOT_SERVED;
    if (asks)
        return copy_out(call->arg[2], &(short){F_UNLCK}, sizeof extent.l_type);
    if (extent.l_type != F_UNLCK && access == (extent.l_type == F_RDLCK ? O_WRONLY : O_RDONLY))
        return -EBADF;
    return take_lock(guest, file, F_SETLK, extent);
}

static bool keeps_owner(const struct syscall *call)
{
    const struct stat *own = &SHARED->setup.input_status;
    return ((int)call->arg[1] == -1 || (uid_t)call->arg[1] == own->st_uid) &&
           ((int)call->arg[2] == -1 || (gid_t)call->arg[2] == own->st_gid);
}

static long serve(struct thread *thread, struct file *file, struct syscall *call)
{
    struct guest *guest = thread->guest;
    struct scratch_node *node = file->object;
    switch (call->number) {
    case __NR_lseek:
        return (uint32_t)call->arg[2] > SEEK_END ? SYSCALL_NOT_SERVED
                                                 : descriptors_seek(file, node->size, call);
    case __NR_fstat: {
        struct stat status = scratch_files_status(guest, node);
        return copy_out(call->arg[1], &status, sizeof status);
    }
    case __NR_ftruncate:
        if ((file->flags & O_ACCMODE) == O_RDONLY || (int64_t)call->arg[1] < 0)
            return -EINVAL;
        return scratch_files_resize(guest, node, call->arg[1]) ? 0 : SYSCALL_NOT_SERVED;
    case __NR_fchmod:
        node->mode = S_IFREG | (call->arg[1] & ALLPERMS);
        return 0;
    case __NR_fchown:
        return keeps_owner(call) || network_is_emulated() ? 0 : SYSCALL_NOT_SERVED;
    case __NR_fcntl:
        return control(guest, file, call);
    case __NR_flock:
        return take_lock(guest, file, 0, (struct flock){.l_type = (short)call->arg[1]});
    case __NR_fsync:
    case __NR_fdatasync:
    case __NR_fadvise64:
        return 0;
    default:
        return SYSCALL_NOT_SERVED;
    }
}

// Closing drops the description's own locks, and all of the process's record locks.
static void close_file(struct guest *guest, struct file *file)
{
    struct scratch_node *node = file->object;
    for (struct lock_call **link = &node->locks, *lock; (lock = *link);) {
        bool goes = lock->command || lock->file == file;
        link = goes ? link : &lock->earlier;
        if (goes) {
            *link = lock->earlier;
            POOL_DELETE(guest, lock);
        }
    }
    node->descriptions--;
    delete_if_unused(guest, node);
}

// On the way to the disk, a node's `number` is a descriptor for it.

static long make_real(struct guest *guest, struct file *file)
{
    (void)guest;
    char link[DESCRIPTOR_LINK_BYTES];
    descriptors_link(link, (int)((struct scratch_node *)file->object)->number);
    long fd = sys(open, link, file->flags & O_ACCMODE);
    sys(lseek, fd, file->offset, SEEK_SET);
    return fd;
}

const struct file_type scratch_file_type = {
    S_IFREG, read_file, write_file, serve, .close = close_file, .make_real = make_real,
};

char *scratch_files_path(char path[SCRATCH_PATH_BYTES], const char *name)
{
    append_string(append_string(append_string(path, SHARED->setup.directory), "/"), name);
    return path;
}

static void replay_locks(struct guest *guest, struct lock_call *latest)
{
    struct lock_call *first = NULL;
    for (struct lock_call *lock = latest, *earlier; lock; first = lock, lock = earlier) {
        earlier = lock->earlier;
        lock->earlier = first;
    }
    for (const struct lock_call *lock = first; lock; lock = lock->earlier) {
        guest->state.descriptors.has_record_locks = true;
        if (lock->command)
            sys(fcntl, lock->file->fd, lock->command, &lock->extent);
        else
            sys(flock, lock->file->fd, lock->extent.l_type);
    }
}

static void write_out(struct guest *guest, struct scratch_node *node, const char *path)
{
    long fd = sys(open, path, O_RDWR | (*node->name ? O_CREAT | O_TRUNC : O_TMPFILE), 0);
    sys(fchmod, fd, S_IRUSR | S_IWUSR);
    sys(write, fd, node->bytes, node->size);
    node->number = (uint32_t)fd;
    FOR_EACH_FILE (file, &guest->state.descriptors)
        if (file->kind == FILE_SCRATCH && file->object == node)
            emulated_make_real(guest, file);
    sys(fchmod, fd, node->mode & ALLPERMS);
    sys(utimensat, fd, NULL, &node->accessed, 0);
    sys(close, fd);
    replay_locks(guest, node->locks);
}

void scratch_files_put_on_disk(struct guest *guest)
{
    struct scratch_files *all = &guest->state.scratch;
    char path[SCRATCH_PATH_BYTES];
    SHARED->results.notes.wrote_files |= all->first != NULL;
    FOR_EACH_NODE (node, guest) {
        scratch_files_path(path, node->name);
        if (S_ISDIR(node->mode) && sys(mkdir, path, 0) == 0)
            sys(chmod, path, node->mode & ALLPERMS);
    }
    FOR_EACH_NODE (node, guest) {
        scratch_files_path(path, node->name);
        if (S_ISREG(node->mode))
            write_out(guest, node, path);
    }
    *all = (struct scratch_files){.is_on_disk = true};
}
