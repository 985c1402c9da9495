// Takes a little more than the sandbox allows of what the input's first byte names, and no more.
// If it gets all of that, and the second byte is '+', it holds on until it is stopped.
#include <pthread.h>

#include "guest.h"

enum {
    MB = 1 << 20,
    TASKS = 1100,
    MEMORY_MB = 2100,
    FILES = 17000,
    LARGE_FILES = 5,
    LARGE_FILE_MB = 110,
    HOLD_SECONDS = 20,
};

static void *hold(void *unused)
{
    sleep(HOLD_SECONDS);
    return NULL;
}

static int start_threads(void)
{
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 16 * PAGE);
    for (int i = 0; i < TASKS; i++)
        if (pthread_create(&(pthread_t){0}, &small, hold, NULL) != 0)
            return 0;
    return 1;
}

static int start_processes(void)
{
    for (int i = 0; i < TASKS; i++) {
        pid_t child = fork();
        if (child == 0)
            _exit(hold(NULL) != NULL);
        if (child < 0)
            return 0;
    }
    return 1;
}

static char *reserve(size_t megabytes)
{
    return mmap(NULL, megabytes * MB, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

static int take_memory(void)
{
    const size_t size = (size_t)MEMORY_MB * MB;
    volatile char *block = reserve(MEMORY_MB);
    if (block == MAP_FAILED)
        return 0;
    madvise((void *)block, size, MADV_HUGEPAGE); // they are quicker to fill
    for (size_t at = 0; at < size; at += PAGE)
        block[at] = 1;
    return 1;
}

static int make_files(int count, off_t size)
{
    for (int i = 0; i < count; i++) {
        char name[16];
        snprintf(name, sizeof name, "%d", i);
        int fd = creat(name, 0600);
        if (fd < 0 || (size && posix_fallocate(fd, 0, size) != 0))
            return 0;
        close(fd);
    }
    return 1;
}

static int take(unsigned char what)
{
    switch (what) {
    case 't':
        return start_threads();
    case 'p':
        return start_processes();
    case 'm':
        return take_memory();
    case 'r': // reserves a terabyte, as a sanitizer does
        return reserve(MB) != MAP_FAILED;
    case 'f':
        return make_files(FILES, 0);
    case 's':
        return make_files(LARGE_FILES, (off_t)LARGE_FILE_MB * MB);
    default:
        return 1;
    }
}

int main(int argc, char **argv)
{
    struct input input = read_input(argc, argv);
    int got_all = take(input.bytes[0]);
    if (got_all && input.bytes[1] == '+')
        hold(NULL);
    puts(got_all ? "flood done" : "flood refused");
    return 0;
}
