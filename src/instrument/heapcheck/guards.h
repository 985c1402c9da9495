// Code that keeps the marks in STACK_FILTER, on the words that guard a frame: its canary and its
// return address.
#pragma once

#include "translate/instruction.h"
#include "translate/translator.h"

// For just before a call, or a return. It uses rcx, which must have been spilled.
void heap_guards_emit_return_address(struct emitter *out, bool calls);

// These go before the instruction's translation, and emit nothing for most.

// For where a function sets or checks its canary.
void heap_guards_emit_canary(struct translator *translator, const struct instruction *instruction);
// For where rsp is loaded, which may end calls that never return.
void heap_guards_emit_rsp_load(struct translator *translator,
                               const struct instruction *instruction);
