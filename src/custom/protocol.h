// What the fuzzer and a custom mutator's process share. Each wakes the other with a byte on a
// socket.
#pragma once

#include "abi/limits.h"
#include "base/error.h"
#include "base/input.h"

// The functions of AFL++'s interface that are called.
enum hook {
    HOOK_INIT,
    HOOK_DEINIT,
    HOOK_FUZZ,
    HOOK_FUZZ_COUNT,
    HOOK_SPLICE_OPTOUT,
    HOOK_HAVOC,
    HOOK_HAVOC_PROBABILITY,
    HOOK_POST_PROCESS,
    HOOK_INIT_TRIM,
    HOOK_TRIM,
    HOOK_POST_TRIM,
    HOOK_QUEUE_GET,
    HOOK_QUEUE_NEW_ENTRY,
    HOOK_COUNT
};

extern const char *const hook_names[HOOK_COUNT];

// Inputs that lie end to end. Pages that are never used cost nothing.
struct parcel {
    _Atomic uint32_t count;
    uint32_t sizes[BATCH_MAX_INPUTS];
    uint8_t bytes[2 * INPUT_MAX_SIZE];
};

struct custom_exchange {
    enum hook hook;
    uint32_t wanted, max_size; // of mutants
    uint32_t entry, parent;    // ids of queue files; the second may be UINT32_MAX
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
