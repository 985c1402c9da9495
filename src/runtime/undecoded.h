// Bytes that the translator cannot decode are either no instruction or a newer one than it knows.
// The CPU decides, in a single step: if it rejects them the guest gets its SIGILL, and if not the
// run is lost, since we cannot tell what they did. gs.h has the code that this works on.
#pragma once

#include <sys/ucontext.h>

#include "runtime/thread.h"

// Takes each fault, with the point before it or NULL. False if the fault is the guest's.
bool undecoded_absorbs(struct thread *thread, const struct point *point, siginfo_t *info,
                       greg_t *regs);
