// Emits the code that puts an instruction's operands in the cmp map.
#pragma once

#include "instrument/cmplog/idioms.h"
#include "translate/translator.h"

// Outlives the translator's caches. A zeroed struct is ready for use.
struct cmplog_probes {
    struct sites sites;
    struct idioms idioms;
};

void cmplog_probes_close(struct cmplog_probes *probes);

void cmplog_probes_emit(struct cmplog_probes *probes, const struct cursor *at);
