#include "cli/heap_text.h"

#include <stdlib.h>

#include "model/demangle.h"
#include "triage/classify.h"
#include "triage/triage_print.h"

// Reading the C library's debugging information takes longer than a short run. So the calls that
// lead to main are left out, and a first frame such as malloc goes by its exported name.
static void print_stack(FILE *out, const char *heading, const struct stack *whole,
                        struct symbols *symbols)
{
    struct stack stack = *whole;
    for (; stack.count > stack.culprit + 1; stack.count--) {
        struct code_place last = stack_place(&stack, stack.count - 1);
        if (!symbols_is_entry(symbols, last) && !symbols_is_run_time(symbols, last))
            break;
    }
    const struct extent *first = stack.helper ? symbols_extent(symbols, stack.places[0]) : NULL;
    bool is_named = first && first->name;
    stack.places[0].path = is_named ? NULL : stack.places[0].path;

    struct frame_list frames = {0};
    symbols_describe(symbols, &stack, &frames);
    if (is_named) {
        frames.items[0].module = whole->places[0].path;
        frames.items[0].function = demangle(first->name);
    }
    triage_print_frames(out, heading, &frames, frames.count);
    frames_close(&frames);
}

static void print_fault(FILE *out, const struct heap_fault *fault, struct symbols *symbols)
{
    char *summary = heap_fault_summary(fault);
    fprintf(out, "truzz-pt: %s\n", summary);
    free(summary);

    struct diagnosis diagnosis;
    classify_heap_fault(&diagnosis, fault, symbols);
    print_stack(out, "backtrace", &diagnosis.where, symbols);
    print_stack(out, "freed", &diagnosis.freed, symbols);
    print_stack(out, "allocated", &diagnosis.allocated, symbols);
}

void heap_text_print(FILE *out, const struct heap_fault *fault, const char *executable)
{
    struct symbols *symbols = symbols_open(executable);
    print_fault(out, fault, symbols);
    for (size_t i = 0; i < fault->other_count; i++)
        print_fault(out, &fault->others[i], symbols);
    symbols_close(symbols);
}
