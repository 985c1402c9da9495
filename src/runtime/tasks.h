// Making and ending threads and processes, and the calls that name one. All run translated, and
// count into the same counters. Threads are the scheduler's until the kernel takes over.
#pragma once

#include "runtime/thread.h"

// clone, fork and vfork.
long tasks_clone(struct thread *thread, struct syscall *call);
long tasks_exit(struct thread *thread, struct syscall *call);

// getpid, gettid and getppid.
long tasks_identify(struct thread *thread, struct syscall *call);
// set_tid_address and set_robust_list.
long tasks_register(struct thread *thread, struct syscall *call);
// The calls that ask how a thread is scheduled, and those that say so.
long tasks_get_scheduling(struct thread *thread, struct syscall *call);
long tasks_set_scheduling(struct thread *thread, struct syscall *call);
// PR_GET_NAME and PR_SET_NAME.
long tasks_name(struct thread *thread, struct syscall *call);
// wait4 and waitid.
long tasks_await_child(struct thread *thread, struct syscall *call);

// What the kernel calls the thread that the guest knows by this id.
int tasks_kernel_id(struct guest *guest, int id);
