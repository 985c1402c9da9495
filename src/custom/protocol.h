// What the fuzzer and a custom mutator's process share. Each wakes the other with a byte on a
// socket.
#pragma once

#include "abi/limits.h"
#include "base/error.h"
#include "base/input.h"

// The functions of AFL++'s interface that are called, without their prefix `afl_custom_`.
#define CUSTOM_HOOKS(X)                                                                            \
    X(INIT, init)                                                                                  \
    X(DEINIT, deinit) X(FUZZ, fuzz) X(FUZZ_COUNT, fuzz_count) X(SPLICE_OPTOUT, splice_optout)      \
        X(HAVOC, havoc_mutation) X(HAVOC_PROBABILITY, havoc_mutation_probability)                  \
            X(POST_PROCESS, post_process) X(INIT_TRIM, init_trim) X(TRIM, trim)                    \
                X(POST_TRIM, post_trim) X(QUEUE_GET, queue_get)                                    \
                    X(QUEUE_NEW_ENTRY, queue_new_entry)

#define HOOK_CONSTANT(constant, name) HOOK_##constant,
enum hook {
    CUSTOM_HOOKS(HOOK_CONSTANT) HOOK_COUNT
};

extern const char *const hook_names[HOOK_COUNT];

// Inputs that lie end to end. Pages that are never used cost nothing.
struct parcel {
    _Atomic uint32_t count;
    uint32_t sizes[BATCH_MAX_INPUTS];
    uint8_t bytes[2 * INPUT_MAX_SIZE];
};

struct exchange {
    enum hook hook;
    uint32_t wanted, max_size; // of mutants
    uint32_t entry, parent;    // ids in the queue; the second may be UINT32_MAX
    bool success;              // for HOOK_POST_TRIM
    struct parcel in;

    bool has[HOOK_COUNT];
    struct error refusal; // why the library cannot be used; or empty
    int64_t result;
    struct parcel out; // what was finished before a crash stays valid
};

bool parcel_has_room(const struct parcel *parcel);
// The parcel must have room, and the input at most INPUT_MAX_SIZE bytes.
void parcel_add(struct parcel *parcel, struct input input);
// Empty if there is no such input, or the other side has spoilt the sizes.
struct input parcel_get(const struct parcel *parcel, uint32_t index);
