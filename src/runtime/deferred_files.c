#include "runtime/deferred_files.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <linux/un.h>

#include "runtime/fuzzer.h"
#include "runtime/guest.h"
#include "runtime/syscalls.h"

long deferred_files_pipe(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    struct descriptors *all = &guest->state.descriptors;
    int flags = call->number == __NR_pipe2 ? (int)call->arg[1] : 0, ends[2] = {0};
    if (all->released || (flags & ~(O_CLOEXEC | O_NONBLOCK)) || !descriptors_have_room(guest, 2) ||
        copy_out(call->arg[0], ends, sizeof ends))
        return syscalls_forward_unknown(thread, call);

    struct file end = {FILE_PIPE, .fd = -1, .offset = ++all->pipe_count};
    end.flags = flags | O_RDONLY;
    ends[0] = (int)descriptors_add(guest, end);
    end.flags = flags | O_WRONLY;
    ends[1] = (int)descriptors_add(guest, end);
    return copy_out(call->arg[0], ends, sizeof ends);
}

long deferred_files_socket(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    bool as_for_nscd = (int)call->arg[0] == AF_UNIX && (int)call->arg[2] == 0 &&
                       (int)call->arg[1] == (SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (!as_for_nscd || guest->state.descriptors.released || !descriptors_have_room(guest, 1))
        return syscalls_forward_unknown(thread, call);
    return descriptors_add(
        guest, (struct file){FILE_SOCKET, .fd = -1, .flags = O_RDWR | O_CLOEXEC | O_NONBLOCK});
}

// nscd is never there, so glibc looks users and groups up by itself.
long deferred_files_connect(struct thread *thread, struct syscall *call)
{
    const struct file *file = descriptors_file(thread->guest, call->arg[0]);
    struct sockaddr_un address = {0};
    if (file && file->kind == FILE_SOCKET &&
        !copy_in(&address, call->arg[1], smaller(call->arg[2], sizeof address - 1)) &&
        address.sun_family == AF_UNIX && string_equal(address.sun_path, "/var/run/nscd/socket"))
        return -ENOENT;
    return syscalls_forward_unknown(thread, call);
}

static void become(struct file *file, long fd)
{
    sys(fcntl, fd, F_SETFL, file->flags & O_NONBLOCK);
    *file = (struct file){FILE_KERNEL, file->references, .fd = (int)fd};
}

static void make_pipe(struct descriptors *all, int64_t number)
{
    int ends[2] = {-1, -1};
    bool held[2] = {false, false};
    must(sys(pipe2, ends, 0), "make a pipe");
    for (struct file *file = all->files; file < all->files + all->file_count; file++) {
        if (file->kind != FILE_PIPE || file->offset != number || !file->references)
            continue;
        bool writes = file->flags & O_WRONLY;
        held[writes] = true;
        become(file, ends[writes]);
    }
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        if (!held[i])
            sys(close, ends[i]);
}

void deferred_files_create(struct descriptors *all)
{
    for (struct file *file = all->files; file < all->files + all->file_count; file++) {
        if (file->references && file->kind == FILE_PIPE)
            make_pipe(all, file->offset);
        if (file->references && file->kind == FILE_SOCKET) {
            // If the sandbox refuses, every use of the socket fails instead.
            long fd = sys(socket, AF_UNIX, SOCK_STREAM, 0);
            become(file, fd < 0 ? all->null_fd : fd);
        }
    }
}
