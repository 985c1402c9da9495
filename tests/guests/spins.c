// Threads that wait for each other without ever blocking.
#include <sched.h>
#include <xmmintrin.h>

#include "waiting.h"

static struct input input;
static volatile int spinning, released;
static volatile unsigned long laps;
static pthread_spinlock_t lock;

static void spin_plainly(void)
{
    while (!released)
        continue;
}

static void spin_with_pause(void)
{
    while (!released)
        _mm_pause();
}

static void spin_with_yield(void)
{
    while (!released)
        EXPECT(sched_yield() == 0);
}

static void spin_with_counter(void)
{
    while (!released)
        laps++;
}

static void spin_on_lock(void)
{
    EXPECT(pthread_spin_lock(&lock) == 0 && released && pthread_spin_unlock(&lock) == 0);
}

// The only branch in this loop is an indirect one.
static void spin_with_computed_goto(void)
{
    static void *const volatile targets[] = {&&again, &&out};
again:
    goto *targets[released];
out:
    return;
}

static void spin_on_clock(void)
{
    for (long began = now(); now() - began < MILLISECOND || !released;)
        continue;
}

static void *release(void *point)
{
    while (!spinning)
        let_others_run();
    fork_point(&input, (int)(intptr_t)point);
    released = 1;
    EXPECT(pthread_spin_unlock(&lock) == 0);
    return NULL;
}

static void check_spin_ends(void (*spin)(void), intptr_t point)
{
    spinning = released = 0;
    EXPECT(pthread_spin_trylock(&lock) == 0);
    pthread_t releaser = start(release, (void *)point);
    spinning = 1;
    spin();
    join(releaser);
}

static void *spin_until_released(void *unused)
{
    spinning = 1;
    spin_with_counter();
    return NULL;
}

static pthread_t start_spinner(void)
{
    spinning = released = 0;
    pthread_t spinner = start(spin_until_released, NULL);
    while (!spinning)
        continue;
    return spinner;
}

int main(int argc, char **argv)
{
    void (*const spins[])(void) = {spin_plainly,      spin_with_pause, spin_with_yield,
                                   spin_with_counter, spin_on_lock,    spin_with_computed_goto,
                                   spin_on_clock};
    EXPECT(pthread_spin_init(&lock, PTHREAD_PROCESS_PRIVATE) == 0);
    pthread_t early = start_spinner();

    input = read_input(argc, argv);
    EXPECT(!released && pthread_tryjoin_np(early, NULL) == EBUSY);
    released = 1;
    join(early);
    for (size_t i = 0; i < sizeof spins / sizeof *spins; i++)
        check_spin_ends(spins[i], (intptr_t)i);
    spin_on_clock(); // with no other thread to wait for
    start_spinner();
    printf("%u\n", digest(&input));
}
