// The heap checker's part in the runtime. None of it does anything under another instrument.
#pragma once

#include "runtime/thread.h"

// In a new program, and in each thread that it starts.
void heap_open(struct thread *thread);
void heap_adopt(struct thread *thread);

// Around a fork, so that the child finds the allocator at rest.
void heap_lock(void);
void heap_unlock(void);

// A signal handler will return as if it had been called from `place`, with this stack pointer.
void heap_enter_handler(struct thread *thread, uint64_t stack, uint64_t place);

// Serves EXIT_HEAP.
void heap_serve(struct thread *thread);
// Checks the buffers of the system call in the registers, which has given `result`.
void heap_check_syscall(struct thread *thread, long result);
