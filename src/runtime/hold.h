// Holds the guest still while the fuzzer looks into it, if the batch asks for that.
#pragma once

#include "runtime/thread.h"

// The checker has a finding, before the instruction at which it has left the cache.
void hold_at_finding(struct thread *thread);
// The arguments are those of a client's `signalled`.
void hold_at_signal(struct thread *thread, const siginfo_t *info, const greg_t *context);
void hold_at_deadlock(struct thread *thread);
