#include "base/stop.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/user.h>
#include <time.h>
#include <unistd.h>

#include "base/log.h"

static volatile sig_atomic_t requested, requested_or_late;

static void request(int number)
{
    if (!requested)
        requested = number;
    requested_or_late = number;
}

static void note_late(int number)
{
    requested_or_late = number;
}

// Without SA_RESTART, so that a wait for the target ends at once.
static void listen_for(int number)
{
    sigaction(number, &(struct sigaction){.sa_handler = request}, NULL);
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
}

// A file of the target has been cut short under our mapping of it. Zeros let us end in good order.
static void on_bus_error(int number, siginfo_t *info, void *context)
{
    (void)context;
    void *page = (void *)((uintptr_t)info->si_addr & -(uintptr_t)PAGE_SIZE);
    if (info->si_code != BUS_ADRERR ||
        mmap(page, PAGE_SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
            MAP_FAILED) {
        signal(number, SIG_DFL);
        raise(number);
    }
    request(number);
}

void stop_listen(void)
{
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
              NULL);
    listen_for(SIGINT);
    listen_for(SIGTERM);
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN) // under nohup, the campaign outlives its terminal
        listen_for(SIGHUP);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

void stop_at_once(void)
{
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN)
        signal(SIGHUP, SIG_DFL);
    if (requested)
        stop_by_signal(requested);
}

void stop_after(unsigned seconds)
{
    listen_for(SIGALRM);
    alarm(seconds);
}

const volatile sig_atomic_t *stop_flag(void)
{
    return &requested;
}

// The alarm is taken, so this has a timer and a signal of its own.
void deadline_open(struct deadline *deadline, unsigned seconds)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN};
    deadline->flag = &requested_or_late;
    sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = note_late, .sa_flags = SA_RESTART},
              &deadline->earlier_action);
    deadline->has_timer = timer_create(CLOCK_MONOTONIC, &event, &deadline->timer) == 0;
    if (deadline->has_timer)
        timer_settime(deadline->timer, 0, &(struct itimerspec){.it_value.tv_sec = seconds}, NULL);
}

bool deadline_close(struct deadline *deadline)
{
    if (deadline->has_timer)
        timer_delete(deadline->timer);
    sigaction(SIGRTMIN, &deadline->earlier_action, NULL);
    bool has_passed = requested_or_late && !requested;
    requested_or_late = 0;
    if (requested) // not in one assignment, which a request could come in the middle of
        requested_or_late = requested;
    return has_passed;
}

void stop_by_signal(int number)
{
    if (requested == SIGBUS) {
        log_note(&(struct log){0},
                 "a file of the target was overwritten while it was in use; try again");
        _Exit(EXIT_FAILURE);
    }
    prctl(PR_SET_DUMPABLE, 0); // unlike RLIMIT_CORE, this also stops a piped core_pattern
    signal(number, SIG_DFL);
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    raise(number);
    _Exit(128 + number); // the shell's spelling, for a signal that does not kill
}
