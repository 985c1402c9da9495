// Follows execve: the process becomes a new runtime, which loads the new program. A wrapper that
// execs before it touches the input does so once, ahead of the snapshot.
#pragma once

#include "runtime/thread.h"

// Descriptors of ours that stay open in the guest's process, above any that it is likely to use.
enum {
    KEPT_SHARED_FD = 1000,
    KEPT_PROGRAM_FD = 1001, // only across an exec: the program to load
};

long exec_execve(struct thread *thread, struct syscall *call);
long exec_execveat(struct thread *thread, struct syscall *call);
