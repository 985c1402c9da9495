#include "triage/blame.h"

#include <sys/param.h>

#include "backends/native/rust.h"
#include "triage/outline.h"

enum {
    ABORT_DEPTH = 5,         // frames from the signal to abort, at most
    ABORT_INSTRUCTIONS = 80, // in abort after its first raise, at most
    // At most, without optimisation and with a stack protector.
    HELPER_INSTRUCTIONS = 64,
    DIE_INSTRUCTIONS = 160, // it may format a message
    INLINED_HELPER_INSTRUCTIONS = 16,
    PANIC_START_FRAMES = 2, // that may return, at the inner end of Rust's panic machinery
};

static void blame(struct stack *stack, size_t index)
{
    stack->culprit = stack->helper = index;
    stack->inlined_helpers = 0;
}

// `count` if there is none.
static size_t first_own(const struct stack *stack, size_t from, struct symbols *symbols)
{
    while (from < stack->count && symbols_is_run_time(symbols, stack_place(stack, from)))
        from++;
    return from;
}

void blame_fill(struct stack *stack, const struct code_place *places, size_t count,
                struct symbols *symbols)
{
    stack->count = MIN(count, STACK_MAX_PLACES);
    for (size_t i = 0; i < stack->count; i++) {
        const struct module *module = symbols_module(symbols, places[i].path);
        stack->places[i] = (struct code_place){module ? module->path : NULL, places[i].address};
    }
    size_t own = first_own(stack, 0, symbols);
    blame(stack, own < stack->count ? own : 0);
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

void blame_caller_of_abort(struct stack *stack, size_t depth, struct symbols *symbols)
{
    for (size_t i = MAX(stack->culprit, 1); i < ABORT_DEPTH && i + 1 < stack->count; i++) {
        if (is_in_abort(symbols, stack->places[i])) {
            size_t caller = MIN(i + 1 + depth, stack->count - 1);
            size_t own = first_own(stack, caller, symbols);
            blame(stack, own < stack->count ? own : caller);
            return;
        }
    }
}

static bool is_callers_choice(uint8_t source)
{
    return source & FROM_ARGUMENT && !(source & FROM_ELSEWHERE);
}

static bool is_helper(const struct outline *outline, enum action action, bool is_call)
{
    if (action == ACTION_ENDING)
        return outline->instructions <= DIE_INSTRUCTIONS &&
               (!outline->may_return || !outline->branches);
    if (outline->instructions > HELPER_INSTRUCTIONS || outline->has_loop)
        return false;
    if (action == ACTION_FREEING)
        return outline->like_calls == 1 && outline->arguments[0] == FROM_ARGUMENT;
    if (action == ACTION_ALLOCATING)
        return outline->arguments[0] == FROM_ARGUMENT || outline->arguments[1] == FROM_ARGUMENT;
    if (outline->branches)
        return false;
    if (!is_call)
        return !outline->calls_before && is_callers_choice(outline->address);
    return outline->calls_before < outline->like_calls && is_callers_choice(outline->arguments[0]);
}

static bool is_inlined_helper(const struct inlining *inlining, enum action action)
{
    if (action == ACTION_ENDING)
        return inlining->never_returns || !inlining->branches;
    if (inlining->instructions > INLINED_HELPER_INSTRUCTIONS)
        return false;
    if (action == ACTION_ACCESSING)
        return inlining->takes_pointer && !inlining->branches && inlining->calls <= 1;
    return action == ACTION_FREEING ? inlining->takes_pointer && inlining->calls == 1
                                    : inlining->gives_pointer && inlining->has_parameters;
}

// False if one of the functions that are inlined at this place is no helper.
static bool pass_inlined(struct stack *stack, size_t index, enum action action,
                         struct symbols *symbols)
{
    struct inlining inlining;
    for (size_t depth = 0; symbols_inlining(symbols, stack_place(stack, index), depth, &inlining);
         depth++) {
        if (inlining.is_system)
            continue;
        if (!is_inlined_helper(&inlining, action))
            return false;
        if (inlining.is_shared) {
            stack->culprit = index;
            stack->inlined_helpers = depth + 1;
        }
    }
    return true;
}

void blame_past_helpers(struct stack *stack, enum action action, struct symbols *symbols)
{
    for (size_t i = stack->culprit; i < stack->count; i++) {
        struct code_place place = stack_place(stack, i);
        struct outline outline;
        if (!pass_inlined(stack, i, action, symbols) || i + 1 == stack->count ||
            first_own(stack, i + 1, symbols) != i + 1 || !outline_read(&outline, symbols, place) ||
            !is_helper(&outline, action, i > 0))
            return;
        unsigned callers = outline_callers(symbols, place);
        if (!callers)
            return;
        if (callers > 1) {
            stack->culprit = i + 1;
            stack->inlined_helpers = 0;
        }
    }
}

static bool never_returns(const struct stack *stack, size_t index, struct symbols *symbols)
{
    struct outline outline;
    return index < stack->count && outline_read(&outline, symbols, stack_place(stack, index)) &&
           !outline.may_return;
}

// Rust's standard library is linked into the program. Without symbols, its way to the program's end
// shows only by never returning. Gives the first frame after that.
static size_t blame_past_rust_std(struct stack *stack, size_t end, struct symbols *symbols)
{
    size_t first = stack->culprit, own = first;
    while (never_returns(stack, end, symbols))
        end++;
    while (own < stack->count && symbols_is_rust_std(symbols, stack_place(stack, own)))
        own++;
    if (own > first && own < stack->count) {
        blame(stack, own);
    } else if (end > first && end < stack->count) {
        blame(stack, end);
        stack->helper = end - 1; // it may be the program's own
    }
    return end;
}

size_t blame_panic(struct stack *stack, struct symbols *symbols)
{
    size_t first = stack->culprit, start = first;
    while (start < first + PANIC_START_FRAMES && !never_returns(stack, start, symbols))
        start++;
    return blame_past_rust_std(stack, start, symbols) - first;
}

void blame_ending(struct stack *stack, struct symbols *symbols)
{
    const struct module *module = symbols_module(symbols, stack->places[stack->culprit].path);
    if (module && rust_is_in(&module->image))
        blame_past_rust_std(stack, stack->culprit, symbols);
    else
        blame_past_helpers(stack, ACTION_ENDING, symbols);
}
