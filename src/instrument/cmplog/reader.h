// Turns the tape into the operands of a batch's runs. The target can write anything on the tape, so
// every record is checked; what makes no sense ends its run's log.
#pragma once

#include "abi/cmp_map.h"
#include "exec/operands.h"
#include "instrument/cmplog/sites.h"
#include "instrument/edges/slots.h"

// A zeroed struct with the first three fields set is ready for use.
struct playback {
    struct sites *sites;
    const struct slots *slots;
    const struct space *space;

    struct operands *items; // of the runs, one after another; its user resets `count`
    size_t count, capacity;
};

void playback_close(struct playback *playback);

// Appends the operands of a run whose edges have been named, and gives their number.
size_t playback_read(struct playback *playback, const struct tape *tape, struct tape_span span);
