#include "translate/trace.h"

#include <string.h>
#include <xxhash.h>

#include "translate/indirect.h"
#include "translate/links.h"
#include "translate/relocate.h"
#include "translate/returns.h"
#include "translate/ticks.h"

enum {
    // Bounds what is translated on a guess, and with it the room that one answer needs.
    MAX_TRACE_INSTRUCTIONS = 256,
};

struct trace {
    struct translator *translator;
    struct emitter *out;
    uint64_t address;      // of the next instruction
    uint32_t marked;       // see emit_mark
    bool stack_top_is_new; // the last instruction wrote [rsp]
    bool has_added;        // it was an add of 64 bits
    bool guesses;          // that branches are not taken
};

// Each function here emits one instruction, and says whether the trace goes on at trace->address.

// A backward branch is mostly taken, and gets its count inline. Any other ends the trace, and the
// way that it first goes will follow it (see links_reopen).
//      jncc  1f                                jcc   exit      ; each counts once it is linked
//      (count taken)                           jmp   exit
//      jmp   target
//  1:  (count not taken)
static bool emit_conditional(struct trace *trace, const struct instruction *branch)
{
    struct translator *translator = trace->translator;
    uint32_t passed = translator_slot(translator, branch->address, branch->next);
    uint32_t taken = translator_slot(translator, branch->address, branch->target);
    uint8_t opcode = branch->decoded.opcode, condition = opcode & 15;

    if (opcode >= FIRST_LOOP_OPCODE) {
        // These have only a short form:  loop 1f;  jmp 2f;  1: jmp target;  2:
        if (branch->decoded.attributes & ZYDIS_ATTRIB_HAS_ADDRESSSIZE)
            EMIT(trace->out, 0x67);
        EMIT(trace->out, opcode, 2, JUMP_SHORT, JUMP_BYTES, 0xe9);
        links_emit_displacement(translator, branch->target, taken, trace->marked);
    } else if (taken != NO_SLOT && branch->target <= branch->address &&
               links_find(translator, branch->target)) {
        uint32_t skip = emit_jump_if(trace->out, condition ^ 1U, 0), marked = trace->marked;
        links_emit_count(translator, taken, branch->target, &marked);
        links_emit_jump(translator, branch->target, marked);
        link_redirect(translator->shared, skip, trace->out->at);
    } else {
        EMIT(trace->out, 0x0f, 0x80 | condition);
        size_t exits = translator->exit_count;
        links_emit_displacement(translator, branch->target, taken, trace->marked);
        if (translator->exit_count > exits && !trace->guesses) {
            translator->exits[exits].can_invert = true;
            EMIT(trace->out, 0xe9);
            links_emit_displacement(translator, branch->next, passed, trace->marked);
            return false;
        }
    }
    links_emit_count(translator, passed, branch->next, &trace->marked);
    return true;
}

// `ret n`, and a `ret` that is really a jump, go the way of indirect jumps but make no edge.
static bool emit_return(struct trace *trace, const struct instruction *ret)
{
    int32_t arguments = (int32_t)ret->decoded.raw.imm[0].value.u;
    if (!arguments && !trace->stack_top_is_new) {
        returns_emit_return(trace->translator);
        return false;
    }
    emit_save(trace->out, GS_SPILL, RCX);
    EMIT(trace->out, 0x48, 0x8b, 0x0c, 0x24); // mov rcx, [rsp]
    emit_save(trace->out, GS_TARGET, RCX);
    emit_pop(trace->out, arguments + (int32_t)sizeof(uint64_t));
    indirect_emit_dispatch(trace->translator);
    return false;
}

// The runtime stands in for the instructions whose results would differ from run to run, or
// promise what we cannot translate.
static void emit_plain(struct emitter *out, const struct instruction *instruction)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    ZydisMnemonic name = decoded->mnemonic;
    if (name == ZYDIS_MNEMONIC_RDTSC || name == ZYDIS_MNEMONIC_RDTSCP) {
        if (name == ZYDIS_MNEMONIC_RDTSCP)
            emit_constant(out, RCX, 0); // the core's number
        emit_excursion(out, EXIT_TIME_STAMP);
    } else if (name == ZYDIS_MNEMONIC_RDRAND || name == ZYDIS_MNEMONIC_RDSEED) {
        unsigned reg = decoded->raw.rex.B * 8U + decoded->raw.modrm.rm;
        emit_set(out, GS_TARGET, reg + 16U * decoded->operand_width);
        emit_excursion(out, EXIT_RANDOM);
    } else if (name == ZYDIS_MNEMONIC_RDPID) {
        emit_constant(out, decoded->raw.rex.B * 8U + decoded->raw.modrm.rm, 0); // as for rdtscp
    } else if (name == ZYDIS_MNEMONIC_CPUID) {
        emit_excursion(out, EXIT_CPUID);
    } else {
        relocate_copy(out, instruction);
    }
}

// The runtime may clear the counters, so nothing is marked afterwards.
static void emit_runtime_call(struct trace *trace, uint32_t exit)
{
    emit_excursion(trace->out, exit);
    if (trace->translator->tracer)
        trace->translator->tracer->arrival(trace->translator, trace->address);
    trace->marked = NO_GROUP;
}

static bool emit_refusal(struct trace *trace, const struct instruction *instruction,
                         enum exit_kind kind)
{
    uint32_t stub = trace->translator->cold.at;
    emit_jump(trace->out, stub);
    links_add_exit(trace->translator,
                   (struct exit){kind, .source = instruction->address, .stub = stub});
    return false;
}

// Only the CPU can tell garbage from a new instruction. abi/gs.h draws this code.
static bool emit_undecoded(struct trace *trace, const struct instruction *instruction)
{
    _Static_assert(UNDECODED_BYTES == UNDECODED_EXIT + JUMP_BYTES, "gs.h");
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH] = {0};
    memcpy(bytes, instruction->bytes,
           instruction->available < sizeof bytes ? instruction->available : sizeof bytes);
    links_add_point(trace->translator, instruction->address, trace->marked, POINT_UNDECODED);
    EMIT(trace->out, 0x0f, 0x0b);
    emit_refusal(trace, instruction, EXIT_UNDECODED);
    emit_bytes(trace->out, bytes, sizeof bytes);
    return false;
}

static bool emit_by_flow(struct trace *trace, const struct instruction *instruction)
{
    switch (instruction->flow) {
    case FLOW_ON:
    case FLOW_FAULT:
        emit_plain(trace->out, instruction);
        return instruction->flow == FLOW_ON;
    case FLOW_INVALID:
        return emit_undecoded(trace, instruction);
    case FLOW_CONDITIONAL:
        return emit_conditional(trace, instruction);
    case FLOW_TRANSACTION:
        emit_constant(trace->out, RAX, 0); // aborted for no reason, as a transaction always may be
        trace->address = instruction->target;
        return true;
    case FLOW_JUMP:
        trace->address = instruction->target;
        return true;
    case FLOW_CALL:
        emit_push(trace->out, instruction->next);
        trace->address = instruction->target;
        return true;
    case FLOW_INDIRECT_JUMP:
    case FLOW_INDIRECT_CALL:
        indirect_emit_branch(trace->translator, instruction, trace->has_added);
        return false;
    case FLOW_RETURN:
        return emit_return(trace, instruction);
    case FLOW_SYSCALL:
        emit_constant(trace->out, RCX, instruction->next);
        emit_runtime_call(trace, EXIT_SYSCALL);
        return true;
    case FLOW_UNSUPPORTED:
    default:
        return emit_refusal(trace, instruction, EXIT_UNSUPPORTED);
    }
}

static unsigned borrowed_by(const struct instruction *instruction)
{
    if (instruction->flow == FLOW_RETURN)
        return RCX;
    return instruction->flow == FLOW_ON ? relocate_borrows(instruction) : NO_REGISTER;
}

void cursor_add_point(const struct cursor *at, unsigned reg)
{
    links_add_point(at->translator, at->instruction->address, at->marked, reg);
}

void cursor_settle(const struct cursor *at)
{
    cursor_add_point(at, borrowed_by(at->instruction));
}

static bool emit_instruction(struct trace *trace, const struct block *block, size_t index,
                             bool enterable)
{
    struct translator *translator = trace->translator;
    const struct instruction *instruction = &block->instructions[index];
    uint64_t address = instruction->address;
    uint32_t point = links_add_point(translator, address, trace->marked, borrowed_by(instruction));
    if (enterable)
        entries_put(&translator->entries, translator->shared->cache.points, point);
    if (address == translator->space->hook) {
        emit_excursion(trace->out, EXIT_HOOK);
        links_add_point(translator, address, trace->marked, borrowed_by(instruction));
    }
    if (space_is_entry_point(translator->space, address)) {
        emit_runtime_call(trace, EXIT_ENTRY_POINT);
        links_add_point(translator, address, trace->marked, borrowed_by(instruction));
    }

    struct cursor at = {translator, block, index, instruction, trace->marked};
    if (translator->shared->cache.has_ticks)
        ticks_instrument(&at);
    for (size_t i = 0; i < translator->instrumenter_count; i++)
        if (translator->instrumenters[i]->instrument)
            translator->instrumenters[i]->instrument(translator->instrumenters[i], &at);
    trace->marked = at.marked;

    trace->address = instruction->next;
    bool goes_on = emit_by_flow(trace, instruction);
    trace->stack_top_is_new =
        instruction->flow == FLOW_ON && instruction_writes_stack_top(instruction);
    trace->has_added = instruction->flow == FLOW_ON &&
                       instruction->decoded.mnemonic == ZYDIS_MNEMONIC_ADD &&
                       instruction->decoded.operand_width == 64;
    return goes_on;
}

static void emit_end(struct trace *trace)
{
    // A trap reports the address after its instruction, and a loop of jumps needs a point too.
    links_add_point(trace->translator, trace->address, trace->marked, NO_REGISTER);
    links_emit_jump(trace->translator, trace->address, trace->marked);
}

void trace_emit(struct translator *translator, uint64_t address, uint32_t marked)
{
    struct trace trace = {translator, &translator->hot, address, .marked = marked};
    // Asking costs more than the layout of code that runs once.
    const struct loaded_module *loaded = space_find(translator->space, address);
    trace.guesses = loaded && loaded->module->role == MODULE_LOADER;
    struct block block;
    size_t index = block.count = 0;
    for (size_t left = MAX_TRACE_INSTRUCTIONS; left && !links_find(translator, trace.address);
         left--) {
        if (index == block.count) {
            size_t size;
            const uint8_t *bytes = space_code(translator->space, trace.address, &size);
            if (!bytes)
                break;
            block_decode(&block, translator->space, trace.address, bytes, size, left);
            index = 0;
        }
        if (!emit_instruction(&trace, &block, index++, true))
            return;
    }
    emit_end(&trace);
}

// Generated code is translated one basic block at a time.
static size_t block_size(struct code_sample sample)
{
    struct instruction instruction = {.flow = FLOW_ON};
    while (instruction.flow == FLOW_ON && instruction.next < sample.size)
        instruction_decode(&instruction, instruction.next, sample.bytes + instruction.next,
                           sample.size - instruction.next);
    if (instruction.flow != FLOW_INVALID)
        return instruction.next;
    // Perhaps only cut off by the end of the sample: it gets a block, and a sample, of its own.
    if (instruction.address)
        return instruction.address;
    return sample.size < ZYDIS_MAX_INSTRUCTION_LENGTH ? sample.size : ZYDIS_MAX_INSTRUCTION_LENGTH;
}

//      mov   gs:[GS_SPILL], rcx
//      (guard: the bytes are these, or else leave)
//      mov   rcx, gs:[GS_SPILL]
//      (the block)
static void emit_checked_block(struct translator *translator, uint64_t address,
                               struct code_sample code)
{
    uint32_t stub = translator->cold.at;
    emit_load(&translator->cold, RCX, GS_SPILL);
    emit_set(&translator->cold, GS_TARGET, address);
    links_add_exit(translator, (struct exit){EXIT_STALE, .target = address, .stub = stub});

    struct trace trace = {translator, &translator->hot, address, .marked = NO_GROUP};
    links_add_point(translator, address, NO_GROUP, RCX);
    emit_save(trace.out, GS_SPILL, RCX);
    emit_code_guard(trace.out, address, code.bytes, code.size, stub);
    emit_load(trace.out, RCX, GS_SPILL);

    struct block block;
    for (size_t offset = 0; offset < code.size;
         offset = block.instructions[block.count - 1].next - address) {
        block_decode(&block, translator->space, address + offset, code.bytes + offset,
                     code.size - offset, BLOCK_INSTRUCTIONS);
        for (size_t i = 0; i < block.count; i++)
            if (!emit_instruction(&trace, &block, i, false))
                return;
    }
    emit_end(&trace);
}

// The address's entry is a lone jump, to whichever version of its code was seen last.
void trace_generated_code(struct translator *translator, uint64_t address,
                          struct code_sample sample)
{
    struct code_sample code = {sample.bytes, block_size(sample)};
    if (!links_find(translator, address)) {
        entries_put(&translator->entries, translator->shared->cache.points,
                    links_add_point(translator, address, NO_GROUP, NO_REGISTER));
        emit_jump(&translator->hot, translator->hot.at + JUMP_BYTES);
    }
    uint64_t hash = XXH3_64bits(code.bytes, code.size);
    uint32_t version = map_get(&translator->versions, address, hash);
    if (version == MAP_ABSENT) {
        version = translator->hot.at;
        emit_checked_block(translator, address, code);
        map_put(&translator->versions, address, hash, version);
    }
    link_redirect(translator->shared, links_find(translator, address)->host + 1, version);
}
