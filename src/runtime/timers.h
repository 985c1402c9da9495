// The guest's timers, which run on its own clock (clock.h).
#pragma once

#include <time.h>

#include "runtime/thread.h"

struct timer {
    struct timer *next;
    enum timer_kind {
        TIMER_INTERVAL, // of setitimer and alarm
        TIMER_POSIX,
        TIMER_FILE,
    } kind;
    int id; // ITIMER_REAL or its like; or from timer_create
    int clock;
    uint64_t deadline, interval; // by clock_now; NEVER if it is not armed

    struct sigevent event;
    int overrun; // of the last signal that was taken
    struct file *file;
    uint64_t unread; // expirations, of a file's
    uint64_t first_unread;
};

struct timers {
    struct timer *first;
    int created; // by timer_create
};

struct timer *timers_add(struct thread *thread, enum timer_kind kind, int clock);
void timers_remove(struct guest *guest, struct timer *timer);
// The settings at the guest's addresses are struct itimerspec. `old` may be 0.
long timers_set(struct guest *guest, struct timer *timer, bool is_absolute, uint64_t setting,
                uint64_t old);
long timers_get(const struct guest *guest, const struct timer *timer, uint64_t setting);

// Fires those that are due.
void timers_expire(struct guest *guest);
// Of those that are worth waiting for; or NEVER.
uint64_t timers_next_deadline(struct guest *guest);
// Timers of CPU time stand still while the clock jumps.
void timers_skip(struct guest *guest, uint64_t length);
void timers_note_overrun(struct guest *guest, int id, int overrun);

// Hands all but those of files to the kernel.
void timers_release(struct guest *guest);
// timer_settime and timerfd_settime, after that.
long timers_forward_setting(struct guest *guest, struct syscall *call);

// alarm, getitimer and setitimer.
long timers_serve_interval(struct thread *thread, struct syscall *call);
long timers_create(struct thread *thread, struct syscall *call);
// The other calls whose names start with timer_.
long timers_serve_posix(struct thread *thread, struct syscall *call);
