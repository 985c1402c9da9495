#include "model/cfg/fingerprint.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/memory.h"
#include "base/random.h"
#include "model/cfg/decoded.h"

enum {
    // A shorter one may be the first entry of a table of addresses.
    STRING_MIN_BYTES = 4,
    // Blocks without operations that are passed to find the next with some. It guards against
    // loops.
    SKIPPED_MAX = 8,
    LINE_NUMBER_MAX = 1 << 17,
};

static uint64_t mix(uint64_t hash, uint64_t value)
{
    return scramble(hash * 31 + value + 1);
}

static uint64_t hash_text(const char *text)
{
    return text ? XXH3_64bits(text, strlen(text)) : 0;
}

// Instructions.

static const char *loaded_string(const struct cfg *cfg, const struct decoded *decoded)
{
    const char *text = string_at(cfg, loaded_address(decoded, cfg->image));
    return text && strlen(text) >= STRING_MIN_BYTES ? text : NULL;
}

// Only vectors and floats are surely no addresses.
static uint64_t hash_constant(const struct cfg *cfg, const struct decoded *decoded,
                              const ZydisDecodedOperand *operand, uint64_t address)
{
    const struct segment *home = image_segment_at(cfg->image, address);
    uint64_t size = operand->size / 8;
    ZydisRegisterClass class = decoded->operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER
                                   ? ZydisRegisterGetClass(decoded->operands[0].reg.value)
                                   : ZYDIS_REGCLASS_INVALID;
    if (!home || home->writable || !cfg->image->relocatable || class != ZYDIS_REGCLASS_XMM ||
        size > home->address + home->file_size - address)
        return 0;
    return XXH3_64bits(home->bytes + (address - home->address), size);
}

static bool is_register_or_stack(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ||
           (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            (operand->mem.base == ZYDIS_REGISTER_RSP ||
             (operand->mem.base == ZYDIS_REGISTER_RBP && operand->mem.disp.value < 0)));
}

// Whether it is there only because of how registers, the frame and the blocks were laid out.
static bool is_bookkeeping(const struct decoded *decoded)
{
    const ZydisDecodedOperand *operands = decoded->operands;
    switch (decoded->instruction.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVAPS:
    case ZYDIS_MNEMONIC_MOVAPD:
    case ZYDIS_MNEMONIC_MOVDQA:
        return is_register_or_stack(&operands[0]) && is_register_or_stack(&operands[1]);
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_POP:
        return is_register_or_stack(&operands[0]);
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
        return operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
               operands[0].reg.value == ZYDIS_REGISTER_RSP;
    case ZYDIS_MNEMONIC_JMP:
        return decoded->instruction.raw.imm[0].is_relative;
    default:
        return false;
    }
}

// The lowest bit of a conditional jump's opcode negates it, which the order of blocks may call for.
static bool is_conditional_jump(const ZydisDecodedInstruction *instruction)
{
    return instruction->meta.category == ZYDIS_CATEGORY_COND_BR && instruction->opcode < 0xe0;
}

// What a block shows of the numbers that it passes on. __LINE__ moves with every edit above it.
enum line_numbers {
    LINES_NONE,
    LINES_POSSIBLE, // it ends in a call
    LINES_LIKELY,   // it also names a source file, or asserts
};

// Unless it is likely, a number that is small or round is taken for a flag or a size.
static bool is_line_number(const struct decoded *decoded, uint64_t number, enum line_numbers lines)
{
    ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
    bool is_odd = number > UINT8_MAX && number % 100 != 0 && (number + 1) % 256 > 1;
    return (mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_PUSH) &&
           number < LINE_NUMBER_MAX &&
           (lines == LINES_LIKELY || (lines == LINES_POSSIBLE && is_odd));
}

static struct fingerprint hash_instruction(const struct cfg *cfg, const struct decoded *decoded,
                                           enum line_numbers lines)
{
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    uint64_t mention = hash_text(loaded_string(cfg, decoded));
    uint64_t operation = is_conditional_jump(instruction) ? mix(0, instruction->opcode & 0xe)
                                                          : mix(mention, instruction->mnemonic);
    uint64_t layout = instruction->mnemonic;
    for (unsigned i = 0; i < instruction->operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        uint64_t address = operand_address(decoded, operand, cfg->image);
        if (address) {
            const struct imported *import = imports_at(&cfg->imports, address);
            operation = mix(operation, import ? hash_text(import->name)
                                              : hash_constant(cfg, decoded, operand, address));
        } else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
            operation = mix(operation, operand->size);
            layout = mix(layout, operand->reg.value);
        } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
            operation = mix(operation, operand->size);
            layout = mix(mix(layout, operand->mem.base), operand->mem.index);
            layout = mix(mix(layout, operand->mem.scale), (uint64_t)operand->mem.disp.value);
        } else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && !operand->imm.is_relative) {
            if (!is_line_number(decoded, operand->imm.value.u, lines))
                operation = mix(operation, operand->imm.value.u);
            else if (lines != LINES_LIKELY)
                layout = mix(layout, operand->imm.value.u);
        }
    }
    return (struct fingerprint){mix(operation, layout), is_bookkeeping(decoded) ? 0 : operation,
                                mention};
}

// Blocks.

static bool is_padding(const struct decoded *decoded)
{
    return decoded->instruction.mnemonic == ZYDIS_MNEMONIC_NOP ||
           decoded->instruction.mnemonic == ZYDIS_MNEMONIC_INT3;
}

static bool names_source_file(const char *text)
{
    return text && fnmatch("*.@(c|h|cc|cpp|cxx|hpp)", text, FNM_EXTMATCH) == 0;
}

static struct fingerprint hash_block(const struct cfg *cfg, const struct cfg_block *block,
                                     enum line_numbers lines)
{
    uint64_t import = block->import ? hash_text(block->import->name) : 0;
    struct fingerprint sum = {import, import, import};
    struct decoded decoded;
    for (uint64_t at = block->address; decode_in_block(&decoded, cfg, block, at);
         at = decoded_end(&decoded)) {
        if (is_padding(&decoded))
            continue;
        if (lines != LINES_LIKELY && names_source_file(loaded_string(cfg, &decoded)))
            return hash_block(cfg, block, LINES_LIKELY);
        struct fingerprint one = hash_instruction(cfg, &decoded, lines);
        sum.code = mix(sum.code, one.code);
        sum.operations += one.operations;
        sum.mentions += one.mentions;
    }
    return sum;
}

struct fingerprint block_fingerprint(const struct cfg *cfg, uint32_t index)
{
    const struct cfg_block *block = &cfg->blocks[index];
    if (block->import && strstr(block->import->name, "assert"))
        return hash_block(cfg, block, LINES_LIKELY);
    return hash_block(cfg, block, block->exit == EXIT_CALL ? LINES_POSSIBLE : LINES_NONE);
}

// Functions.

// The first operations that are done from this block on, within the function; or 0.
static uint64_t operations_from(const struct cfg *cfg, const struct function *function,
                                const struct fingerprint *blocks, uint32_t index)
{
    for (int i = 0; i < SKIPPED_MAX && index - function->first_block < function->block_count; i++) {
        const struct cfg_block *block = &cfg->blocks[index];
        if (blocks[index - function->first_block].operations)
            return blocks[index - function->first_block].operations;
        index = block->exit == EXIT_JUMP ? block->target : block->next;
    }
    return 0;
}

// Where the block leads, with the ways of a branch in the order of its condition.
static uint64_t hash_exits(const struct cfg *cfg, const struct function *function,
                           const struct fingerprint *blocks, const struct cfg_block *block)
{
    uint64_t next = operations_from(cfg, function, blocks, block->next);
    uint64_t target =
        block->exit == EXIT_CALL ? 0 : operations_from(cfg, function, blocks, block->target);
    struct decoded last;
    if (block->exit == EXIT_BRANCH && decode_in_block(&last, cfg, block, block->last))
        return last.instruction.opcode & 1 ? mix(next, target) : mix(target, next);
    uint64_t hash = next + target;
    for (uint32_t i = 0; i < block->case_count; i++)
        hash = mix(hash, operations_from(cfg, function, blocks, cfg->cases[block->first_case + i]));
    return hash;
}

struct fingerprint function_fingerprint(const struct cfg *cfg, uint32_t index,
                                        struct fingerprint *blocks)
{
    const struct function *function = &cfg->functions[index];
    struct fingerprint *own = blocks ? NULL : allocate(function->block_count, sizeof *own);
    blocks = blocks ? blocks : own;
    for (uint32_t i = 0; i < function->block_count; i++)
        blocks[i] = block_fingerprint(cfg, function->first_block + i);

    struct fingerprint sum = {0};
    for (uint32_t i = 0; i < function->block_count; i++) {
        if (!blocks[i].code)
            continue;
        uint64_t exits = hash_exits(cfg, function, blocks, &cfg->blocks[function->first_block + i]);
        sum.code = mix(mix(sum.code, blocks[i].code), exits);
        sum.operations += blocks[i].operations ? mix(blocks[i].operations, exits) : 0;
        sum.mentions += blocks[i].mentions;
    }
    free(own);
    return sum;
}
