#include "triage/marks.h"

#include <string.h>
#include <sys/param.h>
#include <xxhash.h>

#include "base/random.h"

enum {
    // A function is part of a recursion if it has this share of the outer half of the frames seen.
    RECURSION_SHARE = 32,
    RECURSION_LEAST = 2,
    BLOCK_INSTRUCTIONS = 64, // searched for the end of a basic block
    PANIC_FRAMES = 4,        // within the culprit, that count for a panic without a message
    ORIGIN_FRAMES = 2,       // that name where a block came from or went: a constructor, its caller
};

// Marks of different sorts never meet.
enum sort {
    SORT_FAULT = 1,
    SORT_BLOCK,
    SORT_LIFETIME,
    SORT_RECURSION,
    SORT_ASSERTION,
    SORT_SIGNAL,
    SORT_FRAME,
    SORT_HELPER,
    SORT_PANIC,
};

static uint64_t mix(uint64_t mark, uint64_t value)
{
    return scramble(mark ^ scramble(value));
}

static uint64_t mix_text(uint64_t mark, const char *text)
{
    return XXH3_64bits_withSeed(text, strlen(text), mark);
}

static uint64_t mix_place(uint64_t mark, const char *path, uint64_t address)
{
    return path ? mix(mix_text(mark, basename(path)), address) : mark;
}

static void add_mark(struct cause *cause, uint64_t mark)
{
    for (size_t i = 0; i < cause->count; i++)
        if (cause->marks[i] == mark)
            return;
    if (cause->count < CAUSE_MAX_MARKS)
        cause->marks[cause->count++] = mark;
}

// The culprit's source line, which all its inlined copies share, or failing that its address.
static uint64_t mix_culprit(uint64_t mark, const struct stack *stack, struct symbols *symbols)
{
    struct frame_list frames = {0};
    symbols_describe_culprit(symbols, stack, &frames);
    const struct frame *frame = &frames.items[frames.culprit];
    mark = frame->file ? mix(mix_text(mark, frame->file), (uint64_t)frame->line)
                       : mix_place(mark, frame->module, frame->address);
    frames_close(&frames);
    return mark;
}

// A field that is read byte by byte, or a loop that was unrolled, leaves its block at any of
// several instructions with no branch between them.
static uint64_t mix_basic_block(uint64_t mark, struct code_place place, struct symbols *symbols)
{
    ZydisDisassembledInstruction next;
    for (int i = 0; i < BLOCK_INSTRUCTIONS && symbols_decode(symbols, place, &next) &&
                    next.info.meta.branch_type == ZYDIS_BRANCH_TYPE_NONE;
         i++)
        place.address += next.info.length;
    return mix_place(mark, place.path, place.address);
}

static uint64_t mix_places(uint64_t mark, const struct stack *stack, size_t first, size_t end)
{
    for (size_t i = first; i < stack->count && i < end; i++)
        mark = mix_place(mark, stack->places[i].path, stack->places[i].address);
    return mark;
}

static uint64_t mix_origin(uint64_t mark, const struct stack *stack)
{
    return mix_places(mark, stack, stack->helper,
                      MAX(stack->helper + ORIGIN_FRAMES, stack->culprit + 1));
}

static uint64_t mix_function(uint64_t mark, struct code_place place, struct symbols *symbols)
{
    return mix_place(mark, place.path, symbols_function(symbols, place));
}

// The first frame that is the program's own, helper or not.
static uint64_t mix_helper(uint64_t mark, const struct stack *stack, struct symbols *symbols)
{
    struct stack inner = *stack;
    inner.culprit = inner.helper;
    inner.inlined_helpers = 0;
    return mix_culprit(mark, &inner, symbols);
}

// Where the stack runs out is chance, and the turns of a recursion vary with the input. So each
// function that recurs is a mark. The inner half of the frames may be mere passengers.
static void mark_recursion(struct cause *cause, const struct crashed_process *crashed,
                           bool in_run_time)
{
    uint64_t marks[CRASHED_PROCESS_MAX_CALLS];
    size_t count = 0, first = (crashed->call_count + 1) / 2;
    for (size_t i = first; i < crashed->call_count; i++) {
        struct code_place place = {crashed->calls[i].path, crashed->calls[i].address - 1};
        if (symbols_is_run_time(crashed->symbols, place) == in_run_time)
            marks[count++] = mix_function(SORT_RECURSION, place, crashed->symbols);
    }
    for (size_t i = 0; i < count; i++) {
        size_t repeats = 0;
        for (size_t j = i; j < count; j++)
            repeats += marks[j] == marks[i];
        if (repeats >= RECURSION_LEAST && repeats * RECURSION_SHARE >= first)
            add_mark(cause, marks[i]);
    }
}

// The culprit of a stack exhaustion is the first function that recurs.
static void mark_exhaustion(struct diagnosis *diagnosis, const struct crashed_process *crashed)
{
    struct cause *cause = &diagnosis->cause;
    struct stack *where = &diagnosis->where;
    mark_recursion(cause, crashed, false);
    if (!cause->count && crashed->call_count == CRASHED_PROCESS_MAX_CALLS)
        mark_recursion(cause, crashed, true);

    for (size_t i = where->culprit; i < where->count; i++) {
        struct code_place place = stack_place(where, i);
        uint64_t mark = mix_function(SORT_RECURSION, place, crashed->symbols);
        if (!cause->count) // one vast frame
            add_mark(cause, mark);
        if (memmem(cause->marks, cause->count * sizeof mark, &mark, sizeof mark)) {
            where->culprit = where->helper = i;
            return;
        }
    }
}

// A timer or another process finds the program at a place that has nothing to do with the signal.
static bool came_from_outside(const struct diagnosis *diagnosis,
                              const struct crashed_process *crashed)
{
    const struct crash_dump *dump = crashed ? crashed->dump : NULL;
    if (!dump || diagnosis->kind != BUG_SIGNAL)
        return false;
    int32_t sender = (int32_t)dump->address; // si_pid lies where si_addr does
    return dump->code == SI_TIMER || dump->code == SI_KERNEL ||
           (dump->code <= 0 && sender != dump->pid);
}

static uint64_t mark_of_place(const struct diagnosis *diagnosis, struct symbols *symbols)
{
    const struct stack *where = &diagnosis->where;
    uint64_t mark = mix(SORT_FAULT, bug_kind_family(diagnosis->kind));
    if (diagnosis->kind == BUG_EXIT)
        mark = mix(mark, (uint64_t)diagnosis->exit_status);
    // A function that never returns may have several reasons of its own to end the program.
    if (stack_has_helper(where) && (diagnosis->kind == BUG_ABORT || diagnosis->kind == BUG_EXIT))
        mark = mix_helper(mark, where, symbols);
    return mix_culprit(mark, where, symbols);
}

// What ties together the places at which one bug can show.
static void mark_relatives(struct diagnosis *diagnosis, struct symbols *symbols)
{
    struct cause *cause = &diagnosis->cause;
    const struct stack *where = &diagnosis->where;
    enum bug_kind kind = diagnosis->kind;
    if (kind == BUG_STACK_BUFFER_OVERFLOW)
        add_mark(cause, mix_function(SORT_FRAME, stack_place(where, where->culprit), symbols));
    if (kind == BUG_HEAP_OVERFLOW && where->culprit == 0 && !stack_has_helper(where))
        add_mark(cause,
                 mix_basic_block(mix(SORT_BLOCK, diagnosis->access), where->places[0], symbols));
    // One buffer that is too small for a helper's several callers.
    if (kind == BUG_HEAP_OVERFLOW && stack_has_helper(where) && diagnosis->allocated.count)
        add_mark(cause, mix_culprit(mix_helper(SORT_HELPER, where, symbols), &diagnosis->allocated,
                                    symbols));
    // All uses of one dangling pointer.
    if (kind == BUG_USE_AFTER_FREE && diagnosis->freed.count)
        add_mark(cause,
                 mix_origin(mix_origin(SORT_LIFETIME, &diagnosis->allocated), &diagnosis->freed));
}

void marks_find(struct diagnosis *diagnosis, struct symbols *symbols,
                const struct crashed_process *crashed, const struct fatal_message *words)
{
    struct cause *cause = &diagnosis->cause;
    const struct stack *where = &diagnosis->where;
    int code = diagnosis->kind == BUG_EXIT ? diagnosis->exit_status : diagnosis->signal;
    if (!where->count || came_from_outside(diagnosis, crashed)) {
        add_mark(cause, mix(mix(SORT_SIGNAL, diagnosis->kind), (uint64_t)code));
        diagnosis->is_placeless = true;
        return;
    }
    if (diagnosis->kind == BUG_STACK_EXHAUSTION)
        mark_exhaustion(diagnosis, crashed);
    else if (diagnosis->kind == BUG_ABORT && words && *words->assertion && !stack_has_helper(where))
        add_mark(cause, mix_text(SORT_ASSERTION, words->assertion));
    else
        add_mark(cause, mark_of_place(diagnosis, symbols));
    mark_relatives(diagnosis, symbols);
}

static uint64_t mix_source(uint64_t mark, const struct source_line *source)
{
    return mix(mix_text(mark, source->file), (uint64_t)source->line);
}

void marks_add_raised(struct cause *cause, const struct source_line *raiser,
                      const struct source_line *culprit)
{
    add_mark(cause, mix_source(mix_source(SORT_PANIC, raiser), culprit));
}

void marks_add_recurring(struct cause *cause, const char *function)
{
    add_mark(cause, mix_text(SORT_RECURSION, function));
}

// Without symbols, a function of the program's own that never returns passes for panic machinery.
void marks_add_panic_site(struct cause *cause, const struct stack *stack)
{
    size_t first = stack->culprit > PANIC_FRAMES ? stack->culprit - PANIC_FRAMES : 0;
    add_mark(cause, mix_places(SORT_PANIC, stack, first, stack->culprit + 1));
}

uint64_t marks_of_allocation(const struct stack *stack, struct symbols *symbols)
{
    return mix_culprit(mix(SORT_FAULT, BUG_OUT_OF_MEMORY), stack, symbols);
}

void marks_add_hang(struct cause *cause, enum bug_kind kind, const struct stack *stack,
                    struct symbols *symbols)
{
    add_mark(cause, mix_culprit(mix(SORT_FAULT, kind), stack, symbols));
}
