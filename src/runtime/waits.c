#include "runtime/waits.h"

#include <poll.h>

#include "runtime/deferred_files.h"
#include "runtime/guest.h"
#include "runtime/syscalls.h"

// Files and /dev/null are always ready.
long waits_poll(struct thread *thread, struct syscall *call)
{
    struct pollfd polled[MAX_FILES];
    uint32_t count = (uint32_t)call->arg[1];
    if (count == 0)
        return forward(call);
    if (count > COUNT_OF(polled) || copy_in(polled, call->arg[0], count * sizeof *polled))
        return syscalls_forward_unknown(thread, call);

    long ready = 0;
    for (struct pollfd *polled_file = polled; polled_file < polled + count; polled_file++) {
        const struct file *file = descriptors_file(thread->guest, (uint64_t)polled_file->fd);
        if (!file || is_deferred(file) ||
            (file->kind == FILE_KERNEL && (polled_file->events & (POLLIN | POLLPRI))))
            return syscalls_forward_unknown(thread, call);
        polled_file->revents =
            (short)(polled_file->events & (POLLIN | POLLOUT | POLLRDNORM | POLLWRNORM));
        ready += polled_file->revents != 0;
    }
    if (!ready && (int)call->arg[2] != 0)
        return syscalls_forward_unknown(thread, call);
    return copy_out(call->arg[0], polled, count * sizeof *polled) ? -EFAULT : ready;
}

// With no descriptors, these are ways to sleep.
long waits_select(struct thread *thread, struct syscall *call)
{
    bool sleeps = (uint32_t)call->arg[call->number == __NR_ppoll] == 0;
    return sleeps ? forward(call) : syscalls_forward_unknown(thread, call);
}
