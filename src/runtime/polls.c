#include "runtime/polls.h"

#include <poll.h>

#include "runtime/emulated.h"
#include "runtime/guest.h"
#include "runtime/syscalls.h"

enum {
    SETS = 3, // of select
    SET_WORDS = MAX_DESCRIPTORS / 64,
};

struct survey {
    struct thread *thread;
    long ready;
    bool needs_kernel; // to wait for one of the files
};

static uint32_t survey_one(struct survey *survey, int fd, uint32_t events)
{
    const struct file *file = descriptors_file(survey->thread->guest, (uint64_t)fd);
    if (!file)
        return POLLNVAL;
    survey->needs_kernel |= file->kind == FILE_KERNEL && !file->is_quiet && (events & ALWAYS_READY);
    // Until it has been used, a quiet file has nothing to read.
    if (file->is_quiet && file->inherited && !file->used && !(events & POLLOUT))
        return 0;
    return emulated_poll(survey->thread, file, events);
}

// Gives the number that are ready, if there are any or the time is up.
static long conclude(const struct survey *survey, struct syscall *call, uint64_t deadline)
{
    struct thread *thread = survey->thread;
    if (survey->ready)
        return survey->ready;
    if (survey->needs_kernel && deadline > clock_now(thread->guest))
        return syscalls_forward_unknown(thread, call);
    return scheduler_wait(thread, (struct wait){deadline, .for_files = true});
}

uint64_t polls_deadline(const struct guest *guest, int milliseconds)
{
    return milliseconds < 0 ? NEVER : clock_now(guest) + (uint64_t)milliseconds * (SECOND / 1000);
}

static bool has_waited(const struct thread *thread, long result)
{
    return (result >= 0 || result == -EINTR) && !kernel_has_taken_over(thread->guest) &&
           thread->task->wait.has_begun;
}

static void tell_time_left(const struct thread *thread, uint64_t address, bool is_timeval)
{
    struct timespec left = timespec_of(clock_time_left(thread));
    left.tv_nsec /= is_timeval ? 1000 : 1;
    if (address)
        copy_out(address, &left, sizeof left);
}

long polls_poll(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    struct pollfd polled[MAX_DESCRIPTORS];
    uint32_t count = (uint32_t)call->arg[1];
    if (kernel_has_taken_over(guest) || count > COUNT_OF(polled))
        return syscalls_forward_unknown(thread, call);
    bool is_ppoll = call->number == __NR_ppoll;
    uint64_t deadline = polls_deadline(guest, (int)call->arg[2]);
    long result =
        is_ppoll ? clock_read_deadline(guest, CLOCK_MONOTONIC, false, call->arg[2], &deadline) : 0;
    if (!result && is_ppoll && call->arg[3])
        result = signals_set_call_mask(thread, call->arg[3], call->arg[4]);
    if (result || copy_in(polled, call->arg[0], count * sizeof *polled))
        return result ? result : -EFAULT;

    struct survey survey = {.thread = thread};
    for (struct pollfd *one = polled; one < polled + count; one++) {
        one->revents =
            (short)(one->fd < 0 ? 0 : survey_one(&survey, one->fd, (uint16_t)one->events));
        survey.ready += one->revents != 0;
    }
    if (copy_out(call->arg[0], polled, count * sizeof *polled))
        return -EFAULT;
    result = conclude(&survey, call, deadline);
    if (is_ppoll && has_waited(thread, result))
        tell_time_left(thread, call->arg[2], false);
    return result;
}

static long prepare_select(struct thread *thread, const struct syscall *call, uint64_t *deadline)
{
    struct guest *guest = thread->guest;
    if (call->number == __NR_select && call->arg[4]) {
        struct timeval time;
        if (copy_in(&time, call->arg[4], sizeof time))
            return -EFAULT;
        if (time.tv_sec < 0 || time.tv_usec < 0)
            return -EINVAL;
        struct timespec length = {time.tv_sec, time.tv_usec * 1000}; // which may be many seconds
        *deadline = clock_deadline(guest, CLOCK_MONOTONIC, false, nanoseconds_of(length));
        return 0;
    }
    uint64_t mask[2] = {0}; // its address and size
    if (call->number == __NR_pselect6 && call->arg[5] && copy_in(mask, call->arg[5], sizeof mask))
        return -EFAULT;
    long failure = clock_read_deadline(guest, CLOCK_MONOTONIC, false, call->arg[4], deadline);
    return failure || !mask[0] ? failure : signals_set_call_mask(thread, mask[0], mask[1]);
}

// Keeps those of a set that are ready for `events`. False if one is closed.
static bool sift(struct survey *survey, uint64_t *set, uint32_t count, uint32_t events)
{
    for (uint32_t word = 0; word * 64 < count; word++) {
        uint64_t left = set[word];
        for (set[word] = 0; left; left &= left - 1) {
            uint32_t fd = word * 64 + (uint32_t)__builtin_ctzl(left);
            uint32_t found = fd < count ? survey_one(survey, (int)fd, events) : 0;
            if (found & POLLNVAL)
                return false;
            set[word] |= found & events ? left & -left : 0;
            survey->ready += (found & events) != 0;
        }
    }
    return true;
}

long polls_select(struct thread *thread, struct syscall *call)
{
    static const uint32_t events[SETS] = {POLLIN | POLLHUP | POLLERR, POLLOUT | POLLERR, POLLPRI};
    if (kernel_has_taken_over(thread->guest))
        return forward(call);
    uint64_t deadline, sets[SETS][SET_WORDS] = {0};
    long result = (int)call->arg[0] < 0 ? -EINVAL : prepare_select(thread, call, &deadline);
    if (result)
        return result;
    uint32_t count = (uint32_t)smaller((uint32_t)call->arg[0], MAX_DESCRIPTORS);
    size_t size = (count + 63) / 64 * sizeof(uint64_t);

    struct survey survey = {.thread = thread};
    for (size_t i = 0; i < SETS; i++) {
        if (call->arg[1 + i] && copy_in(sets[i], call->arg[1 + i], size))
            return -EFAULT;
        if (!sift(&survey, sets[i], count, events[i]))
            return -EBADF;
    }
    result = conclude(&survey, call, deadline);
    if (has_waited(thread, result))
        tell_time_left(thread, call->arg[4], call->number == __NR_select);
    for (size_t i = 0; result >= 0 && !kernel_has_taken_over(thread->guest) && i < SETS; i++)
        if (call->arg[1 + i] && copy_out(call->arg[1 + i], sets[i], size))
            return -EFAULT;
    return result;
}
