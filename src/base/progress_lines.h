// Lines that say how far a long job has come, at a pace that suits a log as well as a terminal.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"

enum {
    PROGRESS_FIRST_MS = 1000,
    PROGRESS_SLOWDOWN = 4, // a line comes after this fraction of the time so far, if that is longer
};

// A zeroed struct starts at the first call.
struct progress_lines {
    uint64_t started_ms, next_ms;
};

static inline uint64_t progress_lines_elapsed_ms(struct progress_lines *pace)
{
    uint64_t now_ms = clock_micros() / 1000;
    if (!pace->started_ms)
        *pace = (struct progress_lines){now_ms, PROGRESS_FIRST_MS};
    return now_ms - pace->started_ms;
}

static inline bool progress_lines_due(struct progress_lines *pace)
{
    uint64_t elapsed_ms = progress_lines_elapsed_ms(pace),
             pause_ms = elapsed_ms / PROGRESS_SLOWDOWN;
    if (elapsed_ms < pace->next_ms)
        return false;
    pace->next_ms = elapsed_ms + (pause_ms > PROGRESS_FIRST_MS ? pause_ms : PROGRESS_FIRST_MS);
    return true;
}
