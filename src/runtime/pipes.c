#include "runtime/pipes.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/limits.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "runtime/daemon.h"
#include "runtime/guest.h"
#include "runtime/syscalls.h"

enum {
    PIPE_BYTES = 64 << 10,
    SOCKET_BYTES = 208 << 10,
    MAX_PIPE_BYTES = 1 << 20, // that the kernel gives to anyone
};

void pipes_make_pair(struct guest *guest, int socket_type, int flags, int fds[2])
{
    struct pipe_end *ends[2];
    for (int i = 0; i < 2; i++) {
        ends[i] = POOL_NEW(guest, struct pipe_end, .socket_type = socket_type,
                           .capacity = socket_type ? SOCKET_BYTES : PIPE_BYTES, .kernel_fd = -1);
        int mode = socket_type ? O_RDWR : i ? O_WRONLY : O_RDONLY;
        fds[i] =
            (int)descriptors_add(guest, (struct file){socket_type ? FILE_SOCKET : FILE_PIPE,
                                                      .flags = flags | mode, .object = ends[i]});
        ends[i]->file = descriptors_file(guest, (uint64_t)fds[i]);
    }
    ends[0]->peer = ends[1];
    ends[1]->peer = ends[0];
}

long pipes_create(struct thread *thread, struct syscall *call)
{
    int flags = call->number == __NR_pipe2 ? (int)call->arg[1] : 0, fds[2] = {0};
    if ((flags & ~(O_CLOEXEC | O_NONBLOCK)) || !emulated_have_room(thread->guest, 2))
        return syscalls_forward_unknown(thread, call);
    if (copy_out(call->arg[0], fds, sizeof fds))
        return -EFAULT;
    pipes_make_pair(thread->guest, 0, flags, fds);
    return copy_out(call->arg[0], fds, sizeof fds);
}

static bool keeps_boundaries(const struct pipe_end *end)
{
    return end->socket_type == SOCK_DGRAM || end->socket_type == SOCK_SEQPACKET;
}

bool pipes_is_at_end(const struct pipe_end *end)
{
    return end->has_stopped_reading ||
           (end->socket_type != SOCK_DGRAM && (!end->peer || end->peer->has_stopped_writing));
}

bool pipes_has_room(const struct pipe_end *end)
{
    return !end->peer || end->peer->unread + PIPE_BUF <= end->peer->capacity;
}

// Reading.

static void drop_message(struct guest *guest, struct pipe_end *end)
{
    struct message *message = end->first;
    end->first = message->next;
    end->unread -= message->size - message->taken;
    pool_give(guest, message, sizeof *message + message->size);
}

static long read_message(struct guest *guest, struct pipe_end *end, struct file_transfer *transfer)
{
    uint32_t size = end->first->size;
    long moved = buffers_fill(transfer->buffers, 0, end->first->bytes, size);
    transfer->was_cut = moved < size;
    if (!(transfer->flags & MSG_PEEK))
        drop_message(guest, end);
    return moved >= 0 && (transfer->flags & MSG_TRUNC) ? size : moved;
}

static long read_stream(struct guest *guest, struct pipe_end *end,
                        const struct file_transfer *transfer)
{
    size_t total = 0;
    for (struct message *message = end->first, *next; message; message = next) {
        uint32_t left = message->size - message->taken;
        long moved = buffers_fill(transfer->buffers, total, message->bytes + message->taken, left);
        if (moved < 0)
            return total ? (long)total : moved;
        total += (size_t)moved;
        next = moved == left ? message->next : NULL;
        if (transfer->flags & MSG_PEEK)
            continue;
        message->taken += (uint32_t)moved;
        end->unread -= (size_t)moved;
        if (moved == left)
            drop_message(guest, end);
    }
    return (long)total;
}

long pipes_read(struct thread *thread, struct file *file, struct file_transfer *transfer)
{
    struct pipe_end *end = file->object;
    long size = buffers_size(transfer->buffers);
    if (size < 0 || (!size && !keeps_boundaries(end)))
        return size;
    bool lacks_some = (transfer->flags & MSG_WAITALL) && !keeps_boundaries(end) &&
                      end->unread < smaller((size_t)size, end->capacity) &&
                      !(file->flags & O_NONBLOCK) && !(transfer->flags & MSG_DONTWAIT);
    if ((!end->first || lacks_some) && !pipes_is_at_end(end))
        return emulated_wait(thread, file, transfer);
    if (!end->first) {
        bool was_reset = end->was_reset;
        end->was_reset = false;
        return was_reset ? -ECONNRESET : 0;
    }

    bool was_full = end->peer && !pipes_has_room(end->peer);
    long moved = keeps_boundaries(end) ? read_message(thread->guest, end, transfer)
                                       : read_stream(thread->guest, end, transfer);
    if (was_full)
        emulated_note_change(thread->guest, end->peer->file);
    return moved;
}

// Writing.

static long break_pipe(struct thread *thread, const struct pipe_end *end,
                       const struct file_transfer *transfer)
{
    if (end->socket_type == SOCK_DGRAM && !end->peer)
        return -ECONNREFUSED;
    siginfo_t info = {.si_signo = SIGPIPE};
    info.si_pid = thread->guest->pid;
    if (!(transfer->flags & MSG_NOSIGNAL) && !keeps_boundaries(end))
        pending_add(thread->guest, thread->task, &info);
    return -EPIPE;
}

static long add_message(struct guest *guest, struct pipe_end *end, struct buffers buffers,
                        size_t size)
{
    struct message *message = pool_take(guest, sizeof *message + size);
    *message = (struct message){.size = (uint32_t)size};
    if (buffers_drain(buffers, message->bytes, size) != (long)size) {
        pool_give(guest, message, sizeof *message + size);
        return -EFAULT;
    }
    *(end->first ? &end->last->next : &end->first) = message;
    end->last = message;
    end->unread += size;
    emulated_note_change(guest, end->file);
    return (long)size;
}

// A blocking write hands over all of its bytes at once, and then waits until they fit.
static long await_room(struct thread *thread, const struct pipe_end *end, long written)
{
    if (!end->peer || end->peer->unread <= end->peer->capacity)
        return written;
    long result = scheduler_wait(thread, (struct wait){NEVER, .for_files = true,
                                                       .must_not_repeat = true, .result = written});
    return result == -EINTR || result == SYSCALL_INTERRUPTED ? written : result;
}

long pipes_write(struct thread *thread, struct file *file, struct file_transfer *transfer)
{
    const struct pipe_end *end = file->object;
    daemon_note_other_work(thread->guest); // the child may need this
    if (thread->task->wait.must_not_repeat)
        return await_room(thread, end, thread->task->wait.result);
    long size = buffers_size(transfer->buffers);
    if (size < 0 || (!size && !keeps_boundaries(end)))
        return size;
    if (!end->peer || end->peer->has_stopped_reading || end->has_stopped_writing)
        return break_pipe(thread, end, transfer);
    if (keeps_boundaries(end) && (size_t)size > end->peer->capacity)
        return -EMSGSIZE;

    size_t room = end->peer->capacity - smaller(end->peer->unread, end->peer->capacity);
    if (room < (size <= PIPE_BUF || keeps_boundaries(end) ? (size_t)size : 1))
        return emulated_wait(thread, file, transfer);
    bool blocks = !(file->flags & O_NONBLOCK) && !(transfer->flags & MSG_DONTWAIT);
    size_t limit = blocks ? POOL_MAX_BYTES : room;
    thread->task->wait = (struct wait){0};
    size = add_message(thread->guest, end->peer, transfer->buffers, smaller((size_t)size, limit));
    return size < 0 ? size : await_room(thread, end, size);
}

// The rest.

long pipes_count_unread(const struct file *file, const struct syscall *call)
{
    const struct pipe_end *end = file->object;
    if ((file->flags & O_ACCMODE) == O_WRONLY && end->peer)
        end = end->peer;
    size_t size = end->socket_type == SOCK_DGRAM && end->first ? end->first->size : end->unread;
    return copy_out(call->arg[2], &(int){(int)size}, sizeof(int));
}

void pipes_close(struct guest *guest, struct file *file)
{
    struct pipe_end *end = file->object;
    if (!end)
        return;
    if (end->peer)
        end->peer->was_reset = end->first && end->socket_type && end->socket_type != SOCK_DGRAM;
    while (end->first)
        drop_message(guest, end);
    if (end->peer) {
        end->peer->peer = NULL;
        emulated_note_change(guest, end->peer->file);
    }
    POOL_DELETE(guest, end);
}

// Gives the kernel's `fd` what is to be read from `end`, and the state of that direction.
static void send_unread(const struct pipe_end *end, int fd)
{
    if (end->socket_type)
        sys(setsockopt, fd, SOL_SOCKET, SO_SNDBUF, &(int){(int)(end->unread + end->capacity)},
            sizeof(int));
    else
        sys(fcntl, fd, F_SETPIPE_SZ,
            smaller(larger(end->unread + (end->unread ? PAGE_BYTES : 0), end->capacity),
                    MAX_PIPE_BYTES));
    for (const struct message *message = end->first; message; message = message->next)
        sys(write, fd, message->bytes + message->taken, message->size - message->taken);
}

static void stop_like(const struct pipe_end *end, int fd)
{
    if (end->has_stopped_reading)
        sys(shutdown, fd, SHUT_RD);
    if (end->has_stopped_writing)
        sys(shutdown, fd, SHUT_WR);
}

long pipes_make_real(struct guest *guest, struct file *file)
{
    (void)guest;
    struct pipe_end *end = file->object, *peer = end->peer;
    if (end->kernel_fd >= 0)
        return end->kernel_fd;
    int fds[2] = {-1, -1};
    long result = end->socket_type
                      ? sys(socketpair, AF_UNIX, end->socket_type | SOCK_NONBLOCK, 0, fds)
                      : sys(pipe2, fds, O_NONBLOCK);
    if (result < 0)
        return result;
    bool only_writes = (file->flags & O_ACCMODE) == O_WRONLY;
    int ours = fds[only_writes], theirs = fds[!only_writes];
    send_unread(end, theirs);
    if (peer) {
        send_unread(peer, ours);
        stop_like(peer, peer->kernel_fd = theirs);
    } else {
        sys(close, theirs);
    }
    stop_like(end, ours);
    return ours;
}

static uint32_t poll_pipe(struct thread *thread, const struct file *file, uint32_t wanted)
{
    (void)thread, (void)wanted;
    const struct pipe_end *end = file->object;
    if ((file->flags & O_ACCMODE) == O_RDONLY)
        return (end->first ? POLLIN | POLLRDNORM : 0) | (end->peer ? 0 : POLLHUP);
    return (pipes_has_room(end) ? POLLOUT | POLLWRNORM : 0) | (end->peer ? 0 : POLLERR);
}

static long serve_pipe(struct thread *thread, struct file *file, struct syscall *call)
{
    (void)thread;
    struct pipe_end *end = file->object;
    int request = (int)call->arg[1], size = (int)call->arg[2];
    if (call->number == __NR_ioctl && request == FIONREAD)
        return pipes_count_unread(file, call);
    if (call->number == __NR_fcntl && request == F_GETPIPE_SZ)
        return (long)end->capacity;
    if (call->number != __NR_fcntl || request != F_SETPIPE_SZ || size <= 0 || size > MAX_PIPE_BYTES)
        return SYSCALL_NOT_SERVED;
    for (end->capacity = PAGE_BYTES; end->capacity < (size_t)size;)
        end->capacity *= 2;
    if (end->peer)
        end->peer->capacity = end->capacity;
    return (long)end->capacity;
}

const struct file_type pipe_type = {
    S_IFIFO | S_IRUSR | S_IWUSR,
    pipes_read,
    pipes_write,
    serve_pipe,
    poll_pipe,
    pipes_close,
    pipes_make_real,
};
