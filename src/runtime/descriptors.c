#include "runtime/descriptors.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <unistd.h>

#include "runtime/emulated.h"
#include "runtime/epoll.h"
#include "runtime/exec.h"
#include "runtime/fuzzer.h"
#include "runtime/guest.h"
#include "runtime/release.h"
#include "runtime/syscalls.h"
#include "runtime/worker.h"

enum {
    // The kernel's descriptors all lie below this: the files', the standard three and our own.
    KERNEL_FD_LIMIT = MAX_FILES + 8,
};

char *descriptors_link(char link[DESCRIPTOR_LINK_BYTES], long fd)
{
    append_number(append_string(link, "/proc/thread-self/fd/"), (uint64_t)fd);
    return link;
}

bool descriptors_path(long fd, char path[PATH_BYTES])
{
    char link[DESCRIPTOR_LINK_BYTES];
    long length = sys(readlink, descriptors_link(link, fd), path, PATH_BYTES - 1);
    path[length < 0 ? 0 : length] = '\0';
    return length > 0;
}

void descriptors_open(struct guest *guest)
{
    const struct setup *setup = &SHARED->setup;
    const struct file sink = {FILE_SINK, .flags = O_RDWR};
    guest->state.descriptors.null_fd =
        (int)must(sys(open, "/dev/null", O_RDWR | O_CLOEXEC), "open /dev/null");
    descriptors_add(guest, setup->input_route == INPUT_ON_STDIN ? (struct file){.kind = FILE_INPUT}
                                                                : sink);
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        const struct file shown = {FILE_KERNEL, .fd = fd, .offset = -1};
        descriptors_add(guest, setup->show_output ? shown : sink);
    }
}

bool descriptors_as_at_start(struct guest *guest)
{
    const struct descriptors *all = &guest->state.descriptors;
    for (uint32_t fd = 0; fd < MAX_DESCRIPTORS; fd++) {
        struct descriptor now = all->table[fd];
        bool kept = now.file && !now.close_on_exec;
        if (fd <= STDERR_FILENO ? !kept || now.file != fd + 1 || all->replaced_standard : kept)
            return false;
    }
    for (const struct file *file = all->files; file < all->files + all->file_count; file++)
        if (file->kind == FILE_KERNEL && file->fd > STDERR_FILENO)
            sys(fcntl, file->fd, F_SETFD, FD_CLOEXEC);
    return true;
}

struct file *descriptors_file(struct guest *guest, uint64_t fd)
{
    struct descriptors *all = &guest->state.descriptors;
    uint32_t number = (uint32_t)fd; // the kernel ignores the upper half
    if (all->released || number >= MAX_DESCRIPTORS || !all->table[number].file)
        return NULL;
    return &all->files[all->table[number].file - 1];
}

bool descriptors_is_input(struct guest *guest, uint64_t fd)
{
    const struct file *file = descriptors_file(guest, fd);
    return file && file->kind == FILE_INPUT;
}

int descriptors_number(const struct descriptors *all, const struct file *file)
{
    int fd = 0;
    while (all->table[fd].file != file - all->files + 1)
        fd++;
    return fd;
}

// The files in memory are missing from a real folder.
static bool needs_scratch_files(const struct guest *guest, const struct file *file)
{
    return file->kind == FILE_SCRATCH ||
           (file->in_scratch && (file->flags & O_DIRECTORY) && guest->state.scratch.first);
}

bool descriptors_need_snapshot(struct guest *guest, uint64_t fd)
{
    const struct file *file = descriptors_file(guest, fd);
    return file &&
           (file->kind == FILE_INPUT || is_emulated(file) || needs_scratch_files(guest, file));
}

int descriptors_for_kernel(struct guest *guest, uint64_t fd)
{
    if (kernel_has_taken_over(guest) || (int)fd < 0)
        return (int)fd;
    struct file *file = descriptors_file(guest, fd);
    if (!file)
        return -1;
    if (file->kind == FILE_SINK)
        return guest->state.descriptors.null_fd;
    if (file->kind == FILE_INPUT) {
        SHARED->results.notes.read_input = true;
        descriptors_put_input_on_disk(guest);
    }
    if (needs_scratch_files(guest, file))
        scratch_files_put_on_disk(guest);
    if (is_emulated(file)) {
        release_to_kernel(guest);
        return (int)fd;
    }
    file->used = true;
    return file->fd;
}

int descriptors_last_opened(struct guest *guest)
{
    const struct descriptors *all = &guest->state.descriptors;
    if (all->released)
        return all->last_opened;
    const struct file *file = descriptors_file(guest, (uint64_t)all->last_opened);
    return file && file->kind == FILE_KERNEL ? file->fd : -1;
}

static uint32_t first_free_descriptor(const struct descriptors *all, uint32_t from)
{
    while (from < MAX_DESCRIPTORS && all->table[from].file)
        from++;
    return from;
}

static uint8_t first_free_file(const struct descriptors *all)
{
    uint8_t index = 0;
    while (index < all->file_count && all->files[index].kind != FILE_UNUSED)
        index++;
    return index;
}

bool descriptors_have_room(const struct guest *guest, uint32_t count)
{
    const struct descriptors *all = &guest->state.descriptors;
    uint32_t files = MAX_FILES - all->file_count, end = 0;
    for (uint8_t index = 0; index < all->file_count; index++)
        files += all->files[index].kind == FILE_UNUSED;
    for (uint32_t i = 0; i < count; i++)
        end = first_free_descriptor(all, end) + 1;
    return files >= count && end <= MAX_DESCRIPTORS;
}

long descriptors_add(struct guest *guest, struct file file)
{
    struct descriptors *all = &guest->state.descriptors;
    uint32_t fd = first_free_descriptor(all, 0);
    uint8_t index = first_free_file(all);
    if (index == all->file_count)
        all->file_count++;
    file.references = 1;
    all->files[index] = file;
    all->table[fd] = (struct descriptor){index + 1, file.flags & O_CLOEXEC};
    return all->last_opened = (int)fd;
}

long descriptors_add_quiet(struct guest *guest, const struct syscall *call, int flags)
{
    long fd = forward(call);
    return fd < 0
               ? fd
               : descriptors_add(guest, (struct file){FILE_KERNEL, .is_quiet = true, .fd = (int)fd,
                                                      .flags = flags, .offset = -1});
}

void descriptors_put_input_on_disk(struct guest *guest)
{
    struct descriptors *all = &guest->state.descriptors;
    if (all->input_on_disk)
        return;
    all->input_on_disk = true;
    fuzzer_ask((struct question){.kind = CALL_WRITE_INPUT});

    FOR_EACH_FILE (file, all) {
        if (file->kind != FILE_INPUT || !file->references)
            continue;
        long fd = must(sys(open, SHARED->setup.input_path, file->flags), "open the input");
        sys(lseek, fd, file->offset, SEEK_SET);
        *file = (struct file){FILE_KERNEL, file->references, .fd = (int)fd};
    }
}

// Gives a new description of the same file, with the same flags.
static long reopen(int fd)
{
    char link[DESCRIPTOR_LINK_BYTES];
    return sys(open, descriptors_link(link, fd),
               (sys(fcntl, fd, F_GETFL) & ~O_NOFOLLOW) | O_CLOEXEC);
}

static void stop_sharing(struct file *file)
{
    long fd = -1;
    if (file->kind == FILE_SINK)
        fd = sys(open, "/dev/null", file->flags & (O_ACCMODE | O_APPEND | O_NONBLOCK));
    if (file->kind == FILE_KERNEL && file->reopens && (fd = reopen(file->fd)) >= 0) {
        sys(lseek, fd, sys(lseek, file->fd, 0, SEEK_CUR), SEEK_SET);
        sys(close, file->fd);
    }
    if (fd >= 0)
        *file = (struct file){FILE_KERNEL, file->references, .fd = (int)fd};
}

// Moving a descriptor closes it, which drops the process's record locks on its file.
static void note_record_locks(struct guest *guest, struct locks *locks)
{
    for (int fd = 0; guest->state.descriptors.has_record_locks && fd < MAX_DESCRIPTORS; fd++) {
        const struct file *file = descriptors_file(guest, (uint64_t)fd);
        if (file && file->kind == FILE_KERNEL && !file->inherited)
            locks_note(locks, file->fd, fd);
    }
}

// The kernel's numbers and the guest's overlap, so each goes by way of a higher one.
static void renumber(struct guest *guest)
{
    const struct descriptors *all = &guest->state.descriptors;
    for (uint64_t fd = 0; fd < MAX_DESCRIPTORS; fd++)
        if (all->table[fd].file)
            must(sys(dup2, descriptors_for_kernel(guest, fd), MAX_DESCRIPTORS + fd),
                 "move a descriptor");
    if (sys(close_range, 0, KERNEL_FD_LIMIT - 1) < 0)
        for (int fd = 0; fd < KERNEL_FD_LIMIT; fd++)
            sys(close, fd);
    for (int fd = 0; fd < MAX_DESCRIPTORS; fd++) {
        if (!all->table[fd].file)
            continue;
        sys(dup3, MAX_DESCRIPTORS + fd, fd, all->table[fd].close_on_exec ? O_CLOEXEC : 0);
        sys(close, MAX_DESCRIPTORS + fd);
    }
}

void descriptors_release(struct guest *guest)
{
    struct descriptors *all = &guest->state.descriptors;
    const struct epoll_set *epoll_sets[MAX_FILES] = {0};
    descriptors_put_input_on_disk(guest);
    scratch_files_put_on_disk(guest);
    if (guest->state.session.file)
        emulated_make_real(guest, guest->state.session.file);
    FOR_EACH_FILE (file, all) {
        epoll_sets[file - all->files] = file->kind == FILE_EPOLL ? file->object : NULL;
        if (is_emulated(file))
            emulated_make_real(guest, file);
    }
    // From here on we cannot tell.
    SHARED->results.notes.wrote_files = true;

    struct locks locks = {0};
    note_record_locks(guest, &locks);
    FOR_EACH_FILE (file, all)
        if (file->references)
            stop_sharing(file);
    renumber(guest);
    locks_take(&locks);
    FOR_EACH_FILE (file, all)
        if (epoll_sets[file - all->files])
            epoll_release(guest, epoll_sets[file - all->files], descriptors_number(all, file));
    all->released = true;
}

long descriptors_seek(struct file *file, uint64_t size, const struct syscall *call)
{
    const int64_t origins[] = {
        [SEEK_SET] = 0, [SEEK_CUR] = file->offset, [SEEK_END] = (int64_t)size};
    int64_t offset;
    if (__builtin_add_overflow(origins[(uint32_t)call->arg[2]], (int64_t)call->arg[1], &offset) ||
        offset < 0)
        return -EINVAL;
    return file->offset = offset;
}

static long drop(struct guest *guest, uint64_t fd)
{
    struct file *file = descriptors_file(guest, fd);
    if (!file)
        return -EBADF;
    guest->state.descriptors.table[(uint32_t)fd].file = 0;
    if (--file->references || file->inherited)
        return 0;
    guest->state.descriptors.replaced_standard |=
        file <= &guest->state.descriptors.files[STDERR_FILENO];
    bool real = file->kind == FILE_KERNEL;
    if (is_emulated(file) || file->is_quiet)
        epoll_forget(guest, file);
    if (is_emulated(file) && emulated_type(file)->close)
        emulated_type(file)->close(guest, file);
    file->kind = FILE_UNUSED;
    return real ? sys(close, file->fd) : 0;
}

long descriptors_close(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    if (!kernel_has_taken_over(guest))
        return drop(guest, call->arg[0]);
    return (int)call->arg[0] == KEPT_SHARED_FD ? -EBADF : forward(call);
}

long descriptors_close_range(struct thread *thread, struct syscall *call)
{
    uint32_t first = (uint32_t)call->arg[0], last = (uint32_t)call->arg[1];
    if (!kernel_has_taken_over(thread->guest) && first <= last && !call->arg[2]) {
        for (uint32_t fd = first; fd <= last && fd < MAX_DESCRIPTORS; fd++)
            drop(thread->guest, fd);
        return 0;
    }
    if (!thread->guest->running || first > KEPT_SHARED_FD || last < KEPT_SHARED_FD)
        return syscalls_forward_unknown(thread, call);
    release_to_kernel(thread->guest);
    if (first < KEPT_SHARED_FD)
        sys(close_range, first, KEPT_SHARED_FD - 1, call->arg[2]);
    return last > KEPT_SHARED_FD ? sys(close_range, KEPT_SHARED_FD + 1, last, call->arg[2]) : 0;
}

static long duplicate(struct thread *thread, struct syscall *call, uint32_t to, bool close_on_exec)
{
    struct descriptors *all = &thread->guest->state.descriptors;
    if (to >= MAX_DESCRIPTORS)
        return syscalls_forward_unknown(thread, call);
    descriptors_file(thread->guest, call->arg[0])->references++;
    drop(thread->guest, to);
    all->table[to] = (struct descriptor){all->table[(uint32_t)call->arg[0]].file, close_on_exec};
    return to;
}

long descriptors_dup(struct thread *thread, struct syscall *call)
{
    struct descriptors *all = &thread->guest->state.descriptors;
    if (!descriptors_file(thread->guest, call->arg[0]))
        return descriptors_forward(thread, call);
    if (call->number == __NR_dup)
        return duplicate(thread, call, first_free_descriptor(all, 0), false);

    bool strict = call->number == __NR_dup3;
    uint32_t to = (uint32_t)call->arg[1], flags = strict ? (uint32_t)call->arg[2] : 0;
    if (flags & ~(uint32_t)O_CLOEXEC)
        return -EINVAL;
    if (to == (uint32_t)call->arg[0])
        return strict ? -EINVAL : (long)to;
    return duplicate(thread, call, to, flags);
}

long descriptors_fcntl(struct thread *thread, struct syscall *call)
{
    struct descriptors *all = &thread->guest->state.descriptors;
    struct file *file = descriptors_file(thread->guest, call->arg[0]);
    if (!file)
        return descriptors_forward(thread, call);
    int changed_flags = ((int)call->arg[2] ^ file->flags) & (O_APPEND | O_ASYNC | O_DIRECT);
    if ((int)call->arg[1] == F_SETFL && file->kind != FILE_KERNEL && !changed_flags) {
        file->flags = (file->flags & ~O_NONBLOCK) | ((int)call->arg[2] & O_NONBLOCK);
        return 0;
    }

    struct descriptor *descriptor = &all->table[(uint32_t)call->arg[0]];
    switch ((int)call->arg[1]) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC:
        return duplicate(thread, call, first_free_descriptor(all, (uint32_t)call->arg[2]),
                         (int)call->arg[1] == F_DUPFD_CLOEXEC);
    case F_GETFD:
        return descriptor->close_on_exec;
    case F_SETFD:
        descriptor->close_on_exec = call->arg[2] & FD_CLOEXEC;
        return 0;
    case F_GETFL:
        if (file->kind == FILE_KERNEL)
            return descriptors_forward(thread, call);
        return (file->flags & (O_ACCMODE | O_APPEND | O_NONBLOCK | O_NOFOLLOW)) |
               (file->kind > FILE_SCRATCH ? 0 : KERNEL_O_LARGEFILE);
    default:
        if (is_emulated(file))
            return descriptors_forward(thread, call);
        all->has_record_locks |= (int)call->arg[1] == F_SETLK || (int)call->arg[1] == F_SETLKW;
        // Locks and flags die with a file that this run opened.
        if ((thread->guest->running || file->is_quiet) && !file->inherited &&
            file->kind != FILE_SINK)
            return descriptors_forward(thread, call);
        return syscalls_forward_unknown(thread, call);
    }
}

// As for fcntl. But a wait in the kernel would stop the thread that is to end it.
long descriptors_flock(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    const struct file *file = descriptors_file(guest, call->arg[0]);
    bool may_stop_others =
        !(call->arg[1] & (LOCK_NB | LOCK_UN)) && guest->state.scheduler.first->next;
    bool dies_with_run = guest->running && file && file->kind == FILE_KERNEL && !file->inherited;
    return is_emulated(file) || (dies_with_run && !may_stop_others)
               ? descriptors_forward(thread, call)
               : syscalls_forward_unknown(thread, call);
}

long descriptors_forward(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    struct file *file = descriptors_file(guest, call->arg[0]);
    if (is_emulated(file))
        return emulated_serve(thread, file, call);
    if (!guest->running && descriptors_need_snapshot(guest, call->arg[0]))
        return worker_start(thread);
    call->arg[0] = (uint64_t)descriptors_for_kernel(guest, call->arg[0]);
    return forward(call);
}

// Opening a device or a pipe anew would not give the same one.
static bool can_reopen(const struct file *file)
{
    struct stat status = {0};
    sys(fstat, file->fd, &status);
    if (file->offset < 0 || !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode) || file->random))
        return false;
    long fd = reopen(file->fd);
    sys(close, fd);
    return fd >= 0;
}

void descriptors_save(struct guest *guest)
{
    struct descriptors *all = &guest->state.descriptors;
    FOR_EACH_FILE (file, all) {
        file->inherited = file->kind != FILE_UNUSED && !is_emulated(file);
        file->used = false;
        if (file->kind != FILE_KERNEL)
            continue;
        // The user's stdout and stderr are never rewound.
        if (file->offset >= 0)
            file->offset = sys(lseek, file->fd, 0, SEEK_CUR);
        file->reopens = can_reopen(file);
        if (!file->reopens)
            inherited_add_file(&guest->snapshot.inherited, file->fd);
    }
}

static void drain(int fd)
{
    char bytes[PATH_BYTES];
    while (sys(poll, (&(struct pollfd){fd, POLLIN, 0}), 1, 0) > 0 &&
           sys(read, fd, bytes, sizeof bytes) > 0) {
    }
}

void descriptors_restore(struct guest *guest, bool all)
{
    const struct descriptors *now = &guest->state.descriptors;
    for (const struct file *file = now->files; file < now->files + now->file_count; file++) {
        if (file->kind != FILE_KERNEL)
            continue;
        if (!file->inherited)
            sys(close, file->fd);
        else if ((file->used || all) && file->is_quiet)
            drain(file->fd);
        else if ((file->used || all) && file->offset >= 0)
            sys(lseek, file->fd, file->offset, SEEK_SET);
    }
}
