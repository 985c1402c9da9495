// For INSTRUMENT_OPERANDS: emits the code that puts an instruction's operands on the tape.
#pragma once

#include "instrument/cmplog/idioms.h"
#include "translate/translator.h"

// Outlives the translator's caches. A zeroed struct is ready for use.
struct taps {
    struct sites sites;
    struct idioms idioms;
};

void taps_close(struct taps *taps);

// Emits what goes ahead of the instruction, if anything, and says so. `marked` is as for a point.
bool taps_emit(struct translator *translator, const struct instruction *instruction,
               uint32_t marked);
