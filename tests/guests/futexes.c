// Raw futexes, and the locks that libc builds from them.
#include <limits.h>
#include <linux/futex.h>
#include <semaphore.h>

#include "waiting.h"

enum {
    THREADS = 3,
    ROUNDS = 10
};

static struct input input;
static unsigned early, word, other, total, turn;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, robust;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t semaphore;
static _Atomic int leaders;

static long futex(void *address, int operation, unsigned value, const void *timeout, unsigned third)
{
    return syscall(SYS_futex, address, operation, value, timeout, &other, third);
}

static void *wait_on(void *address)
{
    EXPECT(futex(address, FUTEX_WAIT_BITSET_PRIVATE, 0, NULL, 6) == 0);
    return NULL;
}

// Requeueing a word onto itself counts its waiters.
static void await_waiters(unsigned *address, long count)
{
    while (syscall(SYS_futex, address, FUTEX_REQUEUE_PRIVATE, 0, INT_MAX, address, 0) != count)
        let_others_run();
}

static void check_errors(void)
{
    struct timespec invalid = {0, SECOND};
    EXPECT(FAILS(futex(&word, FUTEX_WAIT, 1, NULL, 0), EAGAIN));
    EXPECT(FAILS(futex(&word, FUTEX_WAIT, 0, &invalid, 0), EINVAL));
    EXPECT(FAILS(futex(&word, FUTEX_WAIT_BITSET, 0, NULL, 0), EINVAL));
    EXPECT(FAILS(futex((char *)&word + 1, FUTEX_WAKE, 1, NULL, 0), EINVAL));
    EXPECT(FAILS(futex(&word, FUTEX_CMP_REQUEUE, 1, NULL, 1), EAGAIN));
    EXPECT(futex(&word, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, 0) == 0);
}

static void check_timeouts(void)
{
    long began = now();
    struct timespec time = span(MILLISECOND), past = {0, 0};
    EXPECT(FAILS(futex(&word, FUTEX_WAIT, 0, &time, 0), ETIMEDOUT));
    EXPECT(now() - began >= MILLISECOND);
    time = soon(CLOCK_MONOTONIC);
    EXPECT(FAILS(futex(&word, FUTEX_WAIT_BITSET, 0, &time, ~0u), ETIMEDOUT));
    EXPECT(now() >= nanoseconds(time));
    time = soon(CLOCK_REALTIME);
    EXPECT(FAILS(futex(&word, FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME, 0, &time, 1), ETIMEDOUT));
    EXPECT(time_on(CLOCK_REALTIME) >= nanoseconds(time));
    EXPECT(FAILS(futex(&word, FUTEX_WAIT, 0, &past, 0), ETIMEDOUT));
    EXPECT(FAILS(futex(&word, FUTEX_WAIT_BITSET, 0, &past, 1), ETIMEDOUT));
}

static void check_requeueing(void)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        threads[i] = start(wait_on, &word);
    await_waiters(&word, 4);
    fork_point(&input, 0);
    await_waiters(&word, 4);
    EXPECT(futex(&word, FUTEX_WAKE_BITSET_PRIVATE, INT_MAX, NULL, 9) == 0);
    EXPECT(futex(&word, FUTEX_CMP_REQUEUE_PRIVATE, 1, (void *)1, 0) == 2);
    EXPECT(futex(&word, FUTEX_REQUEUE_PRIVATE, 0, (void *)1, 0) == 1);
    EXPECT(futex(&other, FUTEX_WAKE_BITSET_PRIVATE, 1, NULL, 2) == 1);
    unsigned add_if_one = FUTEX_OP(FUTEX_OP_ADD, 5, FUTEX_OP_CMP_EQ, 1);
    unsigned set_if_five = FUTEX_OP(FUTEX_OP_SET, 7, FUTEX_OP_CMP_EQ, 5);
    EXPECT(futex(&word, FUTEX_WAKE_OP_PRIVATE, 1, (void *)1, add_if_one) == 1 && other == 5);
    EXPECT(futex(&word, FUTEX_WAKE_OP_PRIVATE, 1, (void *)1, set_if_five) == 1 && other == 7);
    for (int i = 0; i < 4; i++)
        join(threads[i]);
}

static void *wait_for_signal(void *timeout)
{
    EXPECT(FAILS(futex(&word, FUTEX_WAIT_PRIVATE, 0, timeout, 0), EINTR));
    return NULL;
}

static void check_interruption(void)
{
    struct timespec hour = span(HOUR);
    on_signal(SIGUSR1, do_nothing, 0);
    interrupt_until_it_ends(start(wait_for_signal, NULL), SIGUSR1);
    on_signal(SIGUSR1, do_nothing, SA_RESTART); // which a wait with a time-out ignores
    interrupt_until_it_ends(start(wait_for_signal, &hour), SIGUSR1);
}

static void *take_turns(void *index)
{
    for (int i = 0; i < ROUNDS; i++) {
        EXPECT(pthread_mutex_lock(&mutex) == 0);
        while (turn % THREADS != (uintptr_t)index)
            EXPECT(pthread_cond_wait(&changed, &mutex) == 0);
        total = total * 3 + turn++ + digest(&input);
        if (turn == ROUNDS)
            fork_point(&input, 1);
        EXPECT(pthread_cond_broadcast(&changed) == 0 && pthread_mutex_unlock(&mutex) == 0);
    }
    leaders += pthread_barrier_wait(&barrier) != 0;
    EXPECT(turn == THREADS * ROUNDS && sem_post(&semaphore) == 0);
    EXPECT(pthread_rwlock_rdlock(&rwlock) == 0);
    leaders += pthread_barrier_wait(&barrier) != 0; // all of them read at once
    EXPECT(pthread_rwlock_unlock(&rwlock) == 0);
    return NULL;
}

static void check_cooperation(void)
{
    pthread_t threads[THREADS];
    EXPECT(pthread_rwlock_trywrlock(&rwlock) == 0);
    for (uintptr_t i = 0; i < THREADS; i++)
        threads[i] = start(take_turns, (void *)i);
    for (int i = 0; i < THREADS; i++)
        EXPECT(sem_wait(&semaphore) == 0);
    EXPECT(leaders == 1 && pthread_rwlock_unlock(&rwlock) == 0);
    for (int i = 0; i < THREADS; i++)
        join(threads[i]);
    EXPECT(leaders == 2 && pthread_rwlock_wrlock(&rwlock) == 0);
}

static void *time_out_on_locks(void *unused)
{
    struct timespec time = soon(CLOCK_REALTIME);
    EXPECT(pthread_mutex_trylock(&mutex) == EBUSY);
    EXPECT(pthread_mutex_timedlock(&mutex, &time) == ETIMEDOUT);
    EXPECT(time_on(CLOCK_REALTIME) >= nanoseconds(time));
    EXPECT(pthread_rwlock_timedrdlock(&rwlock, &time) == ETIMEDOUT);
    EXPECT(FAILS(sem_trywait(&semaphore), EAGAIN));
    EXPECT(FAILS(sem_timedwait(&semaphore, &time), ETIMEDOUT));
    return NULL;
}

static void check_timed_locks(void)
{
    struct timespec time = soon(CLOCK_MONOTONIC);
    EXPECT(pthread_mutex_lock(&mutex) == 0);
    EXPECT(pthread_cond_clockwait(&changed, &mutex, CLOCK_MONOTONIC, &time) == ETIMEDOUT);
    join(start(time_out_on_locks, NULL));
}

static void *die_holding_lock(void *unused)
{
    EXPECT(pthread_mutex_lock(&robust) == 0 && sem_post(&semaphore) == 0);
    let_others_run();
    fork_point(&input, 2);
    return NULL;
}

static void check_dying_owner(void)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    EXPECT(pthread_mutex_init(&robust, &attributes) == 0);
    pthread_t owner = start(die_holding_lock, NULL);
    EXPECT(sem_wait(&semaphore) == 0 && pthread_mutex_lock(&robust) == EOWNERDEAD);
    EXPECT(pthread_mutex_consistent(&robust) == 0 && pthread_mutex_unlock(&robust) == 0);
    join(owner);
    join(start(die_holding_lock, NULL));
    EXPECT(pthread_mutex_trylock(&robust) == EOWNERDEAD);
}

int main(int argc, char **argv)
{
    EXPECT(pthread_barrier_init(&barrier, NULL, THREADS) == 0 && sem_init(&semaphore, 0, 0) == 0);
    pthread_t sleeper = start(wait_on, &early);
    await_waiters(&early, 1);

    input = read_input(argc, argv);
    check_errors();
    check_timeouts();
    check_requeueing();
    check_interruption();
    check_cooperation();
    check_timed_locks();
    check_dying_owner();
    await_waiters(&early, 1);
    EXPECT(futex(&early, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, 0) == 1);
    join(sleeper);
    start(wait_on, &word);
    await_waiters(&word, 1);
    printf("%u\n", total);
}
