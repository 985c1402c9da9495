// Code that tests each access against the shadow, whose layout is in shared.h.
#pragma once

#include "instrument/heapcheck/shared.h"
#include "translate/translator.h"

// What is known of the target that decides how an access is tested.
struct access_rules {
    bool has_global_marks;
    bool scans_by_words; // the instruction may be in a string routine that has no symbol
};

void heap_accesses_emit(const struct cursor *at, struct access_rules rules);

// lea rcx, operand
void heap_emit_address(struct emitter *out, const ZydisDecodedOperandMem *memory);
// Whether that can be done for this operand.
bool heap_can_address(const ZydisDecodedOperand *operand);

// Asks the runtime, which comes back to `resume` with the guest's rcx. That must have been spilled.
void heap_emit_query(struct emitter *out, union heap_query query, uint32_t resume);
// Spills rcx and asks.
void heap_emit_query_always(struct translator *translator, union heap_query query);
