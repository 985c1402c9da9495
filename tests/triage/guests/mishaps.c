// One way to crash for each first byte of the input, and a setting for it by the second.
#include <assert.h>
#include <pthread.h>
#include <setjmp.h>

#include "../../guests/guest.h"

#define APART __attribute__((noipa))

static volatile int sink;
static int *volatile nothing;
static sigjmp_buf recovery;

static inline __attribute__((always_inline)) void store(int value)
{
    *nothing = value; // the planted line
}

static APART void store_here(void)
{
    store(1);
}

static APART void store_there(void)
{
    store(2);
}

static APART void recurse(void)
{
    if (sink >= 0)
        recurse();
    sink = 0;
}

static APART void smash(size_t size)
{
    char room[16], *volatile start = room;
    memset(start, 'A', size);
    sink = (unsigned char)start[0];
}

static APART void call(uintptr_t address)
{
    ((void (*)(void))address)();
    sink = 0;
}

static APART void free_twice(void)
{
    void *volatile block = malloc(24);
    free(block);
    free(block);
    sink = 0;
}

static APART void check(unsigned char byte)
{
    assert(byte != '1');
    assert(byte != '2');
}

static APART void give_up_here(void)
{
    sink = 1;
    abort();
}

static APART void give_up_there(void)
{
    fputs("terminate called \033[2J<b>{0}\377\n", stderr);
    abort();
}

static APART void measure(void)
{
    sink = (int)strlen((const char *)nothing);
}

static APART void probe(void)
{
    sink = *nothing;
}

static APART void *misbehave(void *argument)
{
    switch (*(const unsigned char *)argument) {
    case 'n':
        store_here();
        break;
    case 'N':
        store_there();
        break;
    case 'r':
        recurse();
        break;
    case 's':
        smash(64);
        break;
    case 'w':
        call(0x12345678);
        break;
    case 'z':
        call(0);
        break;
    case 'd':
        free_twice();
        break;
    case '1':
        check('1');
        break;
    case '2':
        check('2');
        break;
    case 'a':
        give_up_here();
        break;
    case 'A':
        give_up_there();
        break;
    case 'l':
        measure();
        break;
    case '/':
        sink = 100 / sink;
        break;
    case 'i':
        __builtin_trap();
    case 'k':
        raise(SIGUSR1);
        break;
    case 'h':
        pause();
        break;
    default:
        break;
    }
    return NULL;
}

static void exit_at_once(int number, siginfo_t *info, void *context)
{
    _exit(3);
}

static void raise_again(int number, siginfo_t *info, void *context)
{
    signal(number, SIG_DFL);
    raise(number);
}

static void abort_instead(int number, siginfo_t *info, void *context)
{
    abort();
}

static void recover(int number, siginfo_t *info, void *context)
{
    siglongjmp(recovery, 1);
}

// Two runs in five, by a count in a file that outlasts them.
static int is_my_turn(void)
{
    const char *path = getenv("MISHAPS_COUNT");
    EXPECT(path);
    int fd = open(path, O_WRONLY | O_APPEND);
    EXPECT(write(fd, ".", 1) == 1);
    return lseek(fd, 0, SEEK_CUR) % 5 < 2;
}

int main(int argc, char **argv)
{
    static struct input input;
    input = read_input(argc, argv);
    pthread_t thread;
    pid_t child;
    switch (input.bytes[1]) {
    case 'T':
        pthread_create(&thread, NULL, misbehave, input.bytes);
        return pthread_join(thread, NULL);
    case 'C':
        child = fork();
        if (child)
            return await_child(child) != 0;
        break;
    case 'E':
        on_signal(SIGSEGV, exit_at_once, 0);
        break;
    case 'R':
        on_signal(SIGSEGV, raise_again, 0);
        break;
    case 'B':
        on_signal(SIGSEGV, abort_instead, 0);
        break;
    case 'J':
        on_signal(SIGSEGV, recover, 0);
        if (!sigsetjmp(recovery, 1))
            probe();
        signal(SIGSEGV, SIG_DFL);
        break;
    case 'F':
        if (!is_my_turn())
            return 0;
        break;
    default:
        break;
    }
    misbehave(input.bytes);
    return 0;
}
