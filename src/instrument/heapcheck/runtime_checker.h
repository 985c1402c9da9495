// What the heap checker's files in the runtime share.
#pragma once

#include "instrument/heapcheck/runtime_arena.h"
#include "runtime/thread.h"

enum {
    MAX_GIANTS = 64
};

struct checker {
    uint8_t main_calls[CALL_RING_BYTES];
    _Atomic uint32_t lock;
    bool switches_stacks; // as coroutines do, so that call records say nothing of returns
    struct arena arena;
    struct giant { // a block that the arena has no room for: a mapping of its own, and unchecked
        uint64_t start, size;
        struct range mapping;
    } giants[MAX_GIANTS];
};

#define CHECKER ((struct checker *)ARENA_END)

_Static_assert(sizeof(struct checker) <= CHECKER_SPAN - 2 * ARENA_BYTES, "it is mapped");

// The guest, stopped before something that it does to the heap.
struct heap_event {
    struct thread *thread;
    union heap_query query;
};

static inline struct call_record *innermost_call(const struct thread *thread)
{
    return thread->client_state;
}

static inline struct call_record *call_record_step(const struct call_record *record, int step)
{
    uint64_t at = (uint64_t)record;
    return (struct call_record *)(at - at % CALL_RING_BYTES +
                                  (uint64_t)(record + step) % CALL_RING_BYTES);
}

// runtime_report.c

// Fills `frames` with the event's place and the calls that led there, and then with
// zeros.
void heap_backtrace(struct heap_event event, uint32_t *frames, size_t count);
// These end the process by SIGABRT. `culprit` is the first of the bytes that is out of bounds.
_Noreturn void heap_report_access(struct heap_event event, struct range access, uint64_t culprit,
                                  bool writes);
_Noreturn void heap_report_free(struct heap_event event, uint64_t pointer);
_Noreturn void heap_report_frame(struct heap_event event, uint64_t slot);

static inline void heap_check_range(struct heap_event event, uint64_t address, uint64_t size,
                                    bool writes)
{
    uint64_t culprit = arena_first_poisoned(&CHECKER->arena, address, size);
    if (culprit)
        heap_report_access(event, (struct range){address, address + size}, culprit, writes);
}

// Reads an element of 1, 2, 4 or 8 bytes, the last of `start` to `at`, as the guest is about to.
static inline uint64_t heap_read(struct heap_event event, uint64_t start, uint64_t at)
{
    uint8_t width = event.query.element;
    if (is_poisoned(at) || is_poisoned(at + width - 1))
        heap_check_range(event, smaller(start, at), (at > start ? at - start : 0) + width, false);
    if (width <= 2)
        return width == 1 ? *(const uint8_t *)at : *(const uint16_t *)at;
    return width == 4 ? *(const uint32_t *)at : *(const uint64_t *)at;
}

// runtime_allocation.c: stands in for malloc and its kin.
void heap_serve_allocation(struct heap_event event);
// runtime_frames.c: serves ACTION_EPILOGUE and ACTION_RETURN.
void heap_check_frame(struct heap_event event);
// runtime_strings.c: checks what a string routine is about to do, by its meaning.
void heap_check_strings(struct heap_event event);
