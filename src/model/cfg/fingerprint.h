// Hashes by which code is recognised in another build. They come from the file alone, and depend
// on no address, no padding, and no symbol that stripping removes.
#pragma once

#include "model/cfg/cfg.h"

// Each hash is 0 if there is nothing to go into it.
struct fingerprint {
    // The instructions in order, with the constants and strings that they name. It lasts while the
    // source, the compiler and its options do.
    uint64_t code;
    // What is computed, compared and called, without the order, the registers, the copies between
    // those, the offsets of fields, or what may be a line number. So it also outlasts edits
    // elsewhere in the source.
    uint64_t operations;
    // The strings and imports. It outlasts most edits and changes of compiler, but is often shared.
    uint64_t mentions;
};

struct fingerprint block_fingerprint(const struct cfg *cfg, uint32_t index);

// Also takes in how the blocks are joined. `blocks` receives those of the function's own blocks,
// from its first on, unless it is NULL.
struct fingerprint function_fingerprint(const struct cfg *cfg, uint32_t index,
                                        struct fingerprint *blocks);
