// A guest that forks before it takes its input, and leaves the work to the child: a daemon, or a
// server with a process for each connection.
//
// At a fork before the snapshot, a copy of the process tries the parent's way. If that only exits,
// or settles down to wait for something other than the session, the guest goes on as the child, and
// no run has to fork. Anything else ends the copy, and the snapshot is taken at the fork.
#pragma once

#include "runtime/thread.h"

long daemon_fork(struct thread *thread, struct syscall *call);
// In the copy, these do not return.
void daemon_note_exit(const struct guest *guest, int status);
void daemon_note_other_work(const struct guest *guest);
// Nor does this, unless the copy is only sleeping. All threads wait.
void daemon_note_waiting(struct guest *guest, bool is_for_ever);
long daemon_await_child(struct thread *thread, const struct syscall *call);
// setsid and setpgid.
long daemon_leave_group(struct thread *thread, struct syscall *call);
