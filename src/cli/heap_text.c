#include "cli/heap_text.h"

#include <stdlib.h>

#include "triage/classify.h"
#include "triage/triage_print.h"

static void print_stack(FILE *out, const char *heading, const struct stack *stack,
                        struct symbols *symbols)
{
    struct frame_list frames = {0};
    symbols_describe(symbols, stack, &frames);
    triage_print_frames(out, heading, &frames, frames.count);
    frames_close(&frames);
}

void heap_text_print(FILE *out, const struct heap_fault *fault, const char *executable)
{
    char *summary = heap_fault_summary(fault);
    fprintf(out, "truzz-pt: %s\n", summary);
    free(summary);

    struct symbols *symbols = symbols_open(executable);
    struct diagnosis diagnosis;
    classify_heap_fault(&diagnosis, fault, symbols);
    print_stack(out, "backtrace", &diagnosis.where, symbols);
    print_stack(out, "freed", &diagnosis.freed, symbols);
    print_stack(out, "allocated", &diagnosis.allocated, symbols);
    symbols_close(symbols);
}
