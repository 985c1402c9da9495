// How an AFL fork server introduces itself, in the protocols from before and since AFL++ 4.20.
#pragma once

#include "backends/afl/afl_wire.h"
#include "base/error.h"

enum {
    AFL_MAX_MAP_SIZE = 1 << 26 // slots; some twenty times what a browser needs
};

struct afl_hello {
    bool new_protocol;
    bool shared_input;   // it takes its inputs from shared memory
    uint32_t map_size;   // slots, from 1 to AFL_MAX_MAP_SIZE
    uint8_t *dictionary; // the constants that the compiler saw compared, or NULL
    uint32_t dictionary_size;
};

// Holds the whole handshake, and accepts all that the server offers. The error completes a
// sentence that starts with the program's name.
bool afl_hello_open(struct afl_hello *hello, struct afl_wire *wire, struct error *error);
void afl_hello_close(struct afl_hello *hello);

// Gives the dictionary's token at `*offset`, which starts at 0, and steps past it. Returns its
// size, or 0 after the last.
uint8_t afl_hello_next_token(const struct afl_hello *hello, uint32_t *offset,
                             const uint8_t **bytes);

// What the server complains of if this word is an error report, with the remedy; otherwise NULL.
const char *afl_complaint(uint32_t word);
