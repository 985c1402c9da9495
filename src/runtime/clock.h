// Time, as the guest sees it.
//
// Every run starts at the same moment. Each look at a clock moves it on a little, as do ticks
// (ticks.h), and it jumps when all threads wait. So a run repeats, and no sleep takes any time.
// Once the kernel has taken over (release.h), it goes on from there at the real pace.
#pragma once

#include <sys/time.h>
#include <time.h>

#include "runtime/thread.h"

#define SECOND 1000000000UL

struct clock {
    uint64_t elapsed; // nanoseconds since setup's moment
    uint64_t skipped; // those of them that are no CPU time
    uint64_t looks;   // since a thread last waited
};

static inline bool timespec_is_valid(struct timespec time)
{
    return time.tv_sec >= 0 && (uint64_t)time.tv_nsec < SECOND;
}

// Stops at some 146 years, which leaves room to add to it.
static inline uint64_t nanoseconds_of(struct timespec time)
{
    return smaller((uint64_t)time.tv_sec, NEVER / 4 / SECOND) * SECOND + (uint64_t)time.tv_nsec;
}

static inline struct timespec timespec_of(uint64_t nanoseconds)
{
    return (struct timespec){(long)(nanoseconds / SECOND), (long)(nanoseconds % SECOND)};
}

static inline struct timeval timeval_of(uint64_t nanoseconds)
{
    return (struct timeval){(long)(nanoseconds / SECOND), (long)(nanoseconds % SECOND / 1000)};
}

static inline struct timespec timespec_of_timeval(struct timeval time)
{
    return (struct timespec){time.tv_sec, (long)smaller((uint64_t)time.tv_usec, SECOND) * 1000};
}

bool clock_is_known(int clock);
bool clock_is_cpu_time(int clock);
// What a clock of the kernel's says.
uint64_t clock_of_kernel(int clock);
// Nanoseconds since setup's moment. Looking moves the clock on.
uint64_t clock_now(const struct guest *guest);
uint64_t clock_look(struct guest *guest);
void clock_skip(struct guest *guest, uint64_t length);
void clock_release(struct guest *guest);

// A deadline is by clock_now, or NEVER.
uint64_t clock_deadline(const struct guest *guest, int clock, bool is_absolute, uint64_t time);
// From the guest's struct timespec; NULL is NEVER. Gives 0 or a negative errno.
long clock_read_deadline(const struct guest *guest, int clock, bool is_absolute, uint64_t address,
                         uint64_t *deadline);
// What is left of the wait that the thread's call is in.
uint64_t clock_time_left(const struct thread *thread);
// The time that the kernel's clock will show at a deadline.
struct timespec clock_for_kernel(const struct guest *guest, int clock, uint64_t deadline);
// Forwards a call whose argument with this index points to an absolute time.
long clock_forward_deadline(const struct guest *guest, struct syscall *call, int clock,
                            size_t index);

// clock_gettime, gettimeofday and time.
long clock_tell(struct thread *thread, struct syscall *call);
// getrusage and times.
long clock_usage(struct thread *thread, struct syscall *call);
long clock_ticks(struct thread *thread, struct syscall *call);
// rdtsc, of a processor that runs at 1 GHz.
void clock_stamp(struct thread *thread);
// nanosleep and clock_nanosleep.
long clock_sleep(struct thread *thread, struct syscall *call);
