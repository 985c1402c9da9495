// The code that tests whether an instruction touches undefined bits, and that marks new stack.
#pragma once

#include "instrument/definedness/shared.h"
#include "translate/translator.h"

// What all probes of one cache share: host addresses in its cold part. A zeroed struct has none.
struct probe_stubs {
    uint32_t marks_base;  // a constant
    uint32_t exits[2][2]; // to the runtime, by whether rcx and whether the flags were saved
};

void probes_emit(struct probe_stubs *probes, const struct cursor *at);
