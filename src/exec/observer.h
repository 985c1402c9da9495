// A look into the target's process just before its run ends, for backtraces and core files.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "abi/thread_state.h"

// All of this may come from the target, `pid` included.
struct held_process {
    enum hold_reason reason;
    pid_t pid;                          // at a time-out, the process below which the target's are
    const char *program;                // that it runs, if that was mapped by a loader of ours
    bool is_translated;                 // so the kernel's idea of its threads is not the target's
    const struct thread_state *threads; // those that are known; the first is to blame
    size_t thread_count;
    int signal, code; // as in siginfo_t; or 0
    uint64_t address;
};

// An observer with state embeds this as its first member. It may end a process that is not
// translated. One that is may be shown again, if it gets over a fault.
struct observer {
    void (*look)(struct observer *self, const struct held_process *held);
};
