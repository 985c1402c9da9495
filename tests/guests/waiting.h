// What the guests share that start threads, wait, and fork while they do.
#pragma once

#include <poll.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <time.h>

#include "guest.h"

// Durations are in nanoseconds.
#define MILLISECOND 1000000L
#define SECOND      (1000 * MILLISECOND)
#define HOUR        (3600 * SECOND)

#define FAILS(call, error) (errno = 0, (long)(call) == -1 && errno == (error))

static inline struct timespec span(long time)
{
    return (struct timespec){time / SECOND, time % SECOND};
}

static inline long nanoseconds(struct timespec time)
{
    return time.tv_sec * SECOND + time.tv_nsec;
}

static inline long time_on(clockid_t clock)
{
    struct timespec time;
    EXPECT(clock_gettime(clock, &time) == 0);
    return nanoseconds(time);
}

static inline long now(void)
{
    return time_on(CLOCK_MONOTONIC);
}

static inline struct timespec soon(clockid_t clock)
{
    return span(time_on(clock) + MILLISECOND);
}

// Makes it likely, never certain, that the other threads have blocked.
static inline void let_others_run(void)
{
    usleep(200);
}

static inline pthread_t start(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, function, argument) == 0);
    return thread;
}

static inline void *join(pthread_t thread)
{
    void *result;
    EXPECT(pthread_join(thread, &result) == 0);
    return result;
}

static inline sigset_t only(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

static inline void mask(int how, int number)
{
    sigset_t set = only(number);
    EXPECT(pthread_sigmask(how, &set, NULL) == 0);
}

static inline int is_pending(int number)
{
    sigset_t set;
    EXPECT(sigpending(&set) == 0);
    return sigismember(&set, number);
}

static inline void do_nothing(int number, siginfo_t *info, void *context)
{
}

// One signal could arrive before the thread has blocked, so they come until it ends.
static inline void interrupt_until_it_ends(pthread_t thread, int number)
{
    while (pthread_tryjoin_np(thread, NULL) == EBUSY) {
        pthread_kill(thread, number);
        let_others_run();
    }
}

// The input "f" forks at point 0, "f1" at point 1, and so on.
static inline void fork_point(const struct input *input, int point)
{
    int second = input->bytes[1];
    if (input->bytes[0] != 'f' || point != (second >= '0' && second <= '9' ? second - '0' : 0))
        return;
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    EXPECT(await_child(child) == 0);
}
