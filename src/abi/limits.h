// The limits that both sides of the fork server know.
#pragma once

enum {
    INPUT_MAX_SIZE = 64 << 20,     // bytes
    USUAL_MAX_SIZE = 1 << 20,      // bytes, AFL++'s limit; an input above it is called large
    ARGUMENT_MAX_SIZE = 120 << 10, // of an input in argv or in a variable: Linux takes 128 KiB
    BATCH_MAX_INPUTS = 32,         // amortises the hand-over, while the batch's edge sets fit in L2
    LONG_BATCH_INPUTS = 256,       // for runs so short that the hand-over still counts
    BATCH_FULL_BYTES = 32 << 20,   // after which a batch takes no more inputs
    RUNS_PER_SAMPLE = 16,          // of which one has its edges, even if it is no news
    OPERAND_MAX_BYTES = 32,        // kept of each side of a comparison; longer keywords are rare
    OPERANDS_PER_SITE = 32,        // in one run: the first turns of a loop stand for the rest
};
