// Indirect jumps and calls. Each has an arm for every destination that it has had, which checks the
// destination, counts the edge and goes there. The first arm is inline; a table finds the others.
// Where the flags may be changed, a fast path that borrows no register stands in for the first.
#pragma once

#include "translate/instruction.h"
#include "translate/translator.h"

// Emits an indirect jump or call. It borrows rcx.
// `follows_add` if its destination has just been added up, as from a table, which spoils the flags.
void indirect_emit_branch(struct translator *translator, const struct instruction *branch,
                          bool follows_add);
// Emits a jump to GS_TARGET that makes no edge, for which rcx has been spilled.
void indirect_emit_dispatch(struct translator *translator);

// Gives the branch an arm for `target`, and translates that. Gives the arm's host address.
uint32_t indirect_add_arm(struct translator *translator, struct exit *exit, uint64_t target);
