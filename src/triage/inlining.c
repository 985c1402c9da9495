#include "triage/inlining.h"

#include <dwarf.h>

enum {
    MAX_INSTRUCTIONS = 256, // that are counted: far more than any helper has
    MAX_DEPTH = 64,         // of scopes within scopes
};

static bool follow(Dwarf_Die *from, unsigned name, Dwarf_Die *to)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(from, name, &attribute), to);
}

static bool is_pointer(Dwarf_Die *typed)
{
    Dwarf_Die type;
    return follow(typed, DW_AT_type, &type) && dwarf_peel_type(&type, &type) == 0 &&
           (dwarf_tag(&type) == DW_TAG_pointer_type || dwarf_tag(&type) == DW_TAG_reference_type);
}

static void read_signature(struct inlining *inlining, Dwarf_Die *function)
{
    inlining->gives_pointer = is_pointer(function);
    inlining->never_returns = dwarf_hasattr_integrate(function, DW_AT_noreturn);
    Dwarf_Die child;
    for (int end = dwarf_child(function, &child); !end; end = dwarf_siblingof(&child, &child)) {
        bool is_parameter = dwarf_tag(&child) == DW_TAG_formal_parameter;
        inlining->has_parameters |= is_parameter;
        inlining->takes_pointer |= is_parameter && is_pointer(&child);
    }
}

// Stops at 2.
static unsigned count_copies(Dwarf_Die *unit, Dwarf_Off function)
{
    Dwarf_Die path[MAX_DEPTH], origin;
    unsigned copies = 0;
    for (int depth = dwarf_child(unit, path) == 0 ? 0 : -1; depth >= 0 && copies < 2;) {
        Dwarf_Die *scope = &path[depth];
        copies += dwarf_tag(scope) == DW_TAG_inlined_subroutine &&
                  follow(scope, DW_AT_abstract_origin, &origin) &&
                  dwarf_dieoffset(&origin) == function;
        if (depth + 1 < MAX_DEPTH && dwarf_child(scope, scope + 1) == 0) {
            depth++;
            continue;
        }
        while (depth >= 0 && dwarf_siblingof(&path[depth], &path[depth]) != 0)
            depth--;
    }
    return copies;
}

static void read_code(struct inlining *inlining, struct code_place at, uint64_t end,
                      struct symbols *symbols)
{
    ZydisDisassembledInstruction next;
    for (; at.address < end && inlining->instructions < MAX_INSTRUCTIONS &&
           symbols_decode(symbols, at, &next);
         at.address += next.info.length) {
        inlining->instructions++;
        inlining->branches += next.info.meta.category == ZYDIS_CATEGORY_COND_BR;
        inlining->calls += next.info.meta.category == ZYDIS_CATEGORY_CALL;
    }
}

struct inlining inlining_read(Dwarf_Die *copy, Dwarf_Die *unit, struct symbols *symbols,
                              const char *path)
{
    struct inlining inlining = {0};
    Dwarf_Die function;
    if (follow(copy, DW_AT_abstract_origin, &function)) {
        read_signature(&inlining, &function);
        inlining.is_shared = count_copies(unit, dwarf_dieoffset(&function)) > 1;
    }
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(copy, at, &base, &start, &end)) > 0;)
        read_code(&inlining, (struct code_place){path, start}, end, symbols);
    return inlining;
}
