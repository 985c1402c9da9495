#include "translate/block.h"

enum {
    // Compiled code nearly always settles the flags within this many instructions.
    LIVENESS_HORIZON = 32,
};

static unsigned flags_always_written(const ZydisDecodedInstruction *decoded)
{
    // A shift or a repeat by zero leaves them alone.
    bool shifts = decoded->meta.category == ZYDIS_CATEGORY_SHIFT ||
                  decoded->meta.category == ZYDIS_CATEGORY_ROTATE;
    bool by_one = decoded->opcode == 0xd0 || decoded->opcode == 0xd1;
    if ((shifts && !by_one && !(decoded->raw.imm[0].value.u & 31)) ||
        decoded->meta.category == ZYDIS_CATEGORY_STRINGOP)
        return 0;
    const ZydisAccessedFlags *flags = decoded->cpu_flags;
    return flags->modified | flags->set_0 | flags->set_1 | flags->undefined;
}

struct liveness {
    unsigned read, unknown;
};

// Looks ahead, along direct jumps and into calls, until each of `flags` has been read or written.
static struct liveness follow_flags(const struct space *space, uint64_t address, unsigned flags)
{
    struct liveness live = {.unknown = flags};
    struct instruction instruction;
    for (int i = 0;
         i < LIVENESS_HORIZON && live.unknown && instruction_fetch(&instruction, space, address);
         i++) {
        enum control_flow flow = instruction.flow;
        live.read |= instruction.decoded.cpu_flags->tested & live.unknown;
        live.unknown &= ~live.read;
        // That enters a function, to which the ABI passes no flags.
        if (instruction_branches_by_global(&instruction, &address))
            live.unknown = 0;
        if (flow != FLOW_ON && flow != FLOW_JUMP && flow != FLOW_CALL)
            break;
        live.unknown &= ~flags_always_written(&instruction.decoded);
        address = flow == FLOW_ON ? instruction.next : instruction.target;
    }
    return live;
}

bool flags_are_dead(const struct space *space, uint64_t address, unsigned flags)
{
    struct liveness live = follow_flags(space, address, flags);
    return !live.read && !live.unknown;
}

bool flags_may_pass(const struct space *space, uint64_t address)
{
    size_t size;
    return !space_code(space, address, &size) || follow_flags(space, address, FLAGS_OF_CMP).read;
}

static void find_live_flags(struct block *block, const struct space *space)
{
    const struct instruction *last = &block->instructions[block->count - 1];
    bool goes_on = last->flow == FLOW_ON || last->flow == FLOW_JUMP || last->flow == FLOW_CALL;
    unsigned live = FLAGS_OF_CMP;
    if (goes_on &&
        flags_are_dead(space, last->flow == FLOW_ON ? last->next : last->target, FLAGS_OF_CMP))
        live = 0;
    for (size_t i = block->count; i-- > 0;) {
        const struct instruction *instruction = &block->instructions[i];
        if (instruction->flow == FLOW_ON)
            live = (live & ~flags_always_written(&instruction->decoded)) |
                   (instruction->decoded.cpu_flags->tested & FLAGS_OF_CMP);
        block->live_flags[i] = live;
    }
}

void block_decode(struct block *block, const struct space *space, uint64_t address,
                  const uint8_t *bytes, size_t size, size_t limit)
{
    struct instruction *instruction;
    size_t offset = 0;
    block->count = 0;
    do {
        instruction = &block->instructions[block->count++];
        instruction_decode(instruction, address + offset, bytes + offset, size - offset);
        offset = instruction->next - address;
    } while (instruction->flow == FLOW_ON && offset < size && block->count < limit &&
             block->count < BLOCK_INSTRUCTIONS);
    find_live_flags(block, space);
}
