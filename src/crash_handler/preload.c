// The crash handler as a library for LD_PRELOAD. It stands in front of a few of libc's functions,
// so that the target's own handlers run after ours, every thread has a stack for signals, and a
// crash under another root directory can be placed.
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "crash_handler/crash_handler.h"
#include "crash_handler/interpose.h"
#include "crash_handler/launcher.h"
#include "crash_handler/panics.h"
#include "runtime/bare.h"

__attribute__((constructor)) static void on_load(void)
{
    struct crash_dump *dump = crash_handler_open();
    if (!dump)
        return;
    launcher_open(dump);
    panics_watch(dump);
}

__attribute__((destructor)) static void on_unload(void)
{
    crash_handler_note_exit();
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved

EXPORTED int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    if (!crash_handler_watches(number))
        return NEXT(sigaction)(number, action, old);
    struct sigaction previous = *crash_handler_target_action(number);
    if (action)
        *crash_handler_target_action(number) = *action;
    if (old)
        *old = previous;
    return 0;
}

EXPORTED sighandler_t signal(int number, sighandler_t handler)
{
    if (!crash_handler_watches(number))
        return NEXT(signal)(number, handler);
    sighandler_t previous = crash_handler_target_action(number)->sa_handler;
    *crash_handler_target_action(number) = (struct sigaction){.sa_handler = handler};
    return previous;
}

EXPORTED int chroot(const char *path)
{
    crash_handler_note_chroot();
    return NEXT(chroot)(path);
}

struct launch {
    void *(*start)(void *);
    void *argument;
};

static void *run_thread(void *page)
{
    struct launch launch = *(struct launch *)page;
    sys(munmap, page, sizeof launch);
    void *stack = crash_handler_add_stack(), *result = launch.start(launch.argument);
    crash_handler_drop_stack(stack);
    return result;
}

// A page of its own carries the launch, because malloc would disturb the target's heap.
EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                            void *(*start)(void *), void *argument)
{
    long page = sys(mmap, NULL, sizeof(struct launch), PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (page < 0)
        return EAGAIN;
    *(struct launch *)page = (struct launch){start, argument};
    int failure = NEXT(pthread_create)(thread, attributes, run_thread, (void *)page);
    if (failure)
        sys(munmap, page, sizeof(struct launch));
    return failure;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
