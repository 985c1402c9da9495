// What the functions of a stripped static program do, as far as that tells libc's apart.
#pragma once

#include "model/cfg/cfg.h"

#define NO_FUNCTION UINT32_MAX

enum trait {
    // The corruptions that glibc's allocator looks for, by the messages that it has for them.
    CHECKS_BINS = 1 << 0,
    CHECKS_FREED_CHUNK = 1 << 1,
    CHECKS_OLD_POINTER = 1 << 2,
    CHECKS_OLD_SIZE = 1 << 3,
    DESCRIBES_ARENAS = 1 << 4, // as malloc_info does, which is the last of its functions

    // Headers, by where they lie before a block.
    READS_CHUNK_SIZE = 1 << 5,  // glibc's word
    MASKS_CHUNK_FLAGS = 1 << 6, // its low three bits
    READS_SLOT_OFFSET = 1 << 7, // musl's 16 bits
    READS_SLACK = 1 << 8,       // the top three bits of the byte before those
    VOIDS_SLOT = 1 << 9,        // sets that byte to 255

    HALTS = 1 << 10,            // as musl's assertions do
    LIMITS_SIZE = 1 << 11,      // to musl's half of the address space, less a page
    MAPS_LARGE = 1 << 12,       // from musl's threshold on
    REJECTS_ARGUMENT = 1 << 13, // with EINVAL
    MULTIPLIES = 1 << 14,
    REMAPS = 1 << 15,

    MAPS_ANONYMOUSLY = 1 << 16,
    ENTERS_KERNEL = 1 << 17,
    NAMES_BRK = 1 << 18,    // the number of that system call
    WEIGHS_WASTE = 1 << 19, // against an eighth of the size

    COMPARES_VECTORS = 1 << 20,
    LOADS_SOURCE = 1 << 21,   // a vector, from its second argument
    COMPARES_WORDS = 1 << 22, // with 0 in each byte, by a subtraction
};

struct traited_function {
    uint64_t address;
    uint32_t first_block, block_count;
    unsigned traits;
};

struct traits {
    struct cfg cfg;
    struct traited_function *functions; // by address
    uint32_t count;
    uint32_t *owners; // the function of each block
};

// False if the image has too much code. It must outlive the traits.
bool traits_open(struct traits *traits, const struct image *image);
void traits_close(struct traits *traits);

// The function that starts at this address, or NO_FUNCTION.
uint32_t traits_function_at(const struct traits *traits, uint64_t address);
// The other function that a block calls or jumps to, past any that only jump on; or NO_FUNCTION.
uint32_t traits_callee(const struct traits *traits, uint32_t block);

// What is found on the ways from a function's entry up to their first calls.
struct entry_ways {
    unsigned arguments; // up to the last whose register is read
    unsigned traits;
};
struct entry_ways traits_follow(const struct traits *traits, uint32_t function);
