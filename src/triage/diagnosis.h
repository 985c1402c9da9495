// What is known of one crash: its kind, its place, and the marks by which its cause is recognised.
#pragma once

#include "exec/heap_fault.h"

// Roughly in falling order of harm. Stored marks follow from these numbers, so a new kind goes
// last.
enum bug_kind {
    BUG_WILD_JUMP,
    BUG_STACK_BUFFER_OVERFLOW,
    BUG_USE_AFTER_FREE,
    BUG_DOUBLE_FREE,
    BUG_INVALID_FREE,
    BUG_HEAP_OVERFLOW,
    BUG_BUFFER_OVERFLOW, // stopped by _FORTIFY_SOURCE
    BUG_HEAP_CORRUPTION, // noticed by the allocator
    BUG_INVALID_ACCESS,
    BUG_ILLEGAL_INSTRUCTION,
    BUG_NULL_DEREFERENCE,
    BUG_STACK_EXHAUSTION,
    BUG_DIVISION,
    BUG_ABORT,
    BUG_SIGNAL, // any other, or one whose place is unknown
    BUG_OUT_OF_MEMORY,
    BUG_PANIC, // or a fatal error of Go's
    BUG_EXIT,  // with a status that the user counts as a crash
    BUG_UNINITIALISED,
    BUG_GLOBAL_OVERFLOW,
    BUG_USE_AFTER_RETURN,
    BUG_MISMATCHED_FREE,
    BUG_OVERLAP,
    BUG_NEGATIVE_SIZE,
    BUG_SYSCALL_BUFFER,
    BUG_HANG,
    BUG_DEADLOCK,
    BUG_KINDS
};

enum access {
    ACCESS_UNKNOWN,
    ACCESS_READ,
    ACCESS_WRITE,
    ACCESS_EXECUTE,
};

enum severity {
    SEVERITY_LOW,    // ends the program, and no more
    SEVERITY_MEDIUM, // may disclose memory
    SEVERITY_HIGH,   // corrupts memory or steers execution
};

enum {
    CAUSE_MAX_MARKS = 8,
    STACK_MAX_PLACES = 32,
    USUAL_SCHEDULE = 1,
};

// Two crashes have the same cause if they share a mark. Marks do not depend on where modules are
// loaded, nor on the path that led to the bug.
struct cause {
    uint64_t marks[CAUSE_MAX_MARKS];
    size_t count;
};

// Innermost first. After the first, these are return addresses.
struct stack {
    struct code_place places[STACK_MAX_PLACES];
    size_t count;
    size_t helper;          // the first that is the program's own, not its run-time's
    size_t culprit;         // the same, or the caller of the helpers that start there
    size_t inlined_helpers; // at the culprit's place
};

static inline bool stack_has_helper(const struct stack *stack)
{
    return stack->culprit != stack->helper || stack->inlined_helpers;
}

// A line as the target itself names it: any bytes but NUL, and empty where unknown.
struct source_line {
    char function[128], file[256];
    int line;
};

struct diagnosis {
    enum bug_kind kind;
    enum access access;
    int signal;        // of the native run; 0 if that ends without one of its own
    bool by_checker;   // the kind and the places are the heap checker's
    uint32_t schedule; // that it needs, under the translator; or 0
    bool has_address;
    uint64_t address;     // that could not be accessed
    char instruction[96]; // at the first place, in Intel syntax; or empty
    char detail[320];     // printable; or empty
    struct stack where, allocated, freed;
    struct stack other_thread; // of a deadlock: one that waits at another place
    struct source_line raised; // for a panic: the culprit, which a stripped program still names
    int exit_status;           // for BUG_EXIT
    struct cause cause;
    bool is_placeless; // its place, if it has one, is no part of its cause
};

// Whether the run was stopped at the memory limit, so that each repeat is costly.
static inline bool diagnosis_is_flood(const struct diagnosis *diagnosis)
{
    return diagnosis->kind == BUG_OUT_OF_MEMORY && !diagnosis->signal;
}

// Whether native runs may rarely show it. Any deadlock is confirmed under the usual schedule.
static inline bool diagnosis_needs_schedule(const struct diagnosis *diagnosis)
{
    return diagnosis->schedule > (diagnosis->kind == BUG_DEADLOCK ? USUAL_SCHEDULE : 0);
}

static inline bool bug_kind_hangs(enum bug_kind kind)
{
    return kind == BUG_HANG || kind == BUG_DEADLOCK;
}

// Adds a clause to the diagnosis's detail, made printable, as far as there is room.
void diagnosis_note(struct diagnosis *diagnosis, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

// The kind that stands for all that one bug may show as.
enum bug_kind bug_kind_family(enum bug_kind kind);
const char *bug_kind_name(enum bug_kind kind); // "null dereference"
const char *bug_kind_id(enum bug_kind kind);   // "null-dereference"
unsigned bug_kind_cwe(enum bug_kind kind, enum access access);
bool reads_out_of_bounds(enum bug_kind kind, enum access access);
const char *access_name(enum access access); // "read"; NULL if unknown

enum severity diagnosis_severity(const struct diagnosis *diagnosis);
const char *severity_name(enum severity severity); // "low"

// "SIGSEGV", or "signal 40".
struct signal_name {
    char text[24];
};
struct signal_name signal_name(int signal);
