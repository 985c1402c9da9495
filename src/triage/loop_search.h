// The loop that a thread does not leave: the outermost of those that still turn, in any frame.
#pragma once

#include "triage/crashed_process.h"
#include "triage/tracee.h"

// `sample` describes the thread, which is stopped. It alone runs on, for a fraction of a second.
// True if it has then stopped at the loop's first instruction, which for a recursion is that of a
// function.
bool loop_search(struct tracee *tracee, struct traced_thread *thread,
                 const struct crashed_process *sample);
