// The supervisor's judgement of the system calls that the filter cannot decide, because that takes
// following a pointer or knowing whose a process is. The kernel reads the arguments again
// afterwards, so another thread could change them in between: no accident does.
#pragma once

#include "sandbox/sandbox.h"

// Answers the call that waits at `listener`. The target's processes are our descendants.
void supervisor_answer(const struct sandbox *sandbox, int listener);
