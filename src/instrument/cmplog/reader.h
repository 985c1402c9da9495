// Turns the cmp map into the operands of a batch's runs. The target can write anything in the cmp
// map, so every record is checked; what makes no sense ends its run's log.
#pragma once

#include "exec/operands.h"
#include "instrument/cmplog/shared.h"
#include "instrument/cmplog/sites.h"
#include "instrument/edges/slots.h"

// A zeroed struct with the first three fields set is ready for use.
struct cmplog_reader {
    struct sites *sites;
    const struct slots *slots;
    const struct space *space;

    struct operands *items; // of the runs, one after another; its user resets `count`
    size_t count, capacity;
};

void cmplog_reader_close(struct cmplog_reader *reader);

// Appends the operands of a run whose edges have been named, and gives their number.
size_t cmplog_reader_read(struct cmplog_reader *reader, const struct cmp_map *cmp_map,
                          struct cmp_map_span span);
