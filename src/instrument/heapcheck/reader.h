// Turns what the runtime wrote about a heap fault into a struct heap_fault.
#pragma once

#include "exec/executor.h"
#include "instrument/heapcheck/shared.h"
#include "translate/space.h"

// False if there is no report, or one that makes no sense: the target can write there too.
bool heap_report_read(const struct heap_report *report, const struct space *space,
                      struct heap_fault *fault);
