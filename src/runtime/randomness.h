// The guest gets the same random bytes in every run, so that hash seeds and temporary names repeat.
#pragma once

#include "runtime/buffers.h"

// From /dev/urandom.
long randomness_read(struct guest *guest, struct buffers buffers);
// getrandom.
long randomness_get(struct thread *thread, struct syscall *call);
// rdrand and rdseed: see EXIT_RANDOM.
void randomness_rdrand(struct thread *thread);
