// A misuse of memory, as the heap checker saw it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum heap_fault_kind {
    HEAP_OVERFLOW, // before the block's start, too
    HEAP_USE_AFTER_FREE,
    HEAP_DOUBLE_FREE,
    HEAP_INVALID_FREE,
    HEAP_STACK_OVERFLOW, // of a buffer, over a canary, a return address or a saved register
    HEAP_GLOBAL_OVERFLOW,
    HEAP_USE_AFTER_RETURN,
    // The lesser faults, which leave memory whole. The run goes on, lest they hide a worse one.
    HEAP_UNINITIALISED, // a value from memory that nothing has written, on the heap or the stack
    HEAP_MISMATCHED_FREE,
    HEAP_OVERLAP, // of the two sides of a copy
    HEAP_NEGATIVE_SIZE,
    HEAP_SYSCALL_BUFFER, // is not all there, though the kernel did not touch what is missing
    HEAP_FAULT_KINDS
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
    uint64_t address, size; // of the access; for a free, the pointer and 0
    // The nearest block or global; both 0 if there is none. For an overlap, the source. For a
    // negative size, 0 and that. For a frame, the canary and its size, or the return address and 0.
    uint64_t block, block_size;
    size_t owner; // of that frame: an index into `where`
    // For HEAP_UNINITIALISED, which has no access. The value comes from the block; or, if there is
    // none, from the frame of the function that `allocated` is in.
    enum undefined_use use;
    struct backtrace where, allocated, freed;

    // For a lesser fault.
    uint32_t group;                  // shared by those that the checker first met in one run; or 0
    const struct heap_fault *others; // of the same run
    size_t other_count;
};

// What was done to which memory, as in "a read of 1 byte at...". The caller frees it.
char *heap_fault_detail(const struct heap_fault *fault);
// One line, without the backtraces. The caller frees it.
char *heap_fault_summary(const struct heap_fault *fault);

// For when a run of the checker comes back without `heap_checked`.
#define NO_ALLOCATOR_MESSAGE                                                                       \
    "the heap is not checked: the target has no symbol for malloc, and no allocator of glibc's "   \
    "or musl's; name its own with --allocator"
