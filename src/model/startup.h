// What the code that starts a program shows, even if it is stripped.
#pragma once

#include "model/image.h"

#define FUZZ_TARGET_FUNCTION     "LLVMFuzzerTestOneInput"
#define FUZZ_INITIALIZE_FUNCTION "LLVMFuzzerInitialize"
#define FUZZ_MUTATOR_FUNCTION    "LLVMFuzzerCustomMutator"
#define FUZZ_CROSS_OVER_FUNCTION "LLVMFuzzerCustomCrossOver"
#define FUZZ_HAVOC_FUNCTION      "LLVMFuzzerMutate"

// The addresses of the first two; each is 0 if there is none.
struct fuzz_target {
    uint64_t test_one_input, initialize;
};

// By its symbol, or as the entry point passes it to libc; or 0.
uint64_t startup_main(const struct image *image);

// The harness of a program whose main is libFuzzer's.
struct fuzz_target startup_libfuzzer_target(const struct image *image);

// The harness that the symbols name.
struct fuzz_target startup_named_target(const struct image *image);
