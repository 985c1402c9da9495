// For the heap checker: code that tests each access against the shadow, and stops at the routines
// that the runtime has to see. abi/heapcheck.h has the layout.
#pragma once

#include "translate/instruction.h"
#include "translate/translator.h"

// Goes between an instruction's point and its translation, and borrows rcx. Emits nothing under
// another instrument.
void heap_checks_emit(struct translator *translator, const struct instruction *instruction);

// Asks the runtime, which comes back to `resume` with the guest's rcx. That must have been spilled.
void heap_emit_query(struct emitter *out, union heap_query query, uint32_t resume);
