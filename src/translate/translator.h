// Turns the guest's code into the same code with its clients' instrumentation.
//
// It runs in the fuzzer's process and writes to the shared cache. Translated code that has nowhere
// to go leaves by an exit; the translator then translates the destination and links the two, so
// that the exit is never taken again, by this worker or any later one.
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "translate/entries.h"
#include "translate/instrumenter.h"

#define OVERWRITTEN_MESSAGE "the target wrote over the memory that it shares with the fuzzer"

enum exit_kind {
    EXIT_DIRECT,      // a branch to `target`
    EXIT_INDIRECT,    // the indirect branch at `source` has a new destination
    EXIT_RETURN,      // a return to an address that has no landing pad
    EXIT_STALE,       // the generated code at `target` has changed
    EXIT_UNSUPPORTED, // the instruction at `source` cannot be translated
    EXIT_UNDECODED,   // the CPU has not rejected the bytes at `source`, which we cannot decode
};

struct exit {
    enum exit_kind kind;
    uint64_t source, target;
    bool may_use_flags; // an indirect branch may, to compare its destination
    bool can_invert;    // a conditional branch leads to it, and a jump for the other way follows
    bool has_room;      // its room for an arm is empty
    uint32_t stub;      // the cold code that takes this exit
    uint32_t link;      // what leads to the stub; 0 once that is gone
    uint32_t slot;      // of a direct branch's edge
    uint32_t marked;    // the group that is marked on the way here
    uint32_t fast_path; // the link that skips the room for a fast path, or 0
    uint32_t arms;      // an indirect branch's known destinations
    uint32_t table;     // where its arms after the first are looked up: an index into cache.tables
};

struct translator {
    struct shared *shared;
    const struct space *space;
    struct instrumenter *instrumenters[CLIENT_COUNT];
    size_t instrumenter_count;
    struct instrumenter *counter, *tracer; // those with `find_slot` and `indirect`; or NULL
    // If set, the address of __cxa_atexit. Untraced late libraries then register no destructors:
    // loaded once for all runs, they would otherwise be torn down in every one.
    uint64_t at_exit;
    bool target_has_threads; // or children, which may be anywhere in the cache while one asks
    uint32_t does_nothing;   // a function that returns 0
    struct emitter hot, cold;
    uint32_t tables_used;
    uint32_t foreign_blocks; // translated from code that lies in no module
    uint32_t slot_count;     // one more than the highest so far
    struct exit *exits;
    size_t exit_count, exit_capacity;
    struct entries entries;
    struct map versions; // generated code, by address and hash, to a host address
    struct map pads;     // return addresses that have a landing pad
    struct map careful;  // a return bucket to the link of its last pad that keeps the flags
};

// Starts with an empty cache, whatever `shared` held.
void translator_open(struct translator *translator, struct shared *shared,
                     const struct space *space, struct instrumenter *const *instrumenters,
                     size_t count);
void translator_close(struct translator *translator);

// Has all code translated anew, with ticks. The old code stays, but no new code leads to it.
void translator_add_ticks(struct translator *translator);

// The slot of the edge between two guest addresses, or NO_SLOT if it is not counted.
uint32_t translator_slot(struct translator *translator, uint64_t from, uint64_t to);

// False once the cache is too full to be sure of room for another answer.
bool translator_has_room(const struct translator *translator);
// Whether more of the code so far lies in no module than in traced ones, as in a packed program.
bool translator_is_mostly_outside_modules(const struct translator *translator);

// The guest's bytes at a destination that is in no module. None means that it is not executable.
struct code_sample {
    const uint8_t *bytes;
    size_t size;
};

// Answers CALL_TRANSLATE. `sample` is NULL unless the worker sent one. Fails for an instruction
// that cannot be translated, and for an exit that does not exist.
bool translator_answer(struct translator *translator, uint64_t exit, uint64_t target,
                       const struct code_sample *sample, uint64_t *answer, struct error *error);
