// Which frame of a backtrace is the culprit. The run-time never is. Nor is a helper that only does
// what its callers tell it to: an accessor, a wrapper of malloc or free, a `die` function.
#pragma once

#include "triage/symbols.h"

// What the innermost frames were doing.
enum action {
    ACTION_ACCESSING,
    ACTION_ALLOCATING,
    ACTION_FREEING,
    ACTION_ENDING, // the program, by an abort, an exit or a signal to itself
};

// Fills the stack, and blames its first frame outside the run-time.
void blame_fill(struct stack *stack, const struct code_place *places, size_t count,
                struct symbols *symbols);

// For where no symbol shows glibc's abort. `depth` of its frames lie between that and the program.
void blame_caller_of_abort(struct stack *stack, size_t depth, struct symbols *symbols);

// Moves the blame from helpers with several callers to the caller.
void blame_past_helpers(struct stack *stack, enum action action, struct symbols *symbols);

// Likewise for ACTION_ENDING, and past Rust's standard library.
void blame_ending(struct stack *stack, struct symbols *symbols);

// Blames the frame that called Rust's panic machinery, and gives the number of frames in that.
size_t blame_panic(struct stack *stack, struct symbols *symbols);
