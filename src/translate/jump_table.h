// Recognises the code that a compiler makes of a switch.
#pragma once

#include "translate/instruction.h"

// The register by which the instruction indexes a jump table, or NO_REGISTER:
//      jmp   [table + index * 8]               movsxd rax, [table + index * 4]
//                                              add   rax, table
//                                              jmp   rax
unsigned jump_table_index(const struct space *space, const struct instruction *instruction);
