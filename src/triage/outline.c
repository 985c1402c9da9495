#include "triage/outline.h"

#include <string.h>

#include "abi/registers.h"

enum {
    MAX_INSTRUCTIONS = 4096, // that are read of one function
    MAX_SPILLS = 16,
    REGISTERS = 16,
    ARGUMENT_REGISTERS = 1 << RDI | 1 << RSI | 1 << RDX | 1 << RCX | 1 << R8 | 1 << R9,
    SCRATCH_REGISTERS = 0xfc7,
    CANARY_OFFSET = 0x28, // from %fs
    CALL_OPCODE = 0xe8,
    JUMP_OPCODE = 0xe9,
    CALL_BYTES = 5,
};

// Where the values in registers and in the frame come from.
struct flow {
    uint8_t registers[REGISTERS];
    struct spill {
        int64_t offset;
        uint8_t source;
    } spills[MAX_SPILLS];
    size_t spill_count;
    unsigned canary_reads; // the first is in the prologue
    bool tests_canary;     // the next conditional branch is the stack protector's
};

// NULL unless it is a general register.
static uint8_t *register_of(struct flow *flow, ZydisRegister name)
{
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15
               ? &flow->registers[whole - ZYDIS_REGISTER_RAX]
               : NULL;
}

// NULL unless the operand is a variable in the frame.
static uint8_t *spill_of(struct flow *flow, const ZydisDecodedOperandMem *memory)
{
    bool in_frame =
        memory->base == ZYDIS_REGISTER_RSP ||
        (memory->base == ZYDIS_REGISTER_RBP && *register_of(flow, memory->base) == FROM_ELSEWHERE);
    if (!in_frame || memory->index || memory->type != ZYDIS_MEMOP_TYPE_MEM)
        return NULL;
    for (size_t i = 0; i < flow->spill_count; i++)
        if (flow->spills[i].offset == memory->disp.value)
            return &flow->spills[i].source;
    if (flow->spill_count == MAX_SPILLS)
        return NULL;
    flow->spills[flow->spill_count] = (struct spill){memory->disp.value, FROM_ELSEWHERE};
    return &flow->spills[flow->spill_count++].source;
}

static uint8_t address_of(struct flow *flow, const ZydisDecodedOperandMem *memory)
{
    const uint8_t *base = register_of(flow, memory->base);
    const uint8_t *index = register_of(flow, memory->index);
    return (uint8_t)((base ? *base : FROM_ELSEWHERE) | (index ? *index : 0));
}

static uint8_t *home_of(struct flow *flow, const ZydisDecodedOperand *operand)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return register_of(flow, operand->reg.value);
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY ? spill_of(flow, &operand->mem) : NULL;
}

static uint8_t source_of(struct flow *flow, const ZydisDecodedOperand *operand)
{
    const uint8_t *home = home_of(flow, operand);
    if (home || operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
        return home ? *home : 0;
    uint8_t address = address_of(flow, &operand->mem);
    if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
        return address;
    return address & FROM_ELSEWHERE ? FROM_ELSEWHERE : FROM_POINTEE;
}

// What a callee gives is taken to follow from its first argument, as with strlen.
static void follow_call(struct flow *flow)
{
    uint8_t result = flow->registers[RDI];
    for (size_t i = 0; i < REGISTERS; i++)
        if (SCRATCH_REGISTERS >> i & 1)
            flow->registers[i] = FROM_ELSEWHERE;
    flow->registers[RAX] = result;
}

static void follow(struct flow *flow, const ZydisDisassembledInstruction *instruction)
{
    const ZydisDecodedOperand *operands = instruction->operands;
    uint8_t source = 0;
    for (size_t i = 0; i < instruction->info.operand_count_visible; i++) {
        bool in_memory = operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY;
        if (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_READ || (in_memory && i > 0))
            source |= source_of(flow, &operands[i]);
        if (in_memory && operands[i].mem.segment == ZYDIS_REGISTER_FS &&
            operands[i].mem.disp.value == CANARY_OFFSET)
            flow->tests_canary = flow->canary_reads++ > 0;
    }
    uint8_t *home = instruction->info.operand_count_visible ? home_of(flow, &operands[0]) : NULL;
    if (instruction->info.mnemonic == ZYDIS_MNEMONIC_CALL)
        follow_call(flow);
    else if (home && operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
        *home = source ? source : FROM_ELSEWHERE;
}

// Of a direct branch; for one through a global pointer, that pointer's address; or 0.
static uint64_t target_of(const ZydisDisassembledInstruction *branch)
{
    ZyanU64 target;
    return ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&branch->info, &branch->operands[0],
                                                 branch->runtime_address, &target))
               ? target
               : 0;
}

static void note_branch(struct outline *outline, struct flow *flow, const struct extent *function,
                        const ZydisDisassembledInstruction *instruction)
{
    ZydisInstructionCategory category = instruction->info.meta.category;
    outline->may_return |= category == ZYDIS_CATEGORY_RET;
    if (category != ZYDIS_CATEGORY_COND_BR && category != ZYDIS_CATEGORY_UNCOND_BR)
        return;
    uint64_t target = target_of(instruction);
    bool leaves = target && (target < function->address || target >= function->end);
    outline->may_return |= leaves;
    if (category == ZYDIS_CATEGORY_COND_BR) {
        outline->has_loop |= !leaves && target <= instruction->runtime_address;
        outline->branches += !flow->tests_canary;
        flow->tests_canary = false;
    }
}

static void note_place(struct outline *outline, struct flow *flow,
                       const ZydisDisassembledInstruction *instruction)
{
    outline->arguments[0] = flow->registers[RDI];
    outline->arguments[1] = flow->registers[RSI];
    for (size_t i = 0; i < instruction->info.operand_count_visible; i++)
        if (instruction->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
            outline->address = address_of(flow, &instruction->operands[i].mem);
}

bool outline_read(struct outline *outline, struct symbols *symbols, struct code_place place)
{
    const struct extent *function = symbols_extent(symbols, place);
    *outline = (struct outline){0};
    if (!function)
        return false;
    struct flow flow = {0};
    for (size_t i = 0; i < REGISTERS; i++)
        flow.registers[i] = ARGUMENT_REGISTERS >> i & 1 ? FROM_ARGUMENT : FROM_ELSEWHERE;

    uint64_t callees[MAX_INSTRUCTIONS], callee = 0;
    size_t calls = 0;
    ZydisDisassembledInstruction next;
    struct code_place at = {place.path, function->address};
    for (; at.address < function->end; at.address += next.info.length) {
        if (outline->instructions++ == MAX_INSTRUCTIONS || !symbols_decode(symbols, at, &next))
            return false;
        bool is_call = next.info.mnemonic == ZYDIS_MNEMONIC_CALL;
        if (place.address - at.address < next.info.length) {
            note_place(outline, &flow, &next);
            outline->calls_before = (unsigned)calls;
            callee = is_call ? target_of(&next) : 0;
        }
        if (is_call)
            callees[calls++] = target_of(&next);
        note_branch(outline, &flow, function, &next);
        follow(&flow, &next);
    }
    for (size_t i = 0; i < calls; i++)
        outline->like_calls += callees[i] == callee;
    return true;
}

// Bytes that only look like a branch would have to hit the address by chance.
static size_t count_branches(const struct image *image, uint8_t opcode, uint64_t target)
{
    size_t count = 0;
    for (const struct segment *code = image->segments;
         code < image->segments + image->segment_count; code++) {
        for (uint64_t i = 0; code->executable && i + CALL_BYTES <= code->file_size; i++) {
            int32_t distance;
            memcpy(&distance, code->bytes + i + 1, sizeof distance);
            count += code->bytes[i] == opcode &&
                     code->address + i + CALL_BYTES + (uint64_t)distance == target;
        }
    }
    return count;
}

// The cold part of a function looks like a function, but is only ever jumped to.
unsigned outline_callers(struct symbols *symbols, struct code_place place)
{
    const struct module *module = symbols_module(symbols, place.path);
    const struct extent *function = symbols_extent(symbols, place);
    if (!function)
        return 0;
    const struct image *image = &module->image;
    if (!image->interpreter && function->name && image_export(image, function->name))
        return 2;
    size_t calls = count_branches(image, CALL_OPCODE, function->address);
    if (!calls)
        return 0;
    return calls > 1 || count_branches(image, JUMP_OPCODE, function->address) ? 2 : 1;
}
