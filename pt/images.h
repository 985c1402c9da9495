// The code that a trace ran, by address. A decoder needs all the code within the address filters.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "model/image.h"

// An ELF file or a raw range of a file.
struct code_image {
    char *path;
    uint64_t start, end; // in the traced process
    bool traced;         // if not, its code is followed but makes no edges
    bool raw;
    uint64_t bias;        // an address in the process less the ELF virtual address; 0 if raw
    struct image elf;     // unless raw
    struct segment range; // if raw
};

// A zeroed struct is empty. Images never overlap, move or go away, but one may be added between
// two traces. Adding an image that is there already does nothing.
struct code_images {
    struct code_image **items;
    size_t count, capacity;
};

bool code_images_add_elf(struct code_images *images, const char *path, uint64_t bias, bool traced,
                         struct error *error);
// A `size` of 0, or one that passes the end of the file, means all the rest.
bool code_images_add_raw(struct code_images *images, const char *path, uint64_t offset,
                         uint64_t size, uint64_t address, bool traced, struct error *error);
void code_images_close(struct code_images *images);

// The image that spans `address`, or NULL.
const struct code_image *code_images_find(const struct code_images *images, uint64_t address);
bool code_images_traced(const struct code_images *images, uint64_t address);

// Copies up to `size` bytes, as far as there is no gap, and returns how many.
size_t code_images_read(const struct code_images *images, uint64_t address, uint8_t *bytes,
                        size_t size);

// An image's segments, whose addresses lack the bias.
const struct segment *code_image_segments(const struct code_image *image, size_t *count);

// A descriptor of a file that holds our vDSO, which the kernel gives every process alike; or -1.
int vdso_copy(void);
