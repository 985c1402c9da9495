#include "backends/afl/afl_hello.h"

#include <stdlib.h>

#include "backends/afl/afl_map.h"
#include "base/memory.h"

#define OLD_ERROR        0xf800008fU // with the code in bits 8 to 23
#define OLD_HAS_OPTIONS  0x80000001U
#define OLD_MAP_SIZE     0x40000000U
#define OLD_DICTIONARY   0x10000000U
#define OLD_SHARED_INPUT 0x01000000U
#define OLD_STRAY_BITS   0x0f000000U // early releases set all four, and meant none
#define OLD_SIZE_FIELD   0x00fffffeU

#define NEW_ERROR        0xeffe0000U // with the code in the low half
#define NEW_HELLO        0x41464c00U // "AFL", and the version in the low byte
#define NEW_VERSION      1U
#define NEW_MAP_SIZE     0x1U
#define NEW_SHARED_INPUT 0x2U
#define NEW_DICTIONARY   0x800U

enum {
    MAX_DICTIONARY_SIZE = 0xffffff // bytes
};

static bool has_all(uint32_t word, uint32_t bits)
{
    return (word & bits) == bits;
}

const char *afl_complaint(uint32_t word)
{
    bool is_new = word >> 16 == NEW_ERROR >> 16;
    if (!is_new && !has_all(word, OLD_ERROR))
        return NULL;
    switch ((uint16_t)(is_new ? word : word >> 8)) {
    case 1:
        return "needs a larger map than its fork server can ask for; build it with AFL++ 4.20 or "
               "later";
    case 2:
        return "cannot put its map at the address that it was built for; build it without "
               "AFL_LLVM_MAP_ADDR";
    case 4:
        return "cannot open our shared memory; build it with an AFL++ that was made without "
               "USEMMAP, or raise -m";
    case 8:
    case 16:
        return "cannot attach our shared memory; raise -m";
    default:
        return "reports an error from its fork server; build it again with afl-cc";
    }
}

static bool broke_off(struct error *error)
{
    return fail(error, "broke off its fork server's handshake; build it again with afl-cc");
}

static bool receive_word(struct afl_wire *wire, uint32_t *word, struct error *error)
{
    return afl_wire_receive(wire, word, sizeof *word) || broke_off(error);
}

static bool receive_dictionary(struct afl_hello *hello, struct afl_wire *wire, struct error *error)
{
    uint32_t size;
    if (!receive_word(wire, &size, error))
        return false;
    if (afl_complaint(size))
        return fail(error, "%s", afl_complaint(size));
    if (size > MAX_DICTIONARY_SIZE)
        return fail(error, "offers a dictionary of %u bytes, and the most is %d; build it again",
                    size, MAX_DICTIONARY_SIZE);
    hello->dictionary = allocate(size, 1);
    hello->dictionary_size = size;
    return afl_wire_receive(wire, hello->dictionary, size) || broke_off(error);
}

static bool greet_old(struct afl_hello *hello, struct afl_wire *wire, uint32_t first,
                      struct error *error)
{
    uint32_t offer = has_all(first, OLD_HAS_OPTIONS) ? first : 0;
    if (has_all(offer, OLD_STRAY_BITS))
        offer &= ~OLD_STRAY_BITS;
    if (offer & OLD_MAP_SIZE)
        hello->map_size = ((offer & OLD_SIZE_FIELD) >> 1) + 1;
    hello->shared_input = offer & OLD_SHARED_INPUT;

    // A server that offers neither would take an answer for a request to run.
    uint32_t accepted = offer & (OLD_DICTIONARY | OLD_SHARED_INPUT);
    if (accepted && !afl_wire_send(wire, OLD_HAS_OPTIONS | accepted))
        return broke_off(error);
    return !(offer & OLD_DICTIONARY) || receive_dictionary(hello, wire, error);
}

static bool greet_new(struct afl_hello *hello, struct afl_wire *wire, uint32_t first,
                      struct error *error)
{
    uint32_t offer, last;
    if (first - NEW_HELLO != NEW_VERSION)
        return fail(error,
                    "speaks version %u of the fork server protocol, and we know version %u; use "
                    "--trace translate",
                    first - NEW_HELLO, NEW_VERSION);
    if (!afl_wire_send(wire, ~first))
        return broke_off(error);
    if (!receive_word(wire, &offer, error) ||
        (offer & NEW_MAP_SIZE && !receive_word(wire, &hello->map_size, error)) ||
        (offer & NEW_DICTIONARY && !receive_dictionary(hello, wire, error)) ||
        !receive_word(wire, &last, error))
        return false;

    hello->new_protocol = true;
    hello->shared_input = offer & NEW_SHARED_INPUT;
    if (last != first)
        return fail(error,
                    "has fork server options that we do not know (0x%x); use --trace translate",
                    offer);
    return (hello->map_size > 0 && hello->map_size <= AFL_MAX_MAP_SIZE) ||
           fail(error, "asks for a map of %u slots, outside 1 to %d; use --trace translate",
                hello->map_size, AFL_MAX_MAP_SIZE);
}

bool afl_hello_open(struct afl_hello *hello, struct afl_wire *wire, struct error *error)
{
    *hello = (struct afl_hello){.map_size = AFL_CLASSIC_MAP_SIZE};
    uint32_t first;
    if (!receive_word(wire, &first, error))
        return false;
    if (afl_complaint(first))
        return fail(error, "%s", afl_complaint(first));

    bool ok = first >> 8 == NEW_HELLO >> 8 ? greet_new(hello, wire, first, error)
                                           : greet_old(hello, wire, first, error);
    if (!ok)
        afl_hello_close(hello);
    return ok;
}

void afl_hello_close(struct afl_hello *hello)
{
    free(hello->dictionary);
    *hello = (struct afl_hello){0};
}

// Each token follows a byte that gives its size.
uint8_t afl_hello_next_token(const struct afl_hello *hello, uint32_t *offset, const uint8_t **bytes)
{
    while (*offset < hello->dictionary_size) {
        uint8_t size = hello->dictionary[(*offset)++];
        *bytes = hello->dictionary + *offset;
        *offset += size;
        if (size && *offset <= hello->dictionary_size)
            return size;
    }
    return 0;
}
