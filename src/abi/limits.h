// The limits that both sides of the fork server know.
#pragma once

enum {
    INPUT_MAX_SIZE = 1 << 20, // bytes, as in AFL++
    BATCH_MAX_INPUTS = 32,    // amortises the hand-over, while the batch's edge sets fit in L2
    OPERAND_MAX_BYTES = 32,   // kept of each side of a comparison; longer keywords are rare
    OPERANDS_PER_SITE = 32,   // in one run: the first turns of a loop stand for the rest
};
