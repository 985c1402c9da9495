#include "runtime/emulated.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include "runtime/fuzzer.h"
#include "runtime/guest.h"
#include "runtime/syscalls.h"
#include "runtime/worker.h"

const struct file_type *emulated_type(const struct file *file)
{
    static const struct file_type *const types[] = {
        [FILE_SCRATCH] = &scratch_file_type,
        [FILE_PIPE] = &pipe_type,
        [FILE_SOCKET] = &unix_socket_type,
        [FILE_NETWORK] = &network_type,
        [FILE_EVENTFD] = &eventfd_type,
        [FILE_TIMERFD] = &timerfd_type,
        [FILE_SIGNALFD] = &signalfd_type,
        [FILE_EPOLL] = &epoll_type,
        [FILE_DESCRIPTOR_LIST] = &descriptor_list_type,
    };
    return types[file->kind];
}

bool emulated_have_room(const struct guest *guest, uint32_t count)
{
    return !kernel_has_taken_over(guest) && descriptors_have_room(guest, count);
}

static long move_bytes(struct thread *thread, struct file *file, const struct syscall *call,
                       bool writes)
{
    const struct file_type *type = emulated_type(file);
    bool is_positioned = call->number != __NR_read && call->number != __NR_readv &&
                         call->number != __NR_write && call->number != __NR_writev;
    struct file_transfer transfer = {buffers_of(call),
                                     .offset = is_positioned ? (int64_t)call->arg[3] : -1};
    if (is_positioned && (transfer.offset < 0 || !S_ISREG(type->mode)))
        return transfer.offset < 0 ? -EINVAL : -ESPIPE;
    if ((file->flags & O_ACCMODE) == (writes ? O_RDONLY : O_WRONLY))
        return -EBADF;
    if (!(writes ? type->write : type->read))
        return -EINVAL;
    return (writes ? type->write : type->read)(thread, file, &transfer);
}

static long describe(const struct file *file, uint64_t address)
{
    const struct stat *input = &SHARED->setup.input_status;
    struct stat status = {.st_ino = (uint64_t)file,
                          .st_nlink = 1,
                          .st_mode = emulated_type(file)->mode,
                          .st_uid = input->st_uid,
                          .st_gid = input->st_gid,
                          .st_blksize = PAGE_BYTES};
    return copy_out(address, &status, sizeof status);
}

static long serve_without_kernel(struct thread *thread, struct file *file, struct syscall *call)
{
    const struct file_type *type = emulated_type(file);
    switch (call->number) {
    case __NR_read:
    case __NR_readv:
    case __NR_pread64:
    case __NR_preadv:
        return move_bytes(thread, file, call, false);
    case __NR_write:
    case __NR_writev:
    case __NR_pwrite64:
    case __NR_pwritev:
        return move_bytes(thread, file, call, true);
    default:
        break;
    }
    long result = type->serve ? type->serve(thread, file, call) : SYSCALL_NOT_SERVED;
    if (result == SYSCALL_NOT_SERVED && call->number == __NR_fstat)
        return describe(file, call->arg[1]);
    if (result == SYSCALL_NOT_SERVED && call->number == __NR_lseek && (type->mode & S_IFMT))
        return S_ISREG(type->mode) ? result : -ESPIPE;
    return result;
}

long emulated_serve(struct thread *thread, struct file *file, struct syscall *call)
{
    long result = serve_without_kernel(thread, file, call);
    if (result != SYSCALL_NOT_SERVED)
        return result;
    if (file->kind != FILE_SCRATCH || !thread->guest->running)
        return syscalls_forward_unknown(thread, call);
    scratch_files_put_on_disk(thread->guest);
    return SYSCALL_AGAIN;
}

uint32_t emulated_poll(struct thread *thread, const struct file *file, uint32_t events)
{
    if (file->kind == FILE_KERNEL) {
        struct pollfd polled = {file->fd, (short)events, 0};
        sys(poll, &polled, 1, 0);
        return (uint16_t)polled.revents;
    }
    bool may_block = is_emulated(file) && emulated_type(file)->poll;
    return (may_block ? emulated_type(file)->poll(thread, file, events) : ALWAYS_READY) &
           (events | POLLERR | POLLHUP);
}

long emulated_wait(struct thread *thread, const struct file *file,
                   const struct file_transfer *transfer)
{
    if ((file->flags & O_NONBLOCK) || (transfer->flags & MSG_DONTWAIT))
        return -EAGAIN;
    return scheduler_wait(thread, (struct wait){NEVER, .restarts = true, .for_files = true});
}

void emulated_note_change(struct guest *guest, struct file *file)
{
    file->changes++;
    scheduler_wake_for_files(guest);
}

void emulated_note_signal(struct guest *guest)
{
    FOR_EACH_FILE (file, &guest->state.descriptors)
        if (file->kind == FILE_SIGNALFD)
            emulated_note_change(guest, file);
}

void emulated_make_real(struct guest *guest, struct file *file)
{
    long fd = must(emulated_type(file)->make_real(guest, file), "hand a file to the kernel");
    sys(fcntl, fd, F_SETFL, file->flags & (O_NONBLOCK | O_APPEND));
    *file = (struct file){FILE_KERNEL, file->references, .fd = (int)fd};
}
