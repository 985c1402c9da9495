// Futexes between the scheduler's threads.
#pragma once

#include "runtime/thread.h"

long futexes_serve(struct thread *thread, struct syscall *call);
// Does what the kernel does for a thread that exits: gives up its robust mutexes, and clears its
// id.
void futexes_note_exit(struct thread *thread);
