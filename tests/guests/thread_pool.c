// A pool of threads that is older than the input, each with state of its own.
#include <semaphore.h>
#include <xmmintrin.h>

#include "waiting.h"

enum {
    WORKERS = 3,
    BLOCKS = 48,
    BLOCK_SIZE = 64 * 1024 // below the size at which malloc leaves the arena for mmap
};

static struct worker {
    pthread_t thread;
    pid_t id;
    sem_t go;
    unsigned result;
} workers[WORKERS];

static struct input input;
static char **arguments;
static sem_t done, never;
static pthread_t main_thread, blocked;
static pthread_key_t key;
static _Atomic int destructions, cleanups;
static _Thread_local volatile unsigned own = 7;

static int has_name(pthread_t thread, const char *expected)
{
    char name[16];
    return pthread_getname_np(thread, name, sizeof name) == 0 && strcmp(name, expected) == 0;
}

static void check_arena_grows(unsigned char mark)
{
    volatile unsigned char *blocks[BLOCKS];
    for (int i = 0; i < BLOCKS; i++) {
        blocks[i] = calloc(1, BLOCK_SIZE);
        EXPECT(blocks[i] && blocks[i][BLOCK_SIZE / 2] == 0);
        blocks[i][BLOCK_SIZE / 2] = mark;
    }
    let_others_run();
    for (int i = 0; i < BLOCKS; i++) {
        EXPECT(blocks[i][BLOCK_SIZE / 2] == mark);
        if (i >= BLOCKS / 2)
            free((void *)blocks[i]);
    }
}

static void check_vectors_survive_sleep(unsigned mark)
{
    unsigned before[8] = {mark, 1, 2, mark, 4, 5, 6, mark}, after[8] = {0};
    struct timespec time = span(MILLISECOND);
    long result = SYS_nanosleep;
    if (!__builtin_cpu_supports("avx"))
        return;
    __asm__ volatile("vmovdqu %2, %%ymm9; syscall; vmovdqu %%ymm9, %1; vzeroupper"
                     : "+a"(result), "=m"(after)
                     : "m"(before), "D"(&time), "S"(0L)
                     : "rcx", "r11", "xmm9", "memory");
    EXPECT(result == 0 && memcmp(before, after, sizeof before) == 0);
}

static void count_destruction(void *value)
{
    destructions++;
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    unsigned index = (unsigned)(worker - workers), rounding = index * _MM_ROUND_DOWN;
    char name[] = {'w', (char)('0' + index), 0};
    EXPECT(own == 7 && _MM_GET_ROUNDING_MODE() == _MM_ROUND_TOWARD_ZERO); // inherited
    own = index;
    _MM_SET_ROUNDING_MODE(rounding);
    worker->id = gettid();
    EXPECT(pthread_setname_np(pthread_self(), name) == 0 && pthread_setspecific(key, worker) == 0);
    EXPECT(sem_post(&done) == 0 && sem_wait(&worker->go) == 0);
    if (index == 0) {
        input = read_input(arguments[1] ? 2 : 1, arguments);
        EXPECT(sem_post(&done) == 0 && sem_wait(&worker->go) == 0);
    }
    check_arena_grows((unsigned char)(index + 1));
    if (index == 1)
        fork_point(&input, 1);
    check_vectors_survive_sleep(index);
    EXPECT(own == index && _MM_GET_ROUNDING_MODE() == rounding && gettid() == worker->id);
    EXPECT(has_name(pthread_self(), name) && pthread_getspecific(key) == worker);
    EXPECT(pthread_setname_np(pthread_self(), "spent") == 0);
    own += digest(&input);
    worker->result = own;
    return worker;
}

static void count_cleanup(void *unused)
{
    cleanups++;
}

static void *block(void *unused)
{
    pthread_cleanup_push(count_cleanup, NULL);
    sem_wait(&never);
    pthread_cleanup_pop(0);
    return NULL;
}

static void *report(void *unused)
{
    EXPECT(own == 7 && has_name(pthread_self(), "parent") && sem_post(&done) == 0);
    own = 0;
    return NULL;
}

static void check_detached_threads(void)
{
    EXPECT(pthread_setname_np(pthread_self(), "parent") == 0);
    for (int i = 0; i < 4; i++)
        EXPECT(pthread_detach(start(report, NULL)) == 0 && sem_wait(&done) == 0);
}

static void check_ids_differ(void)
{
    EXPECT(gettid() == getpid());
    for (int i = 0; i < WORKERS; i++) {
        EXPECT(workers[i].id != getpid() && workers[i].id != workers[(i + 1) % WORKERS].id);
        EXPECT(tgkill(getpid(), workers[i].id, 0) == 0);
    }
}

static void *finish(void *after_main)
{
    unsigned total = 0;
    if (after_main)
        EXPECT(join(main_thread) == &input);
    for (int i = 0; i < WORKERS; i++)
        EXPECT(sem_post(&workers[i].go) == 0);
    for (int i = 0; i < WORKERS; i++) {
        EXPECT(join(workers[i].thread) == &workers[i]);
        total += workers[i].result;
    }
    EXPECT(pthread_tryjoin_np(blocked, NULL) == EBUSY && pthread_cancel(blocked) == 0);
    EXPECT(join(blocked) == PTHREAD_CANCELED && cleanups == 1 && destructions == WORKERS);
    check_detached_threads();
    printf("%u\n", total);
    return NULL;
}

int main(int argc, char **argv)
{
    arguments = argv;
    main_thread = pthread_self();
    EXPECT(sem_init(&done, 0, 0) == 0 && sem_init(&never, 0, 0) == 0);
    EXPECT(pthread_key_create(&key, count_destruction) == 0);
    _MM_SET_ROUNDING_MODE(_MM_ROUND_TOWARD_ZERO);
    blocked = start(block, NULL);
    for (int i = 0; i < WORKERS; i++) {
        EXPECT(sem_init(&workers[i].go, 0, 0) == 0);
        workers[i].thread = start(work, &workers[i]);
        EXPECT(sem_wait(&done) == 0);
    }

    EXPECT(sem_post(&workers[0].go) == 0 && sem_wait(&done) == 0);
    check_ids_differ();
    fork_point(&input, 0);
    if (input.bytes[0] == 'm') {
        start(finish, &input);
        pthread_exit(&input);
    }
    finish(NULL);
    EXPECT(own == 7 && _MM_GET_ROUNDING_MODE() == _MM_ROUND_TOWARD_ZERO);
    start(block, NULL);
}
