#include "runtime/waits.h"

#include <poll.h>

#include "runtime/deferred_files.h"
#include "runtime/guest.h"
#include "runtime/syscalls.h"

// Files and /dev/null are always ready.
long waits_poll(struct thread *thread, struct syscall *call)
{
    struct pollfd wishes[MAX_FILES];
    uint32_t count = (uint32_t)call->arg[1];
    if (count == 0)
        return forward(call);
    if (count > COUNT_OF(wishes) || copy_in(wishes, call->arg[0], count * sizeof *wishes))
        return syscalls_forward_unknown(thread, call);

    long ready = 0;
    for (struct pollfd *wish = wishes; wish < wishes + count; wish++) {
        const struct file *file = descriptors_file(thread->guest, (uint64_t)wish->fd);
        if (!file || is_promised(file) ||
            (file->kind == FILE_KERNEL && (wish->events & (POLLIN | POLLPRI))))
            return syscalls_forward_unknown(thread, call);
        wish->revents = (short)(wish->events & (POLLIN | POLLOUT | POLLRDNORM | POLLWRNORM));
        ready += wish->revents != 0;
    }
    if (!ready && (int)call->arg[2] != 0)
        return syscalls_forward_unknown(thread, call);
    return copy_out(call->arg[0], wishes, count * sizeof *wishes) ? -EFAULT : ready;
}

// With no descriptors, these are ways to sleep.
long waits_select(struct thread *thread, struct syscall *call)
{
    bool sleeps = (uint32_t)call->arg[call->number == __NR_ppoll] == 0;
    return sleeps ? forward(call) : syscalls_forward_unknown(thread, call);
}
