// Translates a trace: the guest's instructions from one address on, into calls and along direct
// jumps, up to a branch that may go either way or to code that is translated already. The first run
// to get there extends it, so the cache holds the paths that are taken, in a row.
// Every instruction in it can be entered, so none is translated twice.
#pragma once

#include "translate/translator.h"

// Emits code that goes on at the guest's `address`, where `marked` is the group marked so far.
void trace_emit(struct translator *translator, uint64_t address, uint32_t marked);

// Makes `address` lead to a translation of these bytes, which checks that they are still there.
void trace_generated_code(struct translator *translator, uint64_t address,
                          struct code_sample sample);
