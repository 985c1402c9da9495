// Threads and child processes that the kernel runs, as all are once it has taken over.
#pragma once

#include "runtime/thread.h"

long kernel_tasks_clone(struct thread *thread, struct syscall *call);

// Makes a thread of the kernel's for each of the scheduler's but this one. They have all signals
// blocked, and wait for kernel_tasks_let_go.
void kernel_tasks_make_real(struct thread *thread);
void kernel_tasks_let_go(struct guest *guest);
