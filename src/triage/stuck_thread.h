// Which of the target's threads a time-out is most likely due to, by what /proc shows.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

// Each may be the cause of those before it.
enum thread_doing {
    DOING_NOTHING, // it is gone
    DOING_WAIT_FOR_CHILD,
    DOING_WAIT_FOR_THREAD,
    DOING_WAIT,
    DOING_WORK,
};

struct stuck_thread {
    pid_t pid, id;
    enum thread_doing doing;
    long call;      // the system call in which it waits; or -1
    uint64_t ticks; // of CPU time so far
};

// Among the descendants of `root`.
struct stuck_thread stuck_thread_find(pid_t root);
