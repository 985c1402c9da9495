// An ELF core file of a process that is held still, as the kernel would write it for the target
// alone: without our loader, our libraries or the translator.
#pragma once

#include "triage/symbols.h"
#include "triage/tracee.h"

struct core_file {
    uint8_t *bytes;
    size_t size;
    const char *program; // to open it with; it lives as long as the symbols do. Or NULL
};

// `held` lists all the threads, and `root` is that of --sysroot or NULL. This changes the tracee's
// memory. The caller frees `bytes`.
struct core_file core_file_make(const struct tracee *tracee, const struct held_process *held,
                                struct symbols *symbols, const char *root);
