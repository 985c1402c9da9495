// What debug information says of one inlined copy of a function.
#pragma once

#include <elfutils/libdw.h>

#include "triage/symbols.h"

// All but `is_system`. The copy is in `unit`, in the module at `path`.
struct inlining inlining_read(Dwarf_Die *copy, Dwarf_Die *unit, struct symbols *symbols,
                              const char *path);
