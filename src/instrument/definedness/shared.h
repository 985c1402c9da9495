// What the definedness client's code in the cache, in the runtime and in the fuzzer agree on.
//
// A bit is undefined if it comes from heap or stack memory that nothing has written. Translated
// code only asks whether an instruction touches any such bit, which few do. If so, it hands the
// runtime a `struct shadow_step`, which says how the instruction passes them on.
#pragma once

#include "instrument/heapcheck/shared.h"

// Each byte of the guest's has an enum byte_mark, at MARKS_BASE plus the low half of its address.
// So bytes 4 GiB apart share a mark, and the runtime works out whose it is.
// The base is not round, for the reason that ARENA_BYTES is not.
#define MARKS_BASE (DEFINEDNESS_BASE + 2 * 4096UL)
#define MARKS_END  (MARKS_BASE + 4 * GIB)

#define GS_UNDEFINED GS_CLIENT_REGISTERS // a bit for each enum operand_site that has undefined bits

enum byte_mark {
    MARK_DEFINED,
    MARK_NEW_HEAP,        // as the allocator gave it out
    MARK_COPY,            // undefined bits were stored there, and a table says which
    MARK_NEW_STACK = 255, // which a sign-extended constant can store
};

enum {
    WORD_BYTES = 8,
};

// Where an operand is. The general registers come first, by their encodings.
enum operand_site {
    SITE_RAX = 0,
    SITE_RCX = 1,
    SITE_RDX = 2,
    SITE_RSP = 4, // always defined
    SITE_RBP = 5,
    SITE_RSI = 6,
    SITE_RDI = 7,
    SITE_R11 = 11,
    SITE_FLAGS = 16,
    SITE_DOUBT,     // no operand: see RULE_BRANCH
    SITE_HIGH_BYTE, // ah, ch, dh and bh
    SITE_MEMORY = SITE_HIGH_BYTE + 4,
    SITE_CONSTANT,
    SITE_NONE,
    SITE_VECTOR = 32,
    SITE_COUNT = 64,
};

#define SITE_BIT(site) (1UL << (site))

// The register that holds an operand, if one does.
static inline unsigned site_whole(unsigned site)
{
    return site >= SITE_HIGH_BYTE && site < SITE_MEMORY ? site - SITE_HIGH_BYTE : site;
}

// What a branch can ask of the flags: a condition code without its lowest bit, which negates.
enum condition {
    IF_OVERFLOW,
    IF_BELOW,
    IF_EQUAL,
    IF_NOT_ABOVE,
    IF_SIGN,
    IF_PARITY,
    IF_LESS,
    IF_NOT_GREATER,
};

enum step_rule {
    RULE_DEFINE, // for whatever has no other rule: all that it writes is defined
    RULE_MOVE,   // from `b`, with zeros after it
    RULE_SHUFFLE,
    RULE_LANES,  // a lane is undefined if that of `a` or `b` is wholly so
    RULE_SCALAR, // all of `to` is undefined if any bit of `a` or `b` is

    // A branch on an undefined condition is a fault, unless a second test follows that sends both
    // ways to the same place. Compilers swap the sides of && and || like that. So the guest is sent
    // to that test, with SITE_DOUBT set, and brought back if the test does not settle the matter.
    RULE_BRANCH,
    RULE_TARGET, // of an indirect branch, in `b`
    RULE_SYSCALL,
    RULE_REP_MOVS,
    RULE_REP_STOS,
    RULE_GROW_STACK, // by `b`
    RULE_GIVE_UP,    // it writes to places that we cannot tell

    // Integer arithmetic on `a`, `b` and the condition.
    RULE_ADD,
    RULE_SUB,
    RULE_AND,
    RULE_AND_NOT,
    RULE_OR,
    RULE_XOR,
    RULE_NOT,
    RULE_LEA,
    RULE_SIGN_EXTEND,
    RULE_SHIFT_LEFT,
    RULE_SHIFT_RIGHT,
    RULE_SHIFT_SIGNED,
    RULE_ROTATE_LEFT,
    RULE_ROTATE_RIGHT,
    RULE_SWAP_BYTES,
    RULE_LOWEST_BIT,
    RULE_HIGHEST_BIT,
    RULE_TEST_BIT,
    RULE_SET_BIT,
    RULE_CLEAR_BIT,
    RULE_SET_IF,
    RULE_MOVE_IF,
    RULE_MULTIPLY,
    RULE_MULTIPLY_WIDE, // these two have a second result, in rdx
    RULE_DIVIDE,
};

struct operand {
    uint16_t site : 6, size : 10; // in bytes; 0 if there is none
};

enum {
    NO_CONDITION = 0xff,
    SHUFFLE_BYTES = 16,
    SHUFFLE_ZERO = 2 * SHUFFLE_BYTES,
};

// One instruction. It lies in the cold cache, without the tail that its rule does not use.
struct shadow_step {
    uint32_t place;  // the guest's address; 0 unless it is near
    uint32_t resume; // a host address
    int32_t displacement;
    uint8_t base, index, scale; // of the operand in memory; SITE_NONE for no register
    uint8_t rule;
    struct operand to, a, b;
    uint8_t condition; // a condition code, or NO_CONDITION
    bool sets_flags;
    union {
        uint64_t constant;
        uint64_t written; // RULE_DEFINE: a SITE_BIT for each register
        uint64_t lane;    // RULE_LANES: bytes
        struct {
            uint32_t taken, passed; // guest addresses
            uint32_t second_test;   // one of the two, or 0
        } branch;
        uint8_t from[SHUFFLE_BYTES]; // for each byte: one of `a`, then of `b`, or SHUFFLE_ZERO
    };
};
