// Decides, for each system call of the guest's, who answers it and whether it can be undone.
#pragma once

#include "runtime/thread.h"

// Serves the call in the thread's registers.
void syscalls_serve(struct thread *thread);

// For a call whose effects we cannot follow: it waits for the snapshot, and ends the worker.
long syscalls_forward_unknown(struct thread *thread, struct syscall *call);
// For a call that sets something that a fork keeps, so that it is free before the snapshot.
long syscalls_forward_lasting(struct thread *thread, struct syscall *call);
// From now on the guest's input may be read where we cannot see: by a child, or by another name.
void syscalls_lose_sight(struct guest *guest);
