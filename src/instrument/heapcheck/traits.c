#include "instrument/heapcheck/traits.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "abi/registers.h"
#include "base/memory.h"
#include "model/cfg/functions.h"
#include "translate/instruction.h"

enum {
    MUSL_MAP_THRESHOLD = 131052,
    MAX_THUNKS = 4,
    THUNK_BYTES = 9, // endbr64 and a jump
    MAX_FOLLOWED_BLOCKS = 512,
};

#define MUSL_SIZE_LIMIT (INT64_MAX - 4096)

static const struct {
    const char *start;
    enum trait trait;
} messages[] = {
    {"malloc(): memory corruption", CHECKS_BINS},
    {"free(): invalid size", CHECKS_FREED_CHUNK},
    {"realloc(): invalid pointer", CHECKS_OLD_POINTER},
    {"realloc(): invalid old size", CHECKS_OLD_SIZE},
    {"<malloc version=", DESCRIBES_ARENAS},
};

static unsigned traits_of_text(const struct image *image, uint64_t address)
{
    const struct segment *home = image_segment_at(image, address);
    for (size_t i = 0; home && !home->writable && i < COUNT_OF(messages); i++) {
        size_t length = strlen(messages[i].start), offset = address - home->address;
        if (length <= home->file_size - offset &&
            memcmp(home->bytes + offset, messages[i].start, length) == 0)
            return messages[i].trait;
    }
    return 0;
}

// A compiler may compare with the number below a limit instead.
static bool is_limit(uint64_t value, uint64_t limit)
{
    return value == limit || value == limit - 1;
}

static unsigned traits_of_value(int64_t value)
{
    switch (value) {
    case EINVAL:
        return REJECTS_ARGUMENT;
    case SYS_brk:
        return NAMES_BRK;
    case SYS_mremap:
        return REMAPS;
    case MAP_PRIVATE | MAP_ANONYMOUS:
        return MAPS_ANONYMOUSLY;
    case -INT64_C(0x0101010101010101):
        return COMPARES_WORDS;
    default:
        return is_limit((uint64_t)value, MUSL_SIZE_LIMIT) ? LIMITS_SIZE : 0;
    }
}

static unsigned traits_of_constant(const ZydisDecodedInstruction *decoded)
{
    int64_t value = decoded->raw.imm[0].value.s;
    if (decoded->mnemonic == ZYDIS_MNEMONIC_MOV)
        return traits_of_value(value);
    if (decoded->mnemonic == ZYDIS_MNEMONIC_CMP)
        return is_limit((uint64_t)value, MUSL_MAP_THRESHOLD) ? MAPS_LARGE : 0;
    if (decoded->mnemonic == ZYDIS_MNEMONIC_AND)
        return (value == -8) ? MASKS_CHUNK_FLAGS : 0;
    if (decoded->meta.category != ZYDIS_CATEGORY_SHIFT)
        return 0;
    return value == 5 ? READS_SLACK : value == 3 ? WEIGHS_WASTE : 0;
}

static unsigned traits_of_memory(const ZydisDecodedInstruction *decoded)
{
    int64_t offset = decoded->raw.disp.value;
    bool is_vector = decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY ||
                     decoded->opcode_map != ZYDIS_OPCODE_MAP_DEFAULT;
    if (is_vector && (decoded->opcode == 0x6f || decoded->opcode == 0x10)) // movdqu or movups
        return (decoded->raw.modrm.rm == RSI) ? LOADS_SOURCE : 0;
    if (decoded->opcode == 0xc6 && offset == -3)
        return ((uint8_t)decoded->raw.imm[0].value.u == UINT8_MAX) ? VOIDS_SLOT : 0;
    if (decoded->mnemonic == ZYDIS_MNEMONIC_MOVZX && decoded->opcode == 0xb7)
        return (offset == -2) ? READS_SLOT_OFFSET : 0;
    return (decoded->opcode == 0x8b && offset == -8) ? READS_CHUNK_SIZE : 0;
}

static unsigned traits_of(const struct image *image, const struct instruction *instruction)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    uint64_t address;
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_HLT:
        return HALTS;
    case ZYDIS_MNEMONIC_SYSCALL:
        return ENTERS_KERNEL;
    case ZYDIS_MNEMONIC_MUL:
    case ZYDIS_MNEMONIC_IMUL:
        return MULTIPLIES;
    case ZYDIS_MNEMONIC_PMOVMSKB:
    case ZYDIS_MNEMONIC_VPMOVMSKB:
    case ZYDIS_MNEMONIC_PCMPISTRI:
    case ZYDIS_MNEMONIC_VPCMPISTRI:
    case ZYDIS_MNEMONIC_VPCMPB:
    case ZYDIS_MNEMONIC_VPCMPUB:
    case ZYDIS_MNEMONIC_VPCMPD:
    case ZYDIS_MNEMONIC_VPTESTMB:
    case ZYDIS_MNEMONIC_VPTESTMD:
    case ZYDIS_MNEMONIC_VPTESTNMB:
    case ZYDIS_MNEMONIC_VPTESTNMD:
        return COMPARES_VECTORS;
    case ZYDIS_MNEMONIC_VPCMPEQB:
    case ZYDIS_MNEMONIC_VPCMPEQD:
        return (decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX) ? COMPARES_VECTORS : 0;
    case ZYDIS_MNEMONIC_LEA:
        return instruction_names_address(instruction, &address) ? traits_of_text(image, address)
                                                                : 0;
    default:
        break;
    }
    unsigned traits = decoded->raw.imm[0].size ? traits_of_constant(decoded) : 0;
    if (decoded->mnemonic == ZYDIS_MNEMONIC_MOV && decoded->raw.imm[0].size == 32)
        traits |= traits_of_text(image, decoded->raw.imm[0].value.u);
    if ((decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM) && decoded->raw.modrm.mod != 3)
        traits |= traits_of_memory(decoded);
    return traits;
}

// The instruction of the block that is at `address`. False once there is none.
static bool fetch(struct instruction *instruction, const struct image *image,
                  const struct cfg_block *block, uint64_t address)
{
    const struct segment *home = address <= block->last ? image_segment_at(image, address) : NULL;
    if (!home)
        return false;
    uint64_t offset = address - home->address;
    instruction_decode(instruction, address, home->bytes + offset, home->file_size - offset);
    return instruction->flow != FLOW_INVALID;
}

// musl has no unwind tables, and the graph takes a function that is only jumped to for a part of
// the one before it. So one also starts wherever no branch reaches over a gap in the flow.
static void divide(struct traits *traits)
{
    const struct cfg *cfg = &traits->cfg;
    struct extent_list extents = functions_find(cfg->image);
    const struct extent *extent = extents.items;
    uint32_t reach = 0; // the last block that the function is known to have
    for (uint32_t i = 0; i < cfg->block_count; i++) {
        const struct cfg_block *block = &cfg->blocks[i];
        while (extent->end <= block->address && extent + 1 < extents.items + extents.count)
            extent++;
        if (!i || (i > reach && extent->kind != EXTENT_FUNCTION) ||
            block->function != block[-1].function) {
            traits->functions[traits->count++] =
                (struct traited_function){block->address, .first_block = i};
            reach = i;
        }
        traits->owners[i] = traits->count - 1;
        struct traited_function *function = &traits->functions[traits->count - 1];
        function->block_count++;
        if (block->next != NO_BLOCK)
            reach = MAX(reach, block->next);
        if (block->exit == EXIT_BRANCH && block->target != NO_BLOCK)
            reach = MAX(reach, block->target);
        for (uint32_t j = 0; j < block->case_count; j++)
            reach = MAX(reach, cfg->cases[block->first_case + j]);

        struct instruction instruction = {.next = block->address};
        while (fetch(&instruction, cfg->image, block, instruction.next))
            function->traits |= traits_of(cfg->image, &instruction);
    }
    free(extents.items);
}

bool traits_open(struct traits *traits, const struct image *image)
{
    struct error unused;
    *traits = (struct traits){0};
    if (!cfg_open(&traits->cfg, image, "", &unused))
        return false;
    traits->functions = allocate(traits->cfg.block_count, sizeof *traits->functions);
    traits->owners = allocate(traits->cfg.block_count, sizeof *traits->owners);
    divide(traits);
    return true;
}

void traits_close(struct traits *traits)
{
    cfg_close(&traits->cfg);
    free(traits->functions);
    free(traits->owners);
}

uint32_t traits_function_at(const struct traits *traits, uint64_t address)
{
    uint32_t block = cfg_block_at(&traits->cfg, address);
    bool starts = block != NO_BLOCK && traits->functions[traits->owners[block]].address == address;
    return starts ? traits->owners[block] : NO_FUNCTION;
}

uint32_t traits_callee(const struct traits *traits, uint32_t block)
{
    const struct cfg_block *blocks = traits->cfg.blocks;
    uint32_t target = blocks[block].target;
    for (int i = 0; i < MAX_THUNKS && target != NO_BLOCK && blocks[target].exit == EXIT_JUMP &&
                    blocks[target].size <= THUNK_BYTES;
         i++)
        target = blocks[target].target;
    return target == NO_BLOCK || traits->owners[target] == traits->owners[block]
               ? NO_FUNCTION
               : traits->owners[target];
}

struct walk {
    const struct cfg *cfg;
    struct map seen; // by block, and the registers that still hold arguments there
    unsigned read, traits;
};

// `held` has a bit for each register that still has the caller's value. Gives those that remain.
static unsigned step(struct walk *walk, const struct instruction *instruction, unsigned held)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    instruction_operands(instruction, operands);
    walk->traits |= traits_of(walk->cfg->image, instruction);
    // A push may only align the stack.
    if (decoded->mnemonic == ZYDIS_MNEMONIC_NOP || decoded->mnemonic == ZYDIS_MNEMONIC_PUSH)
        return held;
    bool clears =
        (decoded->mnemonic == ZYDIS_MNEMONIC_XOR || decoded->mnemonic == ZYDIS_MNEMONIC_SBB) &&
        decoded->raw.modrm.mod == 3 && decoded->raw.modrm.reg == decoded->raw.modrm.rm &&
        decoded->raw.rex.R == decoded->raw.rex.B && !decoded->raw.imm[0].size;
    clears |= decoded->mnemonic == ZYDIS_MNEMONIC_OR && decoded->raw.imm[0].value.s == -1;
    unsigned written = 0;
    for (const ZydisDecodedOperand *it = operands; it < operands + decoded->operand_count; it++) {
        if (it->type == ZYDIS_OPERAND_TYPE_MEMORY)
            walk->read |= (register_bit(it->mem.base) | register_bit(it->mem.index)) & held;
        if (it->type != ZYDIS_OPERAND_TYPE_REGISTER)
            continue;
        if ((it->actions & ZYDIS_OPERAND_ACTION_MASK_READ) && !clears)
            walk->read |= register_bit(it->reg.value) & held;
        if (it->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            written |= register_bit(it->reg.value);
    }
    return held & ~written;
}

static void follow(struct walk *walk, uint32_t index, unsigned held)
{
    if (index == NO_BLOCK || walk->seen.count >= MAX_FOLLOWED_BLOCKS ||
        map_get(&walk->seen, index, held) != MAP_ABSENT)
        return;
    map_put(&walk->seen, index, held, 0);
    const struct cfg_block *block = &walk->cfg->blocks[index];
    struct instruction instruction = {.next = block->address};
    while (fetch(&instruction, walk->cfg->image, block, instruction.next) &&
           instruction.flow != FLOW_SYSCALL)
        held = step(walk, &instruction, held);
    if (block->exit == EXIT_CALL || instruction.flow == FLOW_SYSCALL)
        return;
    follow(walk, block->next, held);
    follow(walk, block->target, held);
}

struct entry_ways traits_follow(const struct traits *traits, uint32_t function)
{
    static const unsigned arguments[] = {1 << RDI, 1 << RSI, 1 << RDX, 1 << RCX};
    struct walk walk = {.cfg = &traits->cfg};
    follow(&walk, traits->functions[function].first_block,
           arguments[0] | arguments[1] | arguments[2] | arguments[3]);
    map_close(&walk.seen);
    unsigned count = COUNT_OF(arguments);
    while (count && !(walk.read & arguments[count - 1]))
        count--;
    return (struct entry_ways){count, walk.traits};
}
