// Pipes and sockets that many programs make and never use: a pipe for a signal handler to write to,
// and glibc's attempt to reach nscd. Each is only an entry in the descriptor table, and so needs
// no undoing. Any real use releases the table, which is when the kernel makes them.
#pragma once

#include "runtime/descriptors.h"

// pipe and pipe2.
long deferred_files_pipe(struct thread *thread, struct syscall *call);
long deferred_files_socket(struct thread *thread, struct syscall *call);
long deferred_files_connect(struct thread *thread, struct syscall *call);

static inline bool is_deferred(const struct file *file)
{
    return file && (file->kind == FILE_PIPE || file->kind == FILE_SOCKET);
}

// Turns every deferred file into one of the kernel's.
void deferred_files_create(struct descriptors *all);
