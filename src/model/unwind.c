#include "model/unwind.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>

// DWARF's numbers.
enum {
    DWARF_RBP = 6,
    DWARF_RSP = 7,
};

static bool read_word(struct stack_copy stack, uint64_t address, uint64_t *word)
{
    uint64_t index = (address - stack.address) / sizeof *word;
    if (index < stack.count)
        *word = stack.words[index];
    return index < stack.count;
}

static bool apply(Dwarf_Frame *frame, struct stack_copy stack, struct frame_registers *registers)
{
    Dwarf_Op room[3], *rule;
    size_t count;
    if (dwarf_frame_cfa(frame, &rule, &count) != 0 || count != 1 || rule->atom != DW_OP_bregx ||
        (rule->number != DWARF_RBP && rule->number != DWARF_RSP))
        return false;
    uint64_t top = (rule->number == DWARF_RBP ? registers->rbp : registers->rsp) + rule->number2;
    if (dwarf_frame_register(frame, DWARF_RBP, room, &rule, &count) == 0 && count == 2 &&
        rule[1].atom == DW_OP_plus_uconst)
        read_word(stack, top + rule[1].number, &registers->rbp);
    bool rises = top > registers->rsp;
    registers->rsp = top;
    return rises && read_word(stack, top - sizeof top, &registers->rip);
}

bool unwind_step(const struct image *image, uint64_t bias, struct stack_copy stack,
                 struct frame_registers *registers)
{
    Dwarf_CFI *table = dwarf_getcfi_elf(image->elf);
    Dwarf_Frame *frame = NULL;
    bool ok = table && dwarf_cfi_addrframe(table, registers->rip - bias - 1, &frame) == 0 &&
              apply(frame, stack, registers);
    free(frame);
    dwarf_cfi_end(table);
    return ok;
}
