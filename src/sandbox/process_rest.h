// Whether a process and its descendants have nothing left to do, as /proc shows them.
#pragma once

#include <sys/types.h>

enum activity {
    ACTIVITY_WAITING,  // every thread waits for something to happen
    ACTIVITY_SLEEPING, // likewise, but one at least waits only for time to pass
    ACTIVITY_BUSY,
};

// Anything but ACTIVITY_BUSY has held for all threads at one moment during the call.
enum activity process_activity(pid_t root);
