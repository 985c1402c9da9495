// Bugs that need one order of two threads, as argv[2] says: a null pointer between its test and its
// use; two locks taken in opposite orders; or else, on the input 'e', a thread that must have begun
// before its creator goes on, as it nearly always has natively.
#include "waiting.h"

static int value = 1;
static int *volatile shared = &value;
static volatile int has_begun;
static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};

static NOINLINE void *use_pointer(void *unused)
{
    if (shared)
        *shared += 1;
    return NULL;
}

static void *clear_pointer(void *unused)
{
    shared = NULL;
    return NULL;
}

static void *take_locks(void *index)
{
    pthread_mutex_lock(&locks[index != NULL]);
    pthread_mutex_lock(&locks[index == NULL]);
    pthread_mutex_unlock(&locks[0]);
    pthread_mutex_unlock(&locks[1]);
    return NULL;
}

static void *begin(void *unused)
{
    has_begun = 1;
    return NULL;
}

static void run_both(void *(*one)(void *), void *(*other)(void *))
{
    pthread_t thread = start(one, NULL), second = start(other, &value);
    join(thread);
    join(second);
}

// These calls take the kernel many milliseconds, but add only a few ticks to a turn.
static void expect_head_start(void)
{
    pthread_t thread = start(begin, NULL);
    for (int i = 0; i < 20000 && !has_begun; i++)
        EXPECT(access("/proc/self/status", R_OK) == 0);
    if (!has_begun)
        abort();
    join(thread);
}

int main(int argc, char **argv)
{
    struct input input = read_input(argc, argv);
    if (strcmp(argv[2], "pointer") == 0)
        run_both(use_pointer, clear_pointer);
    else if (strcmp(argv[2], "locks") == 0)
        run_both(take_locks, take_locks);
    else if (input.bytes[0] == 'e')
        expect_head_start();
    puts("done");
}
