// Getting a signal from the kernel to the guest's handler, and the guest back from it.
#pragma once

#include "runtime/thread.h"

// The handler that the kernel knows.
void delivery_catch(int number, siginfo_t *info, void *context);

long delivery_return(struct thread *thread, struct syscall *call);

// The thread is exiting: if it does so from the handler of a crash, that is still a crash.
void delivery_note_exit(const struct thread *thread);

// The last point at or before a host address, or NULL outside the code that has points.
const struct point *delivery_point_before(uint64_t host);
