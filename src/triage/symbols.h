// What the modules' files say about a place in them: its function, its source line, its code.
// Separate debug files are found by build id and by debuglink, on this machine alone.
#pragma once

#include <Zydis/Zydis.h>

#include "model/cfg/fingerprint.h"
#include "model/cfg/functions.h"
#include "model/modules.h"
#include "triage/diagnosis.h"

// One line of a backtrace. The names are the target's own bytes; show them with care.
struct frame {
    const char *module; // its path; NULL if the address lies in none
    uint64_t address;   // as `objdump -d` shows it
    char *function;     // or NULL
    char *file;         // or NULL
    int line;
    bool inlined; // into the next frame, which has the same address
};

struct frame_list {
    struct frame *items;
    size_t count, capacity;
    size_t culprit; // if there is any frame: the first that is the program's own
};

struct symbols *symbols_open(const char *executable);
void symbols_close(struct symbols *symbols);

// A program that an argument names by a relative path runs as a copy in the target's directory.
// From here on its original is read. `directory` must outlive `symbols`.
void symbols_set_scratch(struct symbols *symbols, const char *directory);

// NULL if `path` is, or names no ELF file. The module and its path live as long as `symbols`.
const struct module *symbols_module(struct symbols *symbols, const char *path);

// Whether the place is in the loader or the C or C++ run-time, as a library or linked in. A fault
// there is the caller's.
bool symbols_is_run_time(struct symbols *symbols, struct code_place place);

// Whether its function is named as one of Rust's standard library.
bool symbols_is_rust_std(struct symbols *symbols, struct code_place place);
// Whether it is in the function at which its module starts.
bool symbols_is_entry(struct symbols *symbols, struct code_place place);
bool symbols_can_unwind(struct symbols *symbols, struct code_place place);

// The module's graph, which is made on first need and lives as long as `symbols`; or NULL.
const struct cfg *symbols_cfg(struct symbols *symbols, const char *path);
// Likewise, one for each function of a module that has a graph.
const struct fingerprint *symbols_fingerprints(struct symbols *symbols, const char *path);

// The function that holds the place, or NULL.
const struct extent *symbols_extent(struct symbols *symbols, struct code_place place);
// The address of the function that holds the place, or the place's own if that is unknown.
uint64_t symbols_function(struct symbols *symbols, struct code_place place);

bool symbols_decode(struct symbols *symbols, struct code_place place,
                    ZydisDisassembledInstruction *instruction);

// One copy of a function within another.
struct inlining {
    bool is_system; // from the system's headers
    bool is_shared; // its source file has further copies
    bool has_parameters, takes_pointer, gives_pointer, never_returns;
    unsigned instructions, branches, calls;
};

// Of those at the place, by debug information; the innermost has depth 0. False beyond the last.
bool symbols_inlining(struct symbols *symbols, struct code_place place, size_t depth,
                      struct inlining *inlining);

// Adds a frame for each place, and for each function that was inlined there.
void symbols_describe(struct symbols *symbols, const struct stack *stack,
                      struct frame_list *frames);
// Likewise for the culprit's place alone, which leaves the other modules' debug files unread.
void symbols_describe_culprit(struct symbols *symbols, const struct stack *stack,
                              struct frame_list *frames);
void frames_close(struct frame_list *frames);

// The place that a frame stands for: a return address lies past its call, perhaps in another line
// or function.
static inline struct code_place stack_place(const struct stack *stack, size_t index)
{
    struct code_place place = stack->places[index];
    place.address -= index > 0;
    return place;
}
