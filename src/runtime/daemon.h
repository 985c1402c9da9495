// A guest that goes into the background before it touches its input.
//
// At a fork before the snapshot, a copy of the process tries the parent's way. If that does nothing
// but exit, the guest goes on as the child, and no run has to fork. Anything else ends the copy,
// and the snapshot is taken at the fork.
#pragma once

#include "runtime/thread.h"

long daemon_fork(struct thread *thread, struct syscall *call);
// In the copy, these do not return.
void daemon_note_exit(const struct guest *guest, int status);
void daemon_note_other_work(const struct guest *guest);
long daemon_await_child(struct thread *thread);
// setsid and setpgid.
long daemon_leave_group(struct thread *thread, struct syscall *call);
