// What the heap checker's code in the cache, in the runtime and in the fuzzer agree on.
//
// The guest's blocks lie in the arena. Each byte of it has a byte of shadow, 2 GiB below, which is
// zero if the guest may touch it. Together the two fill one aligned 4 GiB, so the upper half of an
// address says whether it needs checking.
//
// Other addresses are looked up by their low bits in a filter. A mark there only says that the
// runtime should have a look.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "abi/address_space.h"
#include "abi/clients.h"
#include "abi/gs.h"
#include "instrument/heapcheck/lesser.h"

// A byte's shadow lies ARENA_BYTES below it. That is no round number, because on AMD's Zen 3 a line
// and its shadow evict each other from the first-level cache if their low 28 bits agree.
#define ARENA_BYTES (2 * GIB - 4096)
#define ARENA_BASE  (SHADOW_BASE + 2 * GIB)

// STACK_FILTER marks the canaries and return addresses of all threads, by their addresses' low 16
// bits.
#define STACK_FILTER_BYTES ((1 << 16) + (4 << 10)) // a wide access runs on past the last index

#define GS_CALLS GS_CLIENT_STATE // the innermost struct call_record
#define GS_MASK  GS_CLIENT_TEMP  // see enum heap_action

enum {
    MAX_ACCESS_BYTES = 64,       // the widest that is checked
    CALL_RING_BYTES = 1 << 16,   // and aligned to that, so that 16-bit arithmetic wraps within it
    SAVED_REGISTERS = 6,         // that a function must preserve, besides rsp
    STACK_RED_ZONE = 128,        // below rsp, which a function may use
    DEAD_STACK_BYTES = 64 << 10, // below that, in which an access is noticed
    MAX_GLOBALS = 1 << 16,
    GLOBAL_FILTER_BYTES = 1 << 20,
};

// What a call has turned out to be a call of.
enum {
    CALLEE_VOUCHED = 1,  // a string routine, whose own reads are not checked
    CALLEE_MEMCPY = 2,   // and not memmove, which has the same code
    CALLEE_OPERATOR = 4, // new or delete
    CALLEE_ARRAY = 8,    // likewise, with brackets
    CALLEE_COPIES = 16,  // a vouched routine that loads no more than it stores
};

// A thread's calls in progress are a ring of these. A longjmp leaves some behind, which show by
// their stack pointers.
struct call_record {
    uint64_t stack;          // rsp before the call
    uint32_t return_address; // 0 unless it is near
    uint16_t canary;         // the low bits of its address while the callee has one; or 0
    uint8_t callee;          // CALLEE_*
    uint8_t unchecked;       // the callee is a signal handler, or chooses where it returns
    // Low halves, which an overflow reaches first. They differ where the callee has last pushed
    // another value than it was given, as code does that keeps to a convention of its own.
    struct {
        uint32_t given, pushed;
    } saved[SAVED_REGISTERS];
};

// The checker keeps a code address in 32 bits, which hold those of all near modules.
static inline uint32_t heap_place(uint64_t address)
{
    return address <= INT32_MAX ? (uint32_t)address : 0;
}

// What translated code is about to do, when it asks the runtime.
enum heap_action {
    // An instruction, at the address in GS_TARGET. For the last three, GS_MASK selects elements.
    ACTION_ACCESS,
    ACTION_INDEXED,  // the element has the numbers of the base and the index; see runtime_globals.c
    ACTION_BY_BITS,  // an AVX-512 mask
    ACTION_BY_SIGNS, // a bit for each byte of a vector, of which an element's last counts
    ACTION_PACKED,   // as many as the mask has bits, side by side

    ACTION_REP_MOVS,
    ACTION_REP_STOS,
    ACTION_REP_LODS,
    ACTION_REPE_CMPS,
    ACTION_REPNE_CMPS,
    ACTION_REPE_SCAS,
    ACTION_REPNE_SCAS,

    // The word at GS_TARGET differs from the innermost call record. The query's size is the number
    // of words from there to the return address, and if there are any, its element is the register.
    ACTION_EPILOGUE,
    ACTION_RETURN,
    ACTION_LOAD_RSP, // with GS_TARGET; which is 0 if the value is not known

    ACTION_MALLOC,
    ACTION_CALLOC,
    ACTION_REALLOC,
    ACTION_FREE,
    ACTION_MEMALIGN,
    ACTION_POSIX_MEMALIGN,
    ACTION_VALLOC,
    ACTION_PVALLOC,
    ACTION_USABLE_SIZE,

    ACTION_MEMCPY,
    ACTION_MEMSET,
    ACTION_MEMCMP,
    ACTION_MEMCHR,
    ACTION_MEMRCHR,
    ACTION_STRLEN,
    ACTION_STRCHR,
    ACTION_STRCMP,
    ACTION_STRCASECMP,
    ACTION_STRCPY,
    ACTION_STRCAT,
    ACTION_STRSPN,
    ACTION_STRCSPN,
    ACTION_STRSTR,
    ACTION_SCAN, // one of those that compare, but which is not known; the size is its arguments

    ACTION_SYSCALL,   // is never asked, and has been made already
    ACTION_MARK_CALL, // the flags are CALLEE_*; translated code mostly sets them itself
};

enum {
    QUERY_WRITES = 1,
    QUERY_BOUNDED = 2, // a string routine with a limit: strnlen, strncmp, memchr
    QUERY_FOREIGN = 4, // the allocator is not libc's, and may give out blocks by other doors
    QUERY_LENIENT = 8, // if the load is aligned, it may run past the end of its block
    QUERY_NAMED =
        16, // the user's allocator: the size has the places of two arguments, a nibble each
    QUERY_FROM_RSP = 32, // the operand's base; such an access may be a probe of the stack
};

enum {
    ABSENT_REGISTER = 4 // in the element of ACTION_INDEXED; rsp leads to no global
};

// Passed in rcx, whose own value has been spilled, as it leaves the cache.
union heap_query {
    struct {
        uint32_t place; // the guest's address; 0 unless it is near
        uint8_t action;
        uint8_t size;    // of an access, in bytes
        uint8_t element; // likewise, of a vector's element, a repeat's step or a character
        uint8_t flags;
    };
    uint64_t bits;
};

// An object whose size a symbol gives.
struct global {
    uint32_t start, size;
    uint32_t padding; // bytes after it that belong to nothing
};

struct heap_shared {
    struct heap_report report; // of the fault that ended the run
    struct lesser_faults lesser;

    // The rest is the fuzzer's to write.
    bool pairs_operators; // every new and delete is one that we know
    uint32_t global_count;
    struct global globals[MAX_GLOBALS]; // sorted and disjoint
    // Both mark padding. The second, for indexed operands, also marks where two globals touch.
    uint8_t global_filters[2][GLOBAL_FILTER_BYTES + MAX_ACCESS_BYTES];
};

FITS_CLIENT_MEMORY(heapcheck, struct heap_shared);
_Static_assert(sizeof(struct call_record) == 64 && sizeof(union heap_query) == 8, "emitted code");
_Static_assert(STACK_FILTER + STACK_FILTER_BYTES <= STACK_FILTER_END, "address_space.h");
_Static_assert(SHADOW_BASE % (1UL << 32) == 0, "one upper half for the shadow and the arena");
