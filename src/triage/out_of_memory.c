#include "triage/out_of_memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/order.h"
#include "triage/blame.h"
#include "triage/marks.h"

// The samples that were taken at one place.
struct site {
    struct stack stack;
    uint64_t mark;
    uint64_t loaded, largest; // bytes: of all its blocks, and of one
};

struct site_tally {
    struct site *items;
    size_t count, capacity;
};

static void unwind_sample(struct stack *stack, struct inspection *inspection, size_t slot,
                          struct symbols *symbols)
{
    const struct sample *sample = &inspection->samples->slots[slot];
    struct crash_dump *dump = inspection->dump;
    memcpy(dump->registers, sample->registers, sizeof dump->registers);
    dump->stack_address = (uint64_t)sample->registers[REG_RSP];
    dump->stack_size = sample->stack_size;
    memcpy(dump->stack, inspection->samples->stacks[slot], sample->stack_size);

    struct crashed_process crashed;
    crashed_process_open(&crashed, dump, symbols);
    blame_fill(stack, crashed.calls, crashed.call_count, symbols);
    crashed_process_close(&crashed);
}

static bool is_same(const struct stack *a, const struct stack *b)
{
    return a->count == b->count && memcmp(a->places, b->places, a->count * sizeof *a->places) == 0;
}

// Most samples have a stack that an earlier one had, and need no second look at the code.
static struct site *site_of(struct site_tally *tally, struct stack *stack, struct symbols *symbols)
{
    for (size_t i = 0; i < tally->count; i++)
        if (is_same(&tally->items[i].stack, stack))
            return &tally->items[i];
    blame_past_helpers(stack, ACTION_ALLOCATING, symbols);
    uint64_t mark = marks_of_allocation(stack, symbols);
    for (size_t i = 0; i < tally->count; i++)
        if (tally->items[i].mark == mark)
            return &tally->items[i];
    RESERVE(tally->items, tally->capacity, tally->count + 1);
    tally->items[tally->count] = (struct site){*stack, .mark = mark};
    return &tally->items[tally->count++];
}

static void tally_samples(struct site_tally *tally, struct inspection *inspection,
                          struct symbols *symbols)
{
    for (size_t slot = 0; inspection->samples && slot < SAMPLE_SLOTS; slot++) {
        const struct sample *sample = &inspection->samples->slots[slot];
        if (!sample->weight || sample->stack_size > SAMPLE_STACK_BYTES)
            continue;
        struct stack stack;
        unwind_sample(&stack, inspection, slot, symbols);
        struct site *site = site_of(tally, &stack, symbols);
        site->loaded += sample->loaded;
        site->largest = sample->size > site->largest ? sample->size : site->largest;
    }
}

static int by_memory(const void *left, const void *right)
{
    const struct site *a = left, *b = right;
    return COMPARE(b->loaded, a->loaded);
}

void out_of_memory_diagnose(struct diagnosis *diagnosis, struct inspection *inspection,
                            struct symbols *symbols)
{
    struct site_tally tally = {0};
    tally_samples(&tally, inspection, symbols);
    *diagnosis = (struct diagnosis){.kind = BUG_OUT_OF_MEMORY};
    diagnosis_note(diagnosis, "stopped at over %d MB of memory", MEMORY_LIMIT_MB);
    if (!tally.count) {
        diagnosis_note(diagnosis, "where it allocated could not be seen");
        marks_find(diagnosis, symbols, NULL, NULL);
        return;
    }
    qsort(tally.items, tally.count, sizeof *tally.items, by_memory);
    const struct site *first = tally.items;
    diagnosis->where = first->stack;
    diagnosis_note(diagnosis,
                   "this place holds the most, in blocks such as one of %" PRIu64 " bytes",
                   first->largest);
    // Which of two like shares is the larger varies from run to run.
    struct cause *cause = &diagnosis->cause;
    for (const struct site *site = first; site < first + tally.count; site++)
        if (site->loaded >= first->loaded / 2 && cause->count < CAUSE_MAX_MARKS)
            cause->marks[cause->count++] = site->mark;
    free(tally.items);
}
