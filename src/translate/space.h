// Where the target's modules lie, as far as the translator needs to know.
//
// Translations outlive workers, so an address must mean the same code in every run. Each file
// therefore gets a place of its own that nothing else ever takes. Code anywhere else is
// "generated": it is translated from bytes that the worker sends, and checks them as it runs.
#pragma once

#include "coverage/edge_table.h"
#include "model/modules.h"

struct loaded_module {
    const struct module *module;
    uint64_t bias;    // added to its ELF addresses
    bool rewritten;   // the target may change its code, which then counts as generated
    unsigned program; // for its user: which of the programs that a process executes in turn has it
};

// A zeroed struct is an empty space.
struct space {
    struct place {
        char *path;
        uint64_t start, length;
    } * places;
    size_t place_count, place_capacity;
    uint64_t near_used, far_used; // bytes of each arena
    struct loaded_module *loaded;
    size_t loaded_count, loaded_capacity;
    uint64_t hook; // see CALL_HOOK; or 0
};

void space_close(struct space *space);

// The address that is kept for this file, or 0 if there is no room.
uint64_t space_place(struct space *space, const char *path, uint64_t length, uint64_t alignment);
// The same, but away from the others.
uint64_t space_place_apart(struct space *space, const char *path, uint64_t length);
// Whether `address` lies in a place that is kept for this file.
bool space_is_placed(const struct space *space, const char *path, uint64_t address);
// Notes that the module's code from `offset` in its file is mapped at `address`. Gives NULL if
// that is no code of the module's, or if something else is known to lie there.
struct loaded_module *space_admit(struct space *space, const struct module *module,
                                  uint64_t address, uint64_t offset);
// Notes that a range is now writable. True if that makes earlier translations unsafe.
bool space_unprotect(struct space *space, uint64_t address, uint64_t length);

// The module that spans `address`, or NULL.
const struct loaded_module *space_find(const struct space *space, uint64_t address);
// Whether an executable starts at `address`.
bool space_is_entry_point(const struct space *space, uint64_t address);
// The bytes from `address` to the end of its segment, if they are a module's unchanging code.
const uint8_t *space_code(const struct space *space, uint64_t address, size_t *size);
// Likewise if they are a module's read-only data, or its code.
const uint8_t *space_constant(const struct space *space, uint64_t address, size_t *size);
// False unless `address` is in a traced module.
bool space_locate_traced(const struct space *space, uint64_t address, struct location *location);
