// Makes a guest instruction mean the same at a host address.
#pragma once

#include "translate/emit.h"
#include "translate/instruction.h"

// The register that relocate_copy will borrow for this instruction, or NO_REGISTER.
unsigned relocate_borrows(const struct instruction *instruction);
// Emits an instruction that is no branch.
void relocate_copy(struct emitter *out, const struct instruction *instruction);
// Emits `mov rcx, operand` for an indirect jump or call.
void relocate_branch_operand(struct emitter *out, const struct instruction *instruction);
// cmp operand, value; for an operand that is near.
void relocate_branch_compare(struct emitter *out, const struct instruction *instruction,
                             uint32_t value);
