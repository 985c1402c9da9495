#include "audit/triage/classify.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"

enum {
    NULL_REACH = 64 << 10,   // bytes either side of 0; Linux maps nothing there by default
    STACK_REACH = 64 << 10,  // bytes below the stack pointer that a probe for a frame may touch
    HEAP_REACH = 4096,       // bytes past the heap's end: an access that has run off it
    ABORT_DEPTH = 5,         // frames from the signal to abort, at most
    ABORT_INSTRUCTIONS = 80, // in abort after its first raise, at most

    // What the CPU says of a page fault.
    TRAP_PAGE_FAULT = 14,
    FAULT_WRITES = 1 << 1,
    FAULT_FETCHES = 1 << 4,
};

// What glibc or AddressSanitizer says before it aborts. The first that matches counts.
static const struct complaint {
    const char *words;
    enum bug_kind kind;
    size_t depth; // glibc's frames between abort and the program, for where no symbol shows them
} complaints[] = {
    {": Assertion `", BUG_ABORT, 2},
    {"stack smashing detected", BUG_STACK_BUFFER_OVERFLOW, 3},
    {"buffer overflow detected", BUG_BUFFER_OVERFLOW, 3},
    {"double free detected", BUG_DOUBLE_FREE, 4},
    {"double free or corruption (fasttop)", BUG_DOUBLE_FREE, 4},
    {"(): invalid pointer", BUG_INVALID_FREE, 4},
    {"double free or corruption", BUG_HEAP_CORRUPTION, 4},
    {"malloc(): ", BUG_HEAP_CORRUPTION, 4},
    {"realloc(): ", BUG_HEAP_CORRUPTION, 4},
    {"free(): ", BUG_HEAP_CORRUPTION, 4},
    {"malloc_consolidate(): ", BUG_HEAP_CORRUPTION, 4},
    {"corrupted size vs. prev_size", BUG_HEAP_CORRUPTION, 4},
    {"corrupted double-linked list", BUG_HEAP_CORRUPTION, 4},
    {"AddressSanitizer: heap-buffer-overflow", BUG_HEAP_OVERFLOW, 0},
    {"AddressSanitizer: heap-use-after-free", BUG_USE_AFTER_FREE, 0},
    {"AddressSanitizer: double-free", BUG_DOUBLE_FREE, 0},
    {"AddressSanitizer: bad-free", BUG_INVALID_FREE, 0},
    {"AddressSanitizer: stack-buffer-", BUG_STACK_BUFFER_OVERFLOW, 0},
    {"AddressSanitizer: ", BUG_INVALID_ACCESS, 0},
    {"", BUG_ABORT, 0},
};

static const struct complaint *complaint_in(const char *last_words)
{
    const struct complaint *complaint = complaints;
    while (!strstr(last_words, complaint->words))
        complaint++;
    return complaint;
}

void diagnosis_note(struct diagnosis *diagnosis, const char *format, ...)
{
    char clause[sizeof diagnosis->detail];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(clause, sizeof clause, format, arguments);
    va_end(arguments);

    char *printable = text_printable(clause);
    char *whole =
        format_string("%s%s%s", diagnosis->detail, *diagnosis->detail ? "; " : "", printable);
    size_t length = MIN(strlen(whole), sizeof diagnosis->detail - 1);
    while ((whole[length] & 0xc0) == 0x80) // within a character
        length--;
    *(char *)mempcpy(diagnosis->detail, whole, length) = '\0';
    free(whole);
    free(printable);
}

// In a stripped static program, abort is known by the `hlt` that it has as a last resort.
static bool is_in_abort(struct symbols *symbols, struct code_place place)
{
    uint64_t function = symbols_function(symbols, place);
    ZydisDisassembledInstruction next;
    for (int i = 0; i < ABORT_INSTRUCTIONS && symbols_decode(symbols, place, &next); i++) {
        if (next.info.mnemonic == ZYDIS_MNEMONIC_HLT)
            return symbols_function(symbols, place) == function;
        place.address += next.info.length;
    }
    return false;
}

static void fill_stack(struct stack *stack, const struct code_place *places, size_t count,
                       struct symbols *symbols)
{
    stack->count = MIN(count, STACK_MAX_PLACES);
    for (size_t i = 0; i < stack->count; i++) {
        const struct module *module = symbols_module(symbols, places[i].path);
        stack->places[i] = (struct code_place){module ? module->path : NULL, places[i].address};
    }
    stack->culprit = 0;
    while (stack->culprit < stack->count &&
           symbols_is_run_time(symbols, stack_place(stack, stack->culprit)))
        stack->culprit++;
    if (stack->culprit == stack->count)
        stack->culprit = 0;
}

static void blame_caller_of_abort(struct stack *stack, size_t depth, struct symbols *symbols)
{
    for (size_t i = 1; i < ABORT_DEPTH && i + 1 < stack->count; i++) {
        if (is_in_abort(symbols, stack->places[i])) {
            stack->culprit = MIN(i + 1 + depth, stack->count - 1);
            return;
        }
    }
}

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
static bool exhausts_stack(const struct testimony *testimony)
{
    uint64_t pointer = (uint64_t)testimony->registers[REG_RSP];
    return testimony->address + STACK_REACH >= pointer &&
           testimony->address < testimony->stack_address;
}

static bool runs_off_heap(const struct scene *scene, uint64_t address)
{
    const struct region *below = scene_region(scene, address - HEAP_REACH);
    return below && below->is_heap;
}

static enum bug_kind classify_page_fault(struct diagnosis *diagnosis, const struct scene *scene)
{
    const struct testimony *testimony = scene->testimony;
    greg_t fault = testimony->registers[REG_ERR];
    diagnosis->has_address = true;
    diagnosis->address = testimony->address;
    if (testimony->registers[REG_TRAPNO] == TRAP_PAGE_FAULT)
        diagnosis->access = fault & FAULT_WRITES ? ACCESS_WRITE : ACCESS_READ;
    if (fault & FAULT_FETCHES || testimony->address == (uint64_t)testimony->registers[REG_RIP])
        diagnosis->access = ACCESS_EXECUTE;

    if (testimony->address + NULL_REACH < 2 * NULL_REACH)
        return BUG_NULL_DEREFERENCE;
    if (diagnosis->access == ACCESS_EXECUTE)
        return BUG_WILD_JUMP;
    if (exhausts_stack(testimony))
        return BUG_STACK_EXHAUSTION;
    return runs_off_heap(scene, testimony->address) ? BUG_HEAP_OVERFLOW : BUG_INVALID_ACCESS;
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

static enum bug_kind classify_abort(struct diagnosis *diagnosis, const char *last_words)
{
    if (*last_words)
        diagnosis_note(diagnosis, "its last words were \"%s\"", last_words);
    return complaint_in(last_words)->kind;
}

static enum bug_kind choose_kind(struct diagnosis *diagnosis, const struct inquest *inquest,
                                 const struct scene *scene, ZydisMnemonic mnemonic)
{
    const struct testimony *testimony = inquest->testimony;
    bool was_sent = testimony->code <= 0;
    if (!was_sent && (testimony->signal == SIGSEGV || testimony->signal == SIGBUS))
        return testimony->code == SI_KERNEL ? classify_protection_fault(diagnosis, mnemonic)
                                            : classify_page_fault(diagnosis, scene);
    diagnosis->access = ACCESS_UNKNOWN;
    if (testimony->signal == SIGABRT)
        return classify_abort(diagnosis, inquest->last_words);
    if (was_sent)
        return BUG_SIGNAL;
    if (testimony->signal == SIGFPE)
        return BUG_DIVISION;
    return testimony->signal == SIGILL ? BUG_ILLEGAL_INSTRUCTION : BUG_ABORT;
}

void classify_signal(struct diagnosis *diagnosis, const struct inquest *inquest,
                     const struct scene *scene)
{
    const struct testimony *testimony = inquest->testimony;
    *diagnosis = (struct diagnosis){.signal = testimony->signal};
    struct stack *where = &diagnosis->where;
    fill_stack(where, scene->calls, scene->call_count, scene->symbols);
    if (testimony->signal == SIGABRT && where->culprit == 0)
        blame_caller_of_abort(where, complaint_in(inquest->last_words)->depth, scene->symbols);

    // A signal that was sent finds the pointer at an instruction that has nothing to do with it.
    ZydisDisassembledInstruction instruction;
    ZydisMnemonic mnemonic = ZYDIS_MNEMONIC_INVALID;
    if (testimony->code > 0 && testimony->signal != SIGTRAP &&
        ZYAN_SUCCESS(ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64, where->places[0].address,
                                           testimony->code_bytes, testimony->code_size,
                                           &instruction)))
        mnemonic = describe_instruction(diagnosis, &instruction);
    diagnosis->kind = choose_kind(diagnosis, inquest, scene, mnemonic);

    if (testimony->pid != testimony->first_pid)
        diagnosis_note(diagnosis, "in a child process");
    else if (testimony->tid != testimony->pid)
        diagnosis_note(diagnosis, "in a thread other than the first");
    if (inquest->was_handled)
        diagnosis_note(diagnosis, "the target has its own handler for the signal");
    if (inquest->run.outcome == OUTCOME_EXIT)
        diagnosis_note(diagnosis, "the target exits with status %d", inquest->run.code);
}

static void note_block(struct diagnosis *diagnosis, const struct heap_fault *fault)
{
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
    };
    *diagnosis = (struct diagnosis){.kind = kinds[fault->kind],
                                    .by_checker = true,
                                    .has_address = true,
                                    .address = fault->address};
    fill_stack(&diagnosis->where, fault->where.frames, fault->where.count, symbols);
    fill_stack(&diagnosis->allocated, fault->allocated.frames, fault->allocated.count, symbols);
    fill_stack(&diagnosis->freed, fault->freed.frames, fault->freed.count, symbols);

    // The checker stops free and the string routines at their entry, whose instruction says
    // nothing.
    ZydisDisassembledInstruction instruction;
    if (diagnosis->where.culprit == 0 &&
        symbols_decode(symbols, diagnosis->where.places[0], &instruction))
        describe_instruction(diagnosis, &instruction);
    diagnosis->access = !fault->size ? ACCESS_UNKNOWN : fault->writes ? ACCESS_WRITE : ACCESS_READ;
    note_block(diagnosis, fault);
}
