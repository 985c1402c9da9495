// The constants in an ELF file that an input might have to contain.
#pragma once

#include "model/image.h"

enum {
    CONSTANT_MAX_SIZE = 32 // bytes
};

// Whether a number of `size` bytes is too far from 0 for a fuzzer to stumble on.
bool is_remarkable(uint64_t value, uint32_t size);

// Whether a string could be one, rather than a message.
bool is_keyword(const uint8_t *text, size_t size);

typedef void constant_visitor(void *context, const uint8_t *bytes, size_t size);

// Visits the words in read-only data, and the remarkable immediates of comparisons and of 64-bit
// loads, in both byte orders. Some come more than once.
void image_constants(const struct image *image, constant_visitor *visit, void *context);

// Visits the printable strings in read-only data, in their order there.
void image_strings(const struct image *image, constant_visitor *visit, void *context);
