// An ELF file as the loader sees it: its segments, their bytes, and its symbols.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/error.h"

struct segment {
    uint64_t address;     // ELF virtual address
    uint64_t size;        // in memory
    uint64_t offset;      // in the file
    uint64_t file_size;   // checked to lie within the file
    const uint8_t *bytes; // `file_size` of them
    bool writable, executable;
};

struct image {
    struct segment *segments; // the PT_LOADs, at least one
    size_t segment_count;
    uint64_t start, end; // the page-aligned span of the segments
    uint64_t entry;
    uint64_t init;             // DT_INIT, or 0
    bool relocatable;          // ET_DYN: may be loaded anywhere
    const char *first_library; // its first DT_NEEDED, or NULL
    const char *interpreter;   // PT_INTERP as written, or NULL
    const char *soname;        // or NULL
    size_t file_size;
    struct stat stamp; // the file as it was opened
    struct Elf *elf;
};

// Takes an x86-64 executable or shared library, and names what anything else is.
bool image_open(struct image *image, const char *path, struct error *error);
void image_close(struct image *image);

// The segment whose bytes in the file include the one at `address`, or NULL.
const struct segment *image_segment_at(const struct image *image, uint64_t address);

// The address of a function that the file exports (its default version), or 0.
uint64_t image_export(const struct image *image, const char *name);

// Likewise, or else of one that only its symbol table has.
uint64_t image_function(const struct image *image, const char *name);

// Whether it is only for loading into a program.
bool image_is_library(const struct image *image);

// Whether a segment has these letters somewhere.
bool image_holds_text(const struct image *image, const char *text);

// Whether Go's tools have built it.
bool image_is_go(const struct image *image);

struct function_symbol {
    const char *name; // in the image; may be empty
    uint64_t address, size;
    bool indirect; // an IFUNC: the address is that of its resolver
    bool outdated; // a version that only programs linked with an older file get
};

// Visits the functions that one table, SHT_DYNSYM or SHT_SYMTAB, defines.
void image_functions(const struct image *image, uint32_t table,
                     void (*visit)(void *context, struct function_symbol function), void *context);

// An entry of the global offset table that the loader fills by name.
struct got_slot {
    const char *name; // in the image
    uint64_t address;
    uint64_t definition; // the function's address if the file itself has it; or 0
};

void image_got_slots(const struct image *image, void (*visit)(void *context, struct got_slot slot),
                     void *context);
