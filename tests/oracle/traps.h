// Lets untraced code run at full speed: while it does, every byte of traced code is a breakpoint.
#pragma once

#include "layout.h"

// The code that they have replaced.
struct traps {
    uint8_t *code[LAYOUT_MAX_CODE];
};

// `memory` is the process's /proc/PID/mem.
void traps_set(struct traps *traps, const struct layout *layout, int memory);
// Does no harm if the process has ended.
void traps_clear(struct traps *traps, const struct layout *layout, int memory);
