#include "runtime/inherited.h"

#include <dirent.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "runtime/guest.h"
#include "runtime/maps.h"

enum {
    // Copying more of one mapping would cost several times the fork.
    MAX_SHARED_BYTES = 16 << 20,
};

void inherited_add_file(struct inherited *inherited, int fd)
{
    long flags = sys(fcntl, fd, F_GETFL);
    if (flags < 0 || (flags & O_PATH) ||
        inherited->description_count == COUNT_OF(inherited->descriptions))
        return;
    bool is_users = SHARED->setup.show_output && (fd == STDOUT_FILENO || fd == STDERR_FILENO);
    struct description *saved = &inherited->descriptions[inherited->description_count++];
    *saved = (struct description){fd, (int)flags, (int)sys(fcntl, fd, F_GETSIG),
                                  .offset = is_users ? -1 : sys(lseek, fd, 0, SEEK_CUR),
                                  .is_users = is_users};
    sys(fcntl, fd, F_GETOWN_EX, &saved->owner);
    if (!is_users)
        locks_note(&inherited->locks, fd, fd);
}

static void add_open_files(struct inherited *inherited)
{
    _Alignas(struct dirent64) char entries[2048] = "";
    long list = sys(open, "/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (long size; (size = sys(getdents64, list, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            const char *name = entry->d_name;
            int fd = (int)parse_number(&name, 10);
            if (!*name && fd != list)
                inherited_add_file(inherited, fd);
            at += entry->d_reclen;
        }
    }
    sys(close, list);
}

static void add_memory(struct inherited *inherited, struct range range)
{
    uint64_t size = range.end - range.start;
    if (size > MAX_SHARED_BYTES || inherited->memory_count == COUNT_OF(inherited->memories))
        return;
    long copy = sys(mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (copy < 0)
        return;
    // Unlike a load, this survives a mapping that is longer than its file.
    struct iovec to = {(void *)copy, size}, from = {(void *)range.start, size};
    long copied = sys(process_vm_readv, sys(getpid), &to, 1, &from, 1, 0);
    sys(madvise, copy, size, MADV_DONTFORK);
    if (copied > 0)
        inherited->memories[inherited->memory_count++] =
            (struct shared_memory){{range.start, range.start + (uint64_t)copied}, (void *)copy};
}

// A file that has a name may be another program's too, and is left alone.
static void add_shared_memory(struct inherited *inherited)
{
    struct maps maps;
    maps_open(&maps);
    for (struct mapping mapping; maps_next(&maps, &mapping);)
        if (mapping.shared && mapping.nameless && (mapping.protection & PROT_WRITE) &&
            !ranges_overlap(mapping.range, RUNTIME_WINDOW))
            add_memory(inherited, mapping.range);
    maps_close(&maps);
}

void inherited_add_everything(struct inherited *inherited)
{
    add_open_files(inherited);
    add_shared_memory(inherited);
    // From here on they are each worker's.
    const struct locks *locks = &inherited->locks;
    for (const struct held_lock *lock = locks->held; lock < locks->held + locks->count; lock++) {
        sys(fcntl, lock->fd, F_SETLK, &(struct flock){.l_type = F_UNLCK});
        locks_drop(lock->fd);
    }
}

static void restore_description(const struct description *saved)
{
    if (!saved->is_users)
        locks_drop(saved->fd);
    sys(fcntl, saved->fd, F_SETFL, saved->flags);
    sys(fcntl, saved->fd, F_SETSIG, saved->signal);
    if (saved->offset >= 0)
        sys(lseek, saved->fd, saved->offset, SEEK_SET);
    // Setting an owner is slow: the sandbox has it approved by another process.
    struct f_owner_ex owner = saved->owner;
    sys(fcntl, saved->fd, F_GETOWN_EX, &owner);
    if (owner.pid != saved->owner.pid)
        sys(fcntl, saved->fd, F_SETOWN_EX, &saved->owner);
}

void inherited_restore(const struct inherited *inherited)
{
    for (size_t i = 0; i < inherited->description_count; i++)
        restore_description(&inherited->descriptions[i]);
    for (size_t i = 0; i < inherited->memory_count; i++) {
        struct shared_memory memory = inherited->memories[i];
        memcpy((void *)memory.range.start, memory.contents, memory.range.end - memory.range.start);
    }
}
