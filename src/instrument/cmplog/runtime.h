// The runtime's part in filling the tape: whatever has to follow a pointer that may be wild.
#pragma once

#include "runtime/thread.h"

// Serves EXIT_OPERANDS.
void recorder_serve(const struct thread *thread);

void recorder_begin_run(void);
// Gives the run's part of the tape.
struct tape_span recorder_end_run(void);
// Whether the fuzzer has to read the tape before another run fits.
bool recorder_is_full(void);
