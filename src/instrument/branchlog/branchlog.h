// For --trace pt-soft: code that logs each transfer of control that Intel PT would report.
//
// The entry is written ahead of the branch's own translation, by code that works out for itself
// where the branch will go. So it does not matter how branches are linked; and since signals come
// only at points, an entry and its branch happen together or not at all.
//
// These emit nothing unless setup.log_transfers is set.
#pragma once

#include "translate/instruction.h"
#include "translate/translator.h"

// Goes between an instruction's point and its translation. It leaves out indirect branches.
void transfers_emit_departure(struct translator *translator, const struct instruction *instruction);
// These go right after a point that borrows rcx, and no other point may come before the branch.
void transfers_emit_indirect(struct translator *translator, const struct instruction *branch);
void transfers_emit_return(struct translator *translator);
// Goes where the guest comes back from the runtime, to `address`.
void transfers_emit_arrival(struct translator *translator, uint64_t address);
// Goes at the head of the dispatcher.
void transfers_emit_dispatch(struct translator *translator);
