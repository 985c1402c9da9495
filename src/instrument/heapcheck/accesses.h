// Code that tests each access against the shadow, whose layout is in shared.h.
#pragma once

#include "instrument/heapcheck/shared.h"
#include "translate/translator.h"

void heap_accesses_emit(const struct cursor *at);

// Asks the runtime, which comes back to `resume` with the guest's rcx. That must have been spilled.
void heap_emit_query(struct emitter *out, union heap_query query, uint32_t resume);
// Spills rcx and asks.
void heap_emit_query_always(struct translator *translator, union heap_query query);
