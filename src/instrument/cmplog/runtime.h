// The runtime's part in filling the cmp map: whatever has to follow a pointer that may be wild.
#pragma once

#include "runtime/thread.h"

// Serves EXIT_OPERANDS.
void cmplog_runtime_serve(const struct thread *thread);

void cmplog_runtime_begin_run(void);
// Gives the run's part of the cmp map.
struct cmp_map_span cmplog_runtime_end_run(void);
// Whether the fuzzer has to read the cmp map before another run fits.
bool cmplog_runtime_is_full(void);
