// The locks and leases that the process holds on files, for when they must be taken again: a fork
// does not inherit record locks, and closing any descriptor of a file drops them.
#pragma once

#include <fcntl.h>

#include "runtime/bare.h"

struct locks {
    struct held_lock {
        int fd;
        int command; // of fcntl; 0 for flock
        struct flock extent;
    } held[16];
    size_t count;
};

// Adds those that are held through `fd`, to be taken again through `later_fd`.
void locks_note(struct locks *locks, int fd, int later_fd);
void locks_take(const struct locks *locks);
// Drops what would outlast the process, because others share the open file description.
void locks_drop(int fd);
