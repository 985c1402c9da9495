// Code that keeps a record of the calls in progress, and holds each epilogue to it. What a
// function takes back from its frame must be what its call left there.
#pragma once

#include "translate/instruction.h"
#include "translate/translator.h"

// Goes before the instruction's translation, and borrows rcx.
void heap_frames_emit(struct translator *translator, const struct instruction *instruction);
// Adds CALLEE_* to the innermost record. It changes the flags, so it is for a function's entry.
void heap_frames_emit_callee(struct emitter *out, uint8_t callee);
