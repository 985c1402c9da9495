// What the tests of the PT library share.
#pragma once

#include <criterion/criterion.h>

#include "pt/decoder.h"
#include "pt/encoder.h"

// A zeroed struct is empty.
struct bytes {
    uint8_t *data;
    size_t size, capacity;
};

struct byte_sink sink_into(struct bytes *bytes);

// A number below `bound`, from a generator that any value seeds.
uint32_t random_below(uint64_t *state, size_t bound);

// Changes, removes or repeats a few bytes.
void damage(struct bytes *bytes, uint64_t *random);

// The path of a file that holds `data` until the test ends. The caller frees the path.
char *memory_file(const void *data, size_t size);
void add_code(struct code_images *images, const void *code, size_t size, uint64_t address,
              bool traced);

// Packets from libipt's encoder, one a word: psb psbend mode tsx pad ovf tsc mtc tma cyc cbr pip;
// tnt:BITS and long:BITS; tip, pge, pgd and fup, with :ADDRESS in hex unless it is suppressed.
struct bytes packets(const char *script);

// Sorted "FROM TO HITS" lines, with addresses in hex. The caller frees them.
char *edge_lines(const struct decoder *decoder, struct edge_set edges);
char *tally_lines(struct edge_tally *tally);

// The same lines by way of libipt's instruction decoder. The trace must hold no errors.
char *instruction_decoder_lines(const struct code_images *images, const struct trace_setup *setup,
                                const uint8_t *trace, size_t size);

// Decodes from a buffer with no slack, so that ASan sees any read past the end.
struct decoded_trace decode_copy(struct decoder *decoder, const uint8_t *trace, size_t size);
void assert_decodes(struct decoder *decoder, const uint8_t *trace, size_t size, const char *lines,
                    unsigned flaws);
