#include "triage/panic.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/native/rust.h"
#include "base/memory.h"
#include "triage/blame.h"
#include "triage/marks.h"
#include "triage/traceback.h"

enum {
    // That never return, between a panic and its abort. process::abort has at most half as many.
    LEAST_PANIC_FRAMES = 6,
};

static bool has_aborted(const struct inspection *inspection)
{
    return inspection_has_signal(inspection)
               ? inspection->dump->signal == SIGABRT
               : inspection->run.outcome == OUTCOME_CRASH && inspection->run.code == SIGABRT;
}

// Go.

// Without a memory map, only a program at a fixed address is known by its addresses.
static struct code_place locate(uint64_t address, const struct crashed_process *crashed,
                                const struct module *program)
{
    if (crashed)
        return crashed_process_locate(crashed, address);
    bool is_inside =
        program && !program->image.relocatable && image_segment_at(&program->image, address);
    return (struct code_place){is_inside ? program->path : NULL, address};
}

static void take_places(struct stack *stack, const struct traceback *traceback,
                        const struct crashed_process *crashed, const struct module *program)
{
    size_t first = traceback->culprit < STACK_MAX_PLACES ? 0 : traceback->culprit;
    for (size_t i = first; i < traceback->count && stack->count < STACK_MAX_PLACES; i++) {
        if (i == traceback->culprit)
            stack->culprit = stack->helper = stack->count;
        if (traceback->frames[i].address)
            stack->places[stack->count++] = locate(traceback->frames[i].address, crashed, program);
    }
    if (stack->culprit == stack->count)
        *stack = (struct stack){0};
}

// Each function that recurs is a mark, and the first of them the culprit.
static void mark_recursion(struct cause *cause, struct traceback *traceback)
{
    const struct traceback_frame *frames = traceback->frames;
    for (size_t i = traceback->culprit; i < traceback->count; i++) {
        size_t later = i + 1;
        while (later < traceback->count &&
               strcmp(frames[later].source.function, frames[i].source.function) != 0)
            later++;
        if (later == traceback->count)
            continue;
        if (!cause->count)
            traceback->culprit = i;
        marks_add_recurring(cause, frames[i].source.function);
    }
}

bool panic_diagnose_go(struct diagnosis *diagnosis, const struct inspection *inspection,
                       const struct crashed_process *crashed, struct symbols *symbols,
                       const char *program)
{
    if (!inspection->has_traceback ||
        (inspection->run.outcome != OUTCOME_EXIT && !has_aborted(inspection)))
        return false;
    struct traceback *traceback = allocate(1, sizeof *traceback);
    bool found = traceback_find(traceback, inspection->errors);
    if (found) {
        const struct traceback_frame *frames = traceback->frames;
        bool lacks_memory = strncmp(traceback->message, "fatal error: ", 13) == 0 &&
                            strstr(traceback->message, "out of memory");
        *diagnosis = (struct diagnosis){.kind = lacks_memory ? BUG_OUT_OF_MEMORY : BUG_PANIC,
                                        .signal = has_aborted(inspection) ? SIGABRT : 0};
        if (strcmp(traceback->message, "fatal error: stack overflow") == 0)
            mark_recursion(&diagnosis->cause, traceback);
        if (!diagnosis->cause.count)
            marks_add_raised(&diagnosis->cause, &frames[traceback->raiser].source,
                             &frames[traceback->culprit].source);
        diagnosis->raised = frames[traceback->culprit].source;
        take_places(&diagnosis->where, traceback, crashed, symbols_module(symbols, program));
        diagnosis_note(diagnosis, "its last words were \"%s\"", traceback->message);
    }
    free(traceback);
    return found;
}

// Rust.

// Under panic=abort, with a hook that prints no message of the usual form.
static bool aborts_in_panic(const struct stack *where, size_t machinery, struct symbols *symbols,
                            const char *errors)
{
    const struct module *module = symbols_module(symbols, where->places[where->culprit].path);
    return machinery >= LEAST_PANIC_FRAMES && module && rust_is_in(&module->image) &&
           !*fatal_message_find(errors).quote;
}

bool panic_diagnose_rust(struct diagnosis *diagnosis, const struct inspection *inspection,
                         const struct crashed_process *crashed, struct symbols *symbols)
{
    struct rust_panic panic;
    bool has_message = rust_find_panic(inspection->errors, &panic),
         aborts = has_aborted(inspection);
    bool unwinds = inspection_has_state(inspection, CRASH_DUMP_PANIC);
    if (!aborts && (inspection_has_signal(inspection) || inspection->run.outcome != OUTCOME_EXIT ||
                    (!has_message && !unwinds)))
        return false;

    *diagnosis = (struct diagnosis){.kind = BUG_PANIC, .signal = aborts ? SIGABRT : 0};
    struct stack *where = &diagnosis->where;
    size_t machinery = 0;
    if (crashed && (aborts || unwinds)) {
        blame_fill(where, crashed->calls, crashed->call_count, symbols);
        blame_caller_of_abort(where, 0, symbols);
        machinery = blame_panic(where, symbols);
    }
    if (!has_message && !unwinds && !aborts_in_panic(where, machinery, symbols, inspection->errors))
        return false;

    if (has_message)
        diagnosis_note(diagnosis, "its last words were \"%s\"", panic.message);
    if (has_message && (!rust_is_std_file(panic.file) || !where->count)) {
        memcpy(diagnosis->raised.file, panic.file, sizeof panic.file);
        diagnosis->raised.line = panic.line;
        marks_add_raised(&diagnosis->cause, &diagnosis->raised, &diagnosis->raised);
    } else {
        marks_add_panic_site(&diagnosis->cause, where);
    }
    if (!aborts)
        diagnosis_note(diagnosis, "the target exits with status %d", inspection->run.code);
    return true;
}
