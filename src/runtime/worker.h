// The snapshot, and the runs that start from it.
//
// The guest runs once up to the first system call that needs an input, or that the kernel has to
// take over for (release.h). There the process becomes the fork server, and each run starts by
// making that call.
#pragma once

#include "runtime/thread.h"

// Takes the snapshot. Returns only in workers, with their first input, and gives SYSCALL_AGAIN.
// Other threads may get turns first, as from the scheduler's functions.
long worker_start(struct thread *thread);
long worker_start_now(struct thread *thread);
// The code that the snapshot is in has been translated anew.
void worker_leave_old_code(struct guest *guest);

// exit_group, and the last thread's exit: goes back to the snapshot with the next input if it can,
// and exits if not.
long worker_exit(struct thread *thread, struct syscall *call);
