#include "pt/graph.h"

#include <stdlib.h>

#include "base/memory.h"

// Instructions. A longer way to the next branch is taken for an endless loop; libipt, which gets
// such traces, goes further.
#define RUN_LIMIT (1U << 15)

struct instruction {
    enum branch_kind kind; // BRANCH_UNEXPLORED if it needs no trace
    uint64_t next;         // where it goes, if so; else what follows it
    uint64_t target;       // of a conditional branch
    uint64_t returns_to;   // of a near call, unless that goes to the next instruction; else 0
};

void graph_open(struct graph *graph, const struct code_images *images)
{
    *graph = (struct graph){.images = images};
    ZydisDecoderInit(&graph->zydis, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&graph->zydis, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
}

void graph_close(struct graph *graph)
{
    free(graph->nodes);
    map_close(&graph->ids);
    map_close(&graph->passes);
    map_close(&graph->call_lists);
    free(graph->calls);
}

uint32_t graph_node(struct graph *graph, uint64_t address)
{
    uint32_t id = map_get(&graph->ids, address, 0);
    if (id == MAP_ABSENT) {
        id = (uint32_t)graph->count++;
        RESERVE(graph->nodes, graph->capacity, graph->count);
        graph->nodes[id] = (struct node){.address = address};
        map_put(&graph->ids, address, 0, id);
    }
    return id;
}

// By opcode, not by Zydis's categories, in which `xbegin` and `xabort` are branches.
static enum branch_kind kind_of_one_byte_opcode(uint8_t opcode, uint8_t operation)
{
    switch (opcode) {
    case 0x70 ... 0x7f: // jcc
    case 0xe0 ... 0xe3: // loop, jrcxz
        return BRANCH_CONDITIONAL;
    case 0xc2:
    case 0xc3:
        return BRANCH_RETURN;
    case 0xca ... 0xcf: // retf, int, iret
    case 0xf1:          // int1
        return BRANCH_FAR;
    case 0xff:
        if (operation < 2 || operation > 5)
            return BRANCH_UNEXPLORED;
        return operation % 2 ? BRANCH_FAR : BRANCH_INDIRECT;
    default:
        return BRANCH_UNEXPLORED;
    }
}

static enum branch_kind kind_of(const ZydisDecodedInstruction *decoded)
{
    if (decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
        return BRANCH_UNEXPLORED;
    if (decoded->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT)
        return kind_of_one_byte_opcode(decoded->opcode, decoded->raw.modrm.reg);
    if (decoded->opcode_map == ZYDIS_OPCODE_MAP_0F && (decoded->opcode & 0xf0) == 0x80)
        return BRANCH_CONDITIONAL;
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_SYSCALL:
    case ZYDIS_MNEMONIC_SYSRET:
    case ZYDIS_MNEMONIC_SYSENTER:
    case ZYDIS_MNEMONIC_SYSEXIT:
    case ZYDIS_MNEMONIC_VMCALL:
    case ZYDIS_MNEMONIC_VMLAUNCH:
    case ZYDIS_MNEMONIC_VMRESUME:
    case ZYDIS_MNEMONIC_UIRET:
        return BRANCH_FAR;
    default:
        return BRANCH_UNEXPLORED;
    }
}

static struct instruction disassemble(const struct graph *graph, uint64_t address)
{
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    size_t size = code_images_read(graph->images, address, bytes, sizeof bytes);
    ZydisDecodedInstruction decoded;
    if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&graph->zydis, NULL, bytes, size, &decoded)))
        return (struct instruction){.kind = BRANCH_NONE};

    struct instruction instruction = {.kind = kind_of(&decoded), .next = address + decoded.length};
    instruction.target = instruction.next + (uint64_t)decoded.raw.imm[0].value.s;
    bool calls = decoded.mnemonic == ZYDIS_MNEMONIC_CALL;
    if (calls && (instruction.kind == BRANCH_INDIRECT || instruction.target != instruction.next))
        instruction.returns_to = instruction.next;
    if ((calls || decoded.mnemonic == ZYDIS_MNEMONIC_JMP) && instruction.kind == BRANCH_UNEXPLORED)
        instruction.next = instruction.target;
    return instruction;
}

void graph_explore(struct graph *graph, struct node *node)
{
    node->kind = BRANCH_NONE;
    node->branch = node->address;
    for (unsigned i = 0; i < RUN_LIMIT; i++) {
        struct instruction instruction = disassemble(graph, node->branch);
        if (instruction.kind != BRANCH_UNEXPLORED) {
            node->kind = instruction.kind;
            node->is_call = instruction.returns_to;
            node->ways[false] = (struct way){.to = instruction.next, .node = NO_NODE};
            node->ways[true] = (struct way){.to = instruction.target, .node = NO_NODE};
            return;
        }
        node->passes_calls |= instruction.returns_to != 0;
        node->branch = instruction.next;
    }
}

static bool walk_to(const struct graph *graph, uint64_t at, uint64_t address)
{
    for (unsigned i = 0; i < RUN_LIMIT && at != address; i++) {
        struct instruction instruction = disassemble(graph, at);
        if (instruction.kind != BRANCH_UNEXPLORED)
            return false;
        at = instruction.next;
    }
    return at == address;
}

bool graph_passes(struct graph *graph, uint32_t id, uint64_t address)
{
    if (graph->nodes[id].address == address)
        return true;
    // A way that ends at a branch lies wholly within the images.
    if (graph_explored(graph, id)->kind != BRANCH_NONE && !code_images_find(graph->images, address))
        return false;
    uint32_t answer = map_get(&graph->passes, id, address);
    if (answer == MAP_ABSENT) {
        answer = walk_to(graph, graph->nodes[id].address, address);
        map_put(&graph->passes, id, address, answer);
    }
    return answer;
}

static void list_call(struct graph *graph, uint64_t returns_to)
{
    RESERVE(graph->calls, graph->call_capacity, graph->call_count + 1);
    graph->calls[graph->call_count++] = returns_to;
}

const uint64_t *graph_calls(struct graph *graph, uint32_t id, uint64_t until)
{
    static const uint64_t none = 0;
    if (!graph_explored(graph, id)->passes_calls)
        return &none;
    uint32_t offset = map_get(&graph->call_lists, id, until);
    if (offset == MAP_ABSENT) {
        offset = (uint32_t)graph->call_count;
        map_put(&graph->call_lists, id, until, offset);
        for (uint64_t at = graph->nodes[id].address; at != until;) {
            struct instruction instruction = disassemble(graph, at);
            if (instruction.returns_to)
                list_call(graph, instruction.returns_to);
            at = instruction.next;
        }
        list_call(graph, 0);
    }
    return graph->calls + offset;
}
