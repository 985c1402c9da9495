// Globals have no red zones, and one that is touched may be the one that was meant. An access is
// out of bounds if it runs out of the global that it starts in, or lies in padding.
#include "instrument/heapcheck/runtime_checker.h"

enum {
    BASE_BIAS = 64 // bytes by which a compiler may set a base before its array
};

const struct global *heap_global_at(uint64_t address)
{
    const struct global *globals = HEAP_SHARED->globals;
    size_t low = 0,
           high = address > INT32_MAX ? 0 : smaller(HEAP_SHARED->global_count, MAX_GLOBALS);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (address < globals[middle].start)
            high = middle;
        else if (address - globals[middle].start >= globals[middle].size + globals[middle].padding)
            low = middle + 1;
        else
            return &globals[middle];
    }
    return NULL;
}

static struct range range_of(const struct global *global)
{
    return range_from(global->start, global->size);
}

// The value of whichever of the operand's registers points to the object; or, if neither is a
// pointer and the displacement is, 1. Otherwise 0.
static uint64_t base_in(struct heap_event event, struct range object)
{
    const unsigned numbers[] = {event.query.element >> 4, event.query.element & 15U};
    bool has_pointer = false;
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        uint64_t value =
            numbers[i] == ABSENT_REGISTER ? 0 : event.thread->regs.by_number[numbers[i]];
        if (value + BASE_BIAS >= object.start && value < object.end)
            return value;
        has_pointer |= value > object.end - object.start + BASE_BIAS;
    }
    return !has_pointer;
}

// One instruction has touched the end of a global and now the start of the next, from one base.
static bool steps_over(struct heap_event event, const struct global *global, struct misuse *misuse)
{
    struct last_byte *last =
        &CHECKER->last_bytes[event.query.place % COUNT_OF(CHECKER->last_bytes)];
    if (last->place == event.query.place && last->end == misuse->access.start) {
        const struct global *before = heap_global_at(last->end - 1);
        misuse->object = range_of(before);
        if (last->base && last->base == base_in(event, misuse->object))
            return true;
    }
    if (misuse->access.end == range_of(global).end)
        *last = (struct last_byte){base_in(event, range_of(global)), misuse->access.end,
                                   event.query.place};
    return false;
}

bool heap_is_global_misuse(struct heap_event event, struct misuse *misuse)
{
    struct range access = misuse->access;
    const struct global *global = heap_global_at(access.start);
    if (!global)
        return false;
    misuse->kind = HEAP_GLOBAL_OVERFLOW;
    misuse->object = range_of(global);
    if (access.end <= misuse->object.end)
        return event.query.action == ACTION_INDEXED && steps_over(event, global, misuse);
    // A compiler that knows how a global is aligned may widen a load of it.
    return misuse->writes || !is_single_access(event) || access.start >= misuse->object.end ||
           access.start % event.query.size;
}
