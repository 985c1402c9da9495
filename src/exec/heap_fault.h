// A misuse of the heap, as the heap checker saw it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum heap_fault_kind {
    HEAP_OVERFLOW, // before the block's start, too
    HEAP_USE_AFTER_FREE,
    HEAP_DOUBLE_FREE,
    HEAP_INVALID_FREE,
    HEAP_STACK_OVERFLOW, // of a buffer, over the return address or a saved register
    HEAP_UNINITIALISED,  // a value from memory that nothing has written, on the heap or the stack
};

// What depends on such a value.
enum undefined_use {
    USE_IN_BRANCH,
    USE_IN_ADDRESS,
    USE_IN_SYSCALL,
    USE_IN_CALL, // of the allocator or a string routine
    UNDEFINED_USES
};

enum {
    BACKTRACE_MAX_FRAMES = 16
};

// An instruction, by its module's path and its ELF virtual address. No path means no module.
struct code_place {
    const char *path;
    uint64_t address;
};

// Innermost first: the instruction itself, then return addresses.
struct backtrace {
    struct code_place frames[BACKTRACE_MAX_FRAMES];
    size_t count;
};

struct heap_fault {
    enum heap_fault_kind kind;
    bool writes;
    uint64_t address, size;     // of the access; for a free, the pointer and 0
    uint64_t block, block_size; // the nearest block; both 0 if there is none
    // For HEAP_UNINITIALISED, which has no access. The value comes from the block; or, if there is
    // none, from the frame of the function that `allocated` is in.
    enum undefined_use use;
    struct backtrace where, allocated, freed;
};

// For HEAP_UNINITIALISED: what depends on the value, and where that is from. The caller frees it.
char *heap_fault_describe_use(const struct heap_fault *fault);
// One line, without the backtraces. The caller frees it.
char *heap_fault_summary(const struct heap_fault *fault);

#define OVERRUN_FRAME_MESSAGE "the return address or a saved register was overwritten"

// For when a run of the checker comes back without `heap_checked`.
#define NO_ALLOCATOR_MESSAGE                                                                       \
    "the heap is not checked: no symbol says where the target's malloc is, as in a static "        \
    "program that has been stripped; a dynamic or unstripped build can be checked"
