#include "runtime/event_files.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>

#include "runtime/emulated.h"
#include "runtime/guest.h"
#include "runtime/syscalls.h"

enum {
    OPEN_FLAGS = O_CLOEXEC | O_NONBLOCK,
    OWN_MODE = S_IRUSR | S_IWUSR,
};

#define MAX_COUNT (UINT64_MAX - 1)

// Reads a count, once there is one.
static long read_count(struct thread *thread, const struct file *file,
                       const struct file_transfer *transfer, uint64_t count)
{
    if (buffers_size(transfer->buffers) < (long)sizeof count)
        return -EINVAL;
    return count ? buffers_fill(transfer->buffers, 0, &count, sizeof count)
                 : emulated_wait(thread, file, transfer);
}

// eventfd.

long event_files_create_counter(struct thread *thread, struct syscall *call)
{
    int flags = call->number == __NR_eventfd2 ? (int)call->arg[1] : 0;
    if (flags & ~(OPEN_FLAGS | EFD_SEMAPHORE))
        return -EINVAL;
    if (!emulated_have_room(thread->guest, 1))
        return syscalls_forward_unknown(thread, call);
    return descriptors_add(thread->guest,
                           (struct file){FILE_EVENTFD, .is_semaphore = flags & EFD_SEMAPHORE,
                                         .flags = (flags & OPEN_FLAGS) | O_RDWR,
                                         .count = (uint32_t)call->arg[0]});
}

static long read_counter(struct thread *thread, struct file *file, struct file_transfer *transfer)
{
    uint64_t taken = file->is_semaphore ? file->count != 0 : file->count;
    long result = read_count(thread, file, transfer, taken);
    if (result > 0) {
        file->count -= taken;
        scheduler_wake_for_files(thread->guest);
    }
    return result;
}

static long write_counter(struct thread *thread, struct file *file, struct file_transfer *transfer)
{
    uint64_t added;
    long size = buffers_drain(transfer->buffers, &added, sizeof added);
    if (size != sizeof added || added > MAX_COUNT)
        return size < 0 ? size : -EINVAL;
    if (added > MAX_COUNT - file->count)
        return emulated_wait(thread, file, transfer);
    file->count += added;
    emulated_note_change(thread->guest, file);
    return size;
}

static uint32_t poll_counter(struct thread *thread, const struct file *file, uint32_t wanted)
{
    (void)thread, (void)wanted;
    return (file->count ? POLLIN : 0) | (file->count < MAX_COUNT ? POLLOUT : 0);
}

static long make_real_counter(struct guest *guest, struct file *file)
{
    (void)guest;
    long fd = sys(eventfd2, 0, file->is_semaphore ? EFD_SEMAPHORE : 0);
    sys(write, fd, &file->count, sizeof file->count);
    return fd;
}

const struct file_type eventfd_type = {
    OWN_MODE, read_counter, write_counter, .poll = poll_counter, .make_real = make_real_counter,
};

// timerfd. The file's object is its timer.

long event_files_create_timer(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    int clock = (int)call->arg[0], flags = (int)call->arg[1];
    if ((clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC && clock != CLOCK_BOOTTIME) ||
        (flags & ~OPEN_FLAGS))
        return clock == CLOCK_REALTIME_ALARM || clock == CLOCK_BOOTTIME_ALARM ? -EPERM : -EINVAL;
    if (!emulated_have_room(guest, 1))
        return syscalls_forward_unknown(thread, call);
    struct timer *timer = timers_add(thread, TIMER_FILE, clock);
    long fd = descriptors_add(
        guest, (struct file){FILE_TIMERFD, .flags = flags | O_RDWR, .object = timer});
    timer->file = descriptors_file(guest, (uint64_t)fd);
    return fd;
}

long event_files_serve_timer(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    bool sets = call->number == __NR_timerfd_settime;
    if (kernel_has_taken_over(guest))
        return sets ? timers_forward_setting(guest, call) : forward(call);
    const struct file *file = descriptors_file(guest, call->arg[0]);
    if (!file || file->kind != FILE_TIMERFD)
        return file ? -EINVAL : -EBADF;
    if (!sets)
        return timers_get(guest, file->object, call->arg[1]);
    if ((int)call->arg[1] & ~(TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET))
        return -EINVAL;
    return timers_set(guest, file->object, call->arg[1] & TFD_TIMER_ABSTIME, call->arg[2],
                      call->arg[3]);
}

static long read_timer(struct thread *thread, struct file *file, struct file_transfer *transfer)
{
    struct timer *timer = file->object;
    long result = read_count(thread, file, transfer, timer->unread);
    if (result > 0)
        timer->unread = 0;
    return result;
}

static uint32_t poll_timer(struct thread *thread, const struct file *file, uint32_t wanted)
{
    (void)thread, (void)wanted;
    return ((const struct timer *)file->object)->unread ? POLLIN : 0;
}

static void close_timer(struct guest *guest, struct file *file)
{
    timers_remove(guest, file->object);
}

static long make_real_timer(struct guest *guest, struct file *file)
{
    const struct timer *timer = file->object;
    uint64_t deadline = timer->unread ? timer->first_unread : timer->deadline;
    struct itimerspec setting = {timespec_of(timer->interval),
                                 clock_for_kernel(guest, timer->clock, deadline)};
    long fd = sys(timerfd_create, timer->clock, 0);
    if (deadline != NEVER)
        sys(timerfd_settime, fd, TFD_TIMER_ABSTIME, &setting, NULL);
    return fd;
}

const struct file_type timerfd_type = {
    OWN_MODE, read_timer, .poll = poll_timer, .close = close_timer, .make_real = make_real_timer,
};

// signalfd.

long event_files_watch_signals(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    int flags = call->number == __NR_signalfd4 ? (int)call->arg[3] : 0;
    uint64_t mask;
    if (!emulated_have_room(guest, 1))
        return syscalls_forward_unknown(thread, call);
    if ((flags & ~OPEN_FLAGS) || call->arg[2] != sizeof mask)
        return -EINVAL;
    if (copy_in(&mask, call->arg[1], sizeof mask))
        return -EFAULT;
    if ((int)call->arg[0] == -1)
        return descriptors_add(
            guest, (struct file){FILE_SIGNALFD, .flags = flags | O_RDWR, .signals = mask});
    struct file *file = descriptors_file(guest, call->arg[0]);
    if (!file || file->kind != FILE_SIGNALFD)
        return file ? -EINVAL : -EBADF;
    file->signals = mask;
    emulated_note_change(guest, file);
    return (int)call->arg[0];
}

static struct signalfd_siginfo record_of(const siginfo_t *info)
{
    struct signalfd_siginfo record = {.ssi_signo = (uint32_t)info->si_signo,
                                      .ssi_code = info->si_code,
                                      .ssi_int = info->si_int,
                                      .ssi_ptr = (uint64_t)info->si_ptr};
    if (info->si_code == SI_TIMER) {
        record.ssi_tid = (uint32_t)info->si_timerid;
        record.ssi_overrun = (uint32_t)info->si_overrun;
    } else {
        record.ssi_pid = (uint32_t)info->si_pid;
        record.ssi_uid = info->si_uid;
    }
    return record;
}

static long read_signals(struct thread *thread, struct file *file, struct file_transfer *transfer)
{
    const long size = sizeof(struct signalfd_siginfo);
    long room = buffers_size(transfer->buffers), total = 0;
    if (room < size)
        return -EINVAL;
    for (siginfo_t info; total + size <= room && pending_take(thread, file->signals, &info);
         total += size) {
        struct signalfd_siginfo record = record_of(&info);
        if (buffers_fill(transfer->buffers, (size_t)total, &record, sizeof record) != size)
            return -EFAULT;
    }
    return total ? total : emulated_wait(thread, file, transfer);
}

static uint32_t poll_signals(struct thread *thread, const struct file *file, uint32_t wanted)
{
    (void)wanted;
    return pending_set(thread) & file->signals ? POLLIN : 0;
}

static long make_real_signals(struct guest *guest, struct file *file)
{
    (void)guest;
    return sys(signalfd4, -1, &file->signals, sizeof file->signals, 0);
}

const struct file_type signalfd_type = {
    OWN_MODE,
    read_signals,
    .poll = poll_signals,
    .make_real = make_real_signals,
};
