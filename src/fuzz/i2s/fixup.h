// An edit for one check may break an earlier one, which compares a checksum or a length in the
// input with what the program has worked out. A fix-up passes that check again.
#pragma once

#include "fuzz/i2s/field.h"

// Whether the run found a number of some substance in its input equal to one that it had worked
// out.
bool has_checksum(struct operand_log log, struct input input, struct random *random);

// Compares the entry's log with that of an edited `input`, and gives edits of the latter for the
// last such check that no longer holds. Returns their number.
uint32_t fixup(struct operand_log before, struct operand_log after, struct input input,
               struct random *random, struct edit edits[MAX_FIELDS]);
