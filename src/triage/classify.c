#include "triage/classify.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "triage/blame.h"
#include "triage/fatal_message.h"
#include "triage/marks.h"

enum {
    NULL_REACH = 64 << 10,  // bytes either side of 0; Linux maps nothing there by default
    STACK_REACH = 64 << 10, // bytes below the stack pointer that a probe for a frame may touch
    HEAP_REACH = 4096,      // bytes past the heap's end: an access that has run off it

    // What the CPU says of a page fault.
    TRAP_PAGE_FAULT = 14,
    FAULT_WRITES = 1 << 1,
    FAULT_FETCHES = 1 << 4,
};

// Gives the instruction's mnemonic, and notes what it does to memory.
static ZydisMnemonic describe_instruction(struct diagnosis *diagnosis,
                                          const ZydisDisassembledInstruction *instruction)
{
    ZydisFormatter style;
    ZydisFormatterInit(&style, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(&style, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    ZydisFormatterSetProperty(&style, ZYDIS_FORMATTER_PROP_FORCE_SIZE, ZYAN_TRUE);
    ZydisFormatterSetProperty(&style, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                              ZYDIS_PADDING_DISABLED);
    ZydisFormatterFormatInstruction(
        &style, &instruction->info, instruction->operands, instruction->info.operand_count_visible,
        diagnosis->instruction, sizeof diagnosis->instruction, instruction->runtime_address, NULL);
    for (size_t i = 0; i < instruction->info.operand_count_visible; i++)
        if (instruction->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
            diagnosis->access = instruction->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE
                                    ? ACCESS_WRITE
                                    : ACCESS_READ;
    return instruction->info.mnemonic;
}

// The access was near the stack pointer, but below where the stack begins.
static bool exhausts_stack(const struct crash_dump *dump)
{
    uint64_t pointer = (uint64_t)dump->registers[REG_RSP];
    return dump->address + STACK_REACH >= pointer && dump->address < dump->stack_address;
}

static bool runs_off_heap(const struct crashed_process *crashed, uint64_t address)
{
    const struct region *below = crashed_process_region(crashed, address - HEAP_REACH);
    return below && below->is_heap;
}

static enum bug_kind classify_page_fault(struct diagnosis *diagnosis,
                                         const struct crashed_process *crashed)
{
    const struct crash_dump *dump = crashed->dump;
    greg_t fault = dump->registers[REG_ERR];
    diagnosis->has_address = true;
    diagnosis->address = dump->address;
    if (dump->registers[REG_TRAPNO] == TRAP_PAGE_FAULT)
        diagnosis->access = fault & FAULT_WRITES ? ACCESS_WRITE : ACCESS_READ;
    if (fault & FAULT_FETCHES || dump->address == (uint64_t)dump->registers[REG_RIP])
        diagnosis->access = ACCESS_EXECUTE;

    if (dump->address + NULL_REACH < 2 * NULL_REACH)
        return BUG_NULL_DEREFERENCE;
    if (diagnosis->access == ACCESS_EXECUTE)
        return BUG_WILD_JUMP;
    if (exhausts_stack(dump))
        return BUG_STACK_EXHAUSTION;
    return runs_off_heap(crashed, dump->address) ? BUG_HEAP_OVERFLOW : BUG_INVALID_ACCESS;
}

// The CPU names no address for these.
static enum bug_kind classify_protection_fault(struct diagnosis *diagnosis, ZydisMnemonic mnemonic)
{
    if (mnemonic == ZYDIS_MNEMONIC_HLT) // musl's way to abort
        return BUG_ABORT;
    if (mnemonic == ZYDIS_MNEMONIC_RET) {
        diagnosis_note(diagnosis, "the return address was overwritten");
        return BUG_STACK_BUFFER_OVERFLOW;
    }
    diagnosis_note(diagnosis, "the address is beyond the address space, or misaligned");
    if (mnemonic != ZYDIS_MNEMONIC_CALL && mnemonic != ZYDIS_MNEMONIC_JMP)
        return BUG_INVALID_ACCESS;
    diagnosis->access = ACCESS_EXECUTE;
    return BUG_WILD_JUMP;
}

static void quote(struct diagnosis *diagnosis, const struct fatal_message *words)
{
    if (*words->quote)
        diagnosis_note(diagnosis, "its last words were \"%s\"", words->quote);
}

static enum bug_kind choose_kind(struct diagnosis *diagnosis, const struct fatal_message *words,
                                 const struct crashed_process *crashed, ZydisMnemonic mnemonic)
{
    const struct crash_dump *dump = crashed->dump;
    bool was_sent = dump->code <= 0;
    if (!was_sent && (dump->signal == SIGSEGV || dump->signal == SIGBUS))
        return dump->code == SI_KERNEL ? classify_protection_fault(diagnosis, mnemonic)
                                       : classify_page_fault(diagnosis, crashed);
    diagnosis->access = ACCESS_UNKNOWN;
    if (dump->signal == SIGABRT)
        return words->kind;
    if (was_sent)
        return BUG_SIGNAL;
    if (dump->signal == SIGFPE)
        return BUG_DIVISION;
    if (dump->signal == SIGILL)
        return BUG_ILLEGAL_INSTRUCTION;
    return dump->signal == SIGTRAP ? BUG_ABORT : BUG_SIGNAL;
}

// An overflow of a buffer on the stack can bring a function down before it returns, by way of its
// other variables.
static void blame_overrun_frame(struct diagnosis *diagnosis, const struct crashed_process *crashed)
{
    struct stack *where = &diagnosis->where;
    if (!crashed->ends_overrun || crashed->call_count > where->count ||
        diagnosis->kind == BUG_STACK_BUFFER_OVERFLOW || diagnosis->kind == BUG_STACK_EXHAUSTION)
        return;
    diagnosis_note(diagnosis, "the return address was overwritten, and it ends in: %s",
                   bug_kind_name(diagnosis->kind));
    diagnosis->kind = BUG_STACK_BUFFER_OVERFLOW;
    where->culprit = where->helper = where->count - 1;
}

static void blame_by_kind(struct diagnosis *diagnosis, struct symbols *symbols)
{
    switch (diagnosis->kind) {
    case BUG_USE_AFTER_FREE:
    case BUG_HEAP_OVERFLOW:
    case BUG_GLOBAL_OVERFLOW:
    case BUG_USE_AFTER_RETURN:
    case BUG_INVALID_ACCESS:
    case BUG_NULL_DEREFERENCE:
    case BUG_UNINITIALISED:
        blame_past_helpers(&diagnosis->where, ACTION_ACCESSING, symbols);
        break;
    case BUG_DOUBLE_FREE:
    case BUG_INVALID_FREE:
    case BUG_MISMATCHED_FREE:
        blame_past_helpers(&diagnosis->where, ACTION_FREEING, symbols);
        break;
    case BUG_NEGATIVE_SIZE:
        blame_past_helpers(&diagnosis->where, ACTION_ALLOCATING, symbols);
        break;
    case BUG_OUT_OF_MEMORY:
    case BUG_ABORT:
    case BUG_EXIT:
    case BUG_SIGNAL:
    case BUG_ILLEGAL_INSTRUCTION:
        blame_ending(&diagnosis->where, symbols);
        break;
    default:
        break;
    }
}

void classify_signal(struct diagnosis *diagnosis, const struct inspection *inspection,
                     const struct crashed_process *crashed)
{
    const struct crash_dump *dump = inspection->dump;
    *diagnosis = (struct diagnosis){.signal = dump->signal};
    struct stack *where = &diagnosis->where;
    struct fatal_message words = fatal_message_find(inspection->errors);
    blame_fill(where, crashed->calls, crashed->call_count, crashed->symbols);
    if (dump->signal == SIGABRT) {
        blame_caller_of_abort(where, words.depth, crashed->symbols);
        quote(diagnosis, &words);
    }

    // A signal that was sent finds the pointer at an instruction that has nothing to do with it.
    ZydisDisassembledInstruction instruction;
    ZydisMnemonic mnemonic = ZYDIS_MNEMONIC_INVALID;
    if (dump->code > 0 && dump->signal != SIGTRAP &&
        ZYAN_SUCCESS(ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64, where->places[0].address,
                                           dump->code_bytes, dump->code_size, &instruction)))
        mnemonic = describe_instruction(diagnosis, &instruction);
    diagnosis->kind = choose_kind(diagnosis, &words, crashed, mnemonic);
    blame_overrun_frame(diagnosis, crashed);
    blame_by_kind(diagnosis, crashed->symbols);

    if (dump->pid != dump->first_pid)
        diagnosis_note(diagnosis, "in a child process");
    else if (dump->tid != dump->pid)
        diagnosis_note(diagnosis, "in a thread other than the first");
    if (inspection->was_handled)
        diagnosis_note(diagnosis, "the target has its own handler for the signal");
    if (inspection->run.outcome == OUTCOME_EXIT)
        diagnosis_note(diagnosis, "the target exits with status %d", inspection->run.code);
}

struct diagnosis diagnose_unseen(const struct run *run, struct symbols *symbols)
{
    static const enum bug_kind kinds[] = {[CRASH_SIGNAL] = BUG_SIGNAL,
                                          [CRASH_EXIT] = BUG_EXIT,
                                          [CRASH_PANIC] = BUG_PANIC,
                                          [CRASH_MEMORY] = BUG_OUT_OF_MEMORY};
    struct diagnosis diagnosis = {.kind = kinds[run->crash], .exit_status = run->exit_status};
    if (run->crash == CRASH_SIGNAL)
        diagnosis.signal = run->code;
    if (diagnosis.signal == SIGABRT)
        diagnosis.kind = BUG_ABORT;
    diagnosis_note(&diagnosis, "its place could not be seen from within the target");
    marks_find(&diagnosis, symbols, NULL, NULL);
    return diagnosis;
}

void classify_exit(struct diagnosis *diagnosis, const struct inspection *inspection,
                   const struct crashed_process *crashed)
{
    struct fatal_message words = fatal_message_find(inspection->errors);
    struct stack *where = &diagnosis->where;
    *diagnosis = (struct diagnosis){.kind = BUG_EXIT, .exit_status = inspection->run.code};
    diagnosis_note(diagnosis, "the target exits with status %d", inspection->run.code);
    quote(diagnosis, &words);
    if (!crashed)
        return;
    blame_fill(where, crashed->calls, crashed->call_count, crashed->symbols);
    blame_by_kind(diagnosis, crashed->symbols);
    // After a return from main, the program's only frame is the one of its entry point.
    if (!where->culprit || symbols_is_entry(crashed->symbols, stack_place(where, where->culprit)))
        *where = (struct stack){0};
}

static void note_block(struct diagnosis *diagnosis, const struct heap_fault *fault)
{
    if (fault->kind >= HEAP_STACK_OVERFLOW) {
        char *detail = heap_fault_detail(fault);
        diagnosis_note(diagnosis, "%s%s", detail,
                       fault->kind == HEAP_UNINITIALISED ? ", which is uninitialised" : "");
        free(detail);
        return;
    }
    char what[48] = "the pointer is";
    if (fault->size)
        snprintf(what, sizeof what, "a %s of %" PRIu64 " byte%s", fault->writes ? "write" : "read",
                 fault->size, fault->size == 1 ? "" : "s");
    if (!fault->block)
        diagnosis_note(diagnosis, "%s in no block from the allocator", what);
    else
        diagnosis_note(diagnosis, "%s at offset %" PRId64 " of a %sblock of %" PRIu64 " byte%s",
                       what, (int64_t)(fault->address - fault->block),
                       fault->freed.count ? "freed " : "", fault->block_size,
                       fault->block_size == 1 ? "" : "s");
}

void classify_heap_fault(struct diagnosis *diagnosis, const struct heap_fault *fault,
                         struct symbols *symbols)
{
    static const enum bug_kind kinds[] = {
        [HEAP_OVERFLOW] = BUG_HEAP_OVERFLOW,
        [HEAP_USE_AFTER_FREE] = BUG_USE_AFTER_FREE,
        [HEAP_DOUBLE_FREE] = BUG_DOUBLE_FREE,
        [HEAP_INVALID_FREE] = BUG_INVALID_FREE,
        [HEAP_STACK_OVERFLOW] = BUG_STACK_BUFFER_OVERFLOW,
        [HEAP_UNINITIALISED] = BUG_UNINITIALISED,
        [HEAP_GLOBAL_OVERFLOW] = BUG_GLOBAL_OVERFLOW,
        [HEAP_USE_AFTER_RETURN] = BUG_USE_AFTER_RETURN,
        [HEAP_MISMATCHED_FREE] = BUG_MISMATCHED_FREE,
        [HEAP_OVERLAP] = BUG_OVERLAP,
        [HEAP_NEGATIVE_SIZE] = BUG_NEGATIVE_SIZE,
        [HEAP_SYSCALL_BUFFER] = BUG_SYSCALL_BUFFER,
    };
    *diagnosis = (struct diagnosis){.kind = kinds[fault->kind],
                                    .by_checker = true,
                                    .has_address = fault->kind != HEAP_UNINITIALISED,
                                    .address = fault->address};
    blame_fill(&diagnosis->where, fault->where.frames, fault->where.count, symbols);
    blame_fill(&diagnosis->allocated, fault->allocated.frames, fault->allocated.count, symbols);
    blame_fill(&diagnosis->freed, fault->freed.frames, fault->freed.count, symbols);
    // A frame is overrun in one bug, whichever function does it.
    if (fault->owner > diagnosis->where.culprit)
        diagnosis->where.culprit = fault->owner;
    blame_by_kind(diagnosis, symbols);
    blame_past_helpers(&diagnosis->allocated, ACTION_ALLOCATING, symbols);
    blame_past_helpers(&diagnosis->freed, ACTION_FREEING, symbols);

    // The checker stops free and the string routines at their entry, whose instruction says
    // nothing.
    ZydisDisassembledInstruction instruction;
    if (diagnosis->where.helper == 0 &&
        symbols_decode(symbols, diagnosis->where.places[0], &instruction))
        describe_instruction(diagnosis, &instruction);
    diagnosis->access = !fault->size ? ACCESS_UNKNOWN : fault->writes ? ACCESS_WRITE : ACCESS_READ;
    note_block(diagnosis, fault);
}
