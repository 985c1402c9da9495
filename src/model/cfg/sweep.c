#include "model/cfg/sweep.h"

#include <Zydis/Zydis.h>
#include <stdlib.h>
#include <string.h>

#include "abi/registers.h"
#include "base/memory.h"

enum {
    REGISTER_COUNT = 16,
    // Entries of one jump table. Bytecode interpreters have the longest, and stay well below.
    CASES_MAX = 4096,
};

struct jump_table {
    uint64_t address;
    unsigned width;   // 4 for offsets from `address`, 8 for addresses
    uint64_t entries; // as the range check before the jump has it; 0 if none was seen
    size_t transfer;
    const struct extent *extent;
};

// What the instructions so far suggest. It follows the order of addresses rather than that of
// execution, so a table is believed only as far as its entries make sense.
struct hints {
    uint64_t addresses[REGISTER_COUNT]; // the last constant that each register was given
    uint64_t added;                     // that of a register that was just added to another
    uint64_t compared;                  // the last constant that anything was compared with
    uint64_t entries;                   // that, as the bound that the last branch made of it
};

struct sweeper {
    struct sweep *sweep;
    const struct image *image;
    const struct extent *extent;
    ZydisDecoder decoder;
    ZydisDecoderContext context;
    ZydisDecodedInstruction instruction;
    uint64_t address, next;
    struct hints hints;
    bool starting; // between the entry point and its first transfer
    struct jump_table *tables;
    size_t table_count, table_capacity;
};

static void mark(struct sweep *sweep, uint64_t address, unsigned marks)
{
    if (address >= sweep->start && address < sweep->end)
        sweep->marks[address - sweep->start] |= (uint8_t)marks;
}

// Operands come from the raw fields, because decoding them would double the time of the sweep.

static unsigned reg_field(const ZydisDecodedInstruction *instruction)
{
    return instruction->raw.modrm.reg | (unsigned)instruction->raw.rex.R << 3;
}

static unsigned extended_base(const ZydisDecodedInstruction *instruction, unsigned field)
{
    return (field & 7) | (unsigned)instruction->raw.rex.B << 3;
}

// The address that a rip-relative operand names, or 0.
static uint64_t named_address(const struct sweeper *self)
{
    const ZydisDecodedInstructionRaw *raw = &self->instruction.raw;
    bool relative = (self->instruction.attributes & ZYDIS_ATTRIB_HAS_MODRM) &&
                    raw->modrm.mod == 0 && raw->modrm.rm == 5;
    return relative ? self->next + (uint64_t)raw->disp.value : 0;
}

static void gather_hints(struct sweeper *self)
{
    const ZydisDecodedInstruction *instruction = &self->instruction;
    const ZydisDecodedInstructionRaw *raw = &instruction->raw;
    struct hints *hints = &self->hints;
    unsigned reg = reg_field(instruction), rm = extended_base(instruction, raw->modrm.rm);
    bool registers = raw->modrm.mod == 3;

    if (instruction->mnemonic == ZYDIS_MNEMONIC_LEA && named_address(self)) {
        hints->addresses[reg] = named_address(self);
        mark(self->sweep, hints->addresses[reg], MARK_FUNCTION);
    } else if (instruction->mnemonic == ZYDIS_MNEMONIC_MOV && raw->imm[0].size && self->starting) {
        hints->addresses[registers ? rm : extended_base(instruction, instruction->opcode)] =
            raw->imm[0].value.u;
    } else if (instruction->mnemonic == ZYDIS_MNEMONIC_ADD && registers && !raw->imm[0].size) {
        hints->added = hints->addresses[instruction->opcode & 2 ? rm : reg];
    } else if (instruction->mnemonic == ZYDIS_MNEMONIC_CMP) {
        uint64_t mask = instruction->operand_width == 8 ? 0xff : UINT64_MAX;
        hints->compared = raw->imm[0].size ? raw->imm[0].value.u & mask : 0;
    }
}

// Compilers write a switch as one of these:
//
//     lea    rdx, [rip + table]            jmp [table + rax*8]
//     movsxd rax, [rdx + rax*4]
//     add    rax, rdx                      lea rdx, [rip + table]
//     jmp    rax                           jmp [rdx + rax*8]
static void note_table(struct sweeper *self)
{
    const ZydisDecodedInstruction *instruction = &self->instruction;
    const ZydisDecodedInstructionRaw *raw = &instruction->raw;
    struct jump_table table = {self->hints.added, 4, self->hints.entries,
                               self->sweep->transfer_count, self->extent};
    if (raw->modrm.mod != 3) {
        if (!(instruction->attributes & ZYDIS_ATTRIB_HAS_SIB) || raw->sib.scale != 3)
            return;
        table.width = 8;
        table.address = (uint64_t)raw->disp.value;
        if (raw->modrm.mod != 0 || raw->sib.base != 5)
            table.address += self->hints.addresses[extended_base(instruction, raw->sib.base)];
    }
    RESERVE(self->tables, self->table_capacity, self->table_count + 1);
    self->tables[self->table_count++] = table;
}

static enum block_exit exit_of(const ZydisDecodedInstruction *instruction)
{
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
        return EXIT_JUMP;
    case ZYDIS_MNEMONIC_CALL:
        return EXIT_CALL;
    case ZYDIS_MNEMONIC_RET:
        return EXIT_RETURN;
    case ZYDIS_MNEMONIC_INVALID:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_INT3:
        return EXIT_STOP;
    case ZYDIS_MNEMONIC_XBEGIN:
        return EXIT_FALL;
    default:
        return instruction->raw.imm[0].is_relative ? EXIT_BRANCH : EXIT_FALL;
    }
}

// How many values pass `cmp index, compared` and this branch, if it is a range check; or 0.
static uint64_t range_checked(ZydisMnemonic branch, uint64_t compared)
{
    if (branch == ZYDIS_MNEMONIC_JNBE || branch == ZYDIS_MNEMONIC_JBE)
        return compared ? compared + 1 : 0;
    return branch == ZYDIS_MNEMONIC_JNB || branch == ZYDIS_MNEMONIC_JB ? compared : 0;
}

static void add_transfer(struct sweeper *self, enum block_exit exit)
{
    struct sweep *sweep = self->sweep;
    struct block_end transfer = {self->address, .slot = named_address(self), .exit = exit};
    if (self->instruction.raw.imm[0].is_relative) {
        transfer.target = self->next + self->instruction.raw.imm[0].value.u;
        mark(sweep, transfer.target, exit == EXIT_CALL ? MARK_TARGET | MARK_FUNCTION : MARK_TARGET);
    } else if (exit == EXIT_JUMP) {
        note_table(self);
    }
    if (self->starting && exit == EXIT_CALL) {
        sweep->main = self->hints.addresses[RDI];
        mark(sweep, sweep->main, MARK_FUNCTION);
    }
    self->starting = false;
    self->hints.entries = range_checked(self->instruction.mnemonic, self->hints.compared);
    self->hints.added = self->hints.compared = 0;
    RESERVE(sweep->transfers, sweep->transfer_capacity, sweep->transfer_count + 1);
    sweep->transfers[sweep->transfer_count++] = transfer;
}

// What is no instruction becomes an invalid one of one byte. So do the zeros with which linkers
// fill gaps, because an odd number of them would put the sweep out of step.
static void decode(struct sweeper *self, const uint8_t *bytes)
{
    uint64_t left = self->extent->end - self->address;
    bool after_zero =
        self->address > self->extent->address && self->instruction.length == 1 && bytes[-1] == 0;
    bool fills = bytes[0] == 0 && (after_zero || left == 1 || bytes[1] == 0);
    if (fills || ZYAN_FAILED(ZydisDecoderDecodeInstruction(&self->decoder, &self->context, bytes,
                                                           left, &self->instruction)))
        self->instruction = (ZydisDecodedInstruction){.length = 1};
    self->next = self->address + self->instruction.length;
}

static void sweep_extent(struct sweeper *self, const struct extent *extent)
{
    const struct segment *home = image_segment_at(self->image, extent->address);
    const ZydisDecodedInstruction *instruction = &self->instruction;
    self->extent = extent;
    self->hints = (struct hints){0};
    for (self->address = extent->address; self->address < extent->end; self->address = self->next) {
        decode(self, home->bytes + (self->address - home->address));
        self->starting |= self->address == self->image->entry;

        ZydisMnemonic mnemonic = instruction->mnemonic;
        bool pads = mnemonic == ZYDIS_MNEMONIC_NOP || mnemonic == ZYDIS_MNEMONIC_INT3 ||
                    mnemonic == ZYDIS_MNEMONIC_INVALID;
        mark(self->sweep, self->address, pads ? MARK_INSTRUCTION | MARK_PADDING : MARK_INSTRUCTION);
        if (mnemonic == ZYDIS_MNEMONIC_INT3)
            mark(self->sweep, self->next, MARK_FUNCTION);

        enum block_exit exit = exit_of(instruction);
        if (exit == EXIT_FALL)
            gather_hints(self);
        else
            add_transfer(self, exit);
    }
}

// The place that an entry of the table leads to, or 0 if that is no instruction.
static uint64_t read_case(const struct sweeper *self, const struct jump_table *table, size_t index)
{
    const struct sweep *sweep = self->sweep;
    uint64_t at = table->address + index * table->width, target = 0;
    const struct segment *home = image_segment_at(self->image, at);
    if (!home || home->address + home->file_size - at < table->width)
        return 0;
    memcpy(&target, home->bytes + (at - home->address), table->width);
    if (table->width == 4)
        target = table->address + (uint64_t)(int32_t)target;

    // Without a bound, leaving the function is the sign that the table has ended.
    uint64_t start = table->entries ? sweep->start : table->extent->address;
    uint64_t end = table->entries ? sweep->end : table->extent->end;
    bool sound =
        target >= start && target < end && (sweep->marks[target - sweep->start] & MARK_INSTRUCTION);
    return sound ? target : 0;
}

static void read_table(const struct sweeper *self, const struct jump_table *table)
{
    struct sweep *sweep = self->sweep;
    struct block_end *jump = &sweep->transfers[table->transfer];
    uint64_t limit = table->entries && table->entries < CASES_MAX ? table->entries : CASES_MAX;
    jump->first_case = (uint32_t)sweep->case_count;
    // Jumps may share a table, so the total needs a bound of its own.
    while (jump->case_count < limit && sweep->case_count < sweep->end - sweep->start + CASES_MAX) {
        uint64_t target = read_case(self, table, jump->case_count);
        if (!target)
            break;
        mark(sweep, target, MARK_TARGET);
        RESERVE(sweep->cases, sweep->case_capacity, sweep->case_count + 1);
        sweep->cases[sweep->case_count++] = target;
        jump->case_count++;
    }
}

void sweep_open(struct sweep *sweep, const struct image *image, const struct extent_list *extents)
{
    *sweep = (struct sweep){.start = extents->items[0].address,
                            .end = extents->items[extents->count - 1].end};
    sweep->marks = allocate(sweep->end - sweep->start, 1);
    mark(sweep, image->entry, MARK_FUNCTION);

    struct sweeper self = {.sweep = sweep, .image = image};
    ZydisDecoderInit(&self.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&self.decoder, ZYDIS_DECODER_MODE_MINIMAL, true);
    for (size_t i = 0; i < extents->count; i++)
        sweep_extent(&self, &extents->items[i]);
    for (size_t i = 0; i < self.table_count; i++)
        if (self.tables[i].address)
            read_table(&self, &self.tables[i]);
    free(self.tables);
}

void sweep_close(struct sweep *sweep)
{
    free(sweep->marks);
    free(sweep->transfers);
    free(sweep->cases);
}
