// poll and select.
#pragma once

#include "runtime/thread.h"

// poll and ppoll.
long polls_poll(struct thread *thread, struct syscall *call);
// select and pselect6.
long polls_select(struct thread *thread, struct syscall *call);

// The deadline for a time-out in milliseconds, which is none if negative.
uint64_t polls_deadline(const struct guest *guest, int milliseconds);
