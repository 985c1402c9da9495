// What a campaign has learnt about its entries, as bytes: ranks, rounds, byte analyses, and what
// the parts of its host save. An entry is known by its contents. docs/reference.md describes the
// format.
#pragma once

#include "fuzz/host.h"

uint64_t checkpoint_hash(const struct entry *entry);

// The caller frees the bytes.
uint8_t *checkpoint_encode(const struct corpus *corpus, const struct host *host,
                           const struct analysis_options *analysis, size_t *size);

// Gives each entry of a corpus that has not been fuzzed what the checkpoint says of it. Analyses
// are left out unless they were made as `options` would make them. Damaged bytes change nothing,
// and `why` then says what is wrong with them.
bool checkpoint_apply(struct corpus *corpus, const struct host *host,
                      const struct fuzzer_options *options, const uint8_t *bytes, size_t size,
                      struct error *why);
