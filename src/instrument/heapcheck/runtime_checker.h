// What the heap checker's files in the runtime share.
#pragma once

#include "instrument/heapcheck/runtime_arena.h"
#include "runtime/thread.h"

enum {
    MAX_GIANTS = 64,
    MAX_RECORDS = 512, // that are looked at in one walk of a ring
};

struct checker {
    uint8_t main_calls[CALL_RING_BYTES];
    _Atomic uint32_t lock;
    bool switches_stacks; // as coroutines do, so that call records say nothing of returns
    struct suspect {      // a store of a whole return address, which unwinders make too
        struct heap_report report;
        uint32_t return_address; // as it was
    } suspect;
    struct last_byte { // of a global, as an indexed operand has touched it
        uint64_t base, end;
        uint32_t place;
    } last_bytes[16]; // by a hash of the place
    struct arena arena;
    struct giant { // a block that the arena has no room for: a mapping of its own, and unchecked
        uint64_t start, size;
        struct range mapping;
    } giants[MAX_GIANTS];
};

#define CHECKER     ((struct checker *)(SHADOW_BASE + 4 * GIB))
#define HEAP_SHARED ((struct heap_shared *)SHARED->clients.heapcheck)

_Static_assert(sizeof(struct checker) <= CHECKER_SPAN - 4 * GIB, "it is mapped");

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

struct misuse {
    enum heap_fault_kind kind;
    struct range access;
    bool writes;
    const struct heap_block *block; // or NULL, and then:
    struct range object;            // see `block` in struct heap_fault
    uint32_t owner;
};

// runtime_report.c

// Fills `frames` with the event's place and the calls that led there, and then with zeros.
void heap_backtrace(struct heap_event event, uint32_t *frames, size_t count);
void heap_describe(struct heap_event event, const struct misuse *misuse,
                   struct heap_report *report);
void heap_publish(struct heap_report *to, const struct heap_report *from);
// These end the process by SIGABRT.
_Noreturn void heap_die(struct thread *thread, const struct heap_report *report);
_Noreturn void heap_report(struct heap_event event, const struct misuse *misuse);

// runtime_lesser.c, for faults after which the run goes on

struct lesser_list *heap_lesser_list(const struct thread *thread);
// Whether the run has had its like.
bool heap_is_listed(const struct thread *thread, const struct heap_report *report);
// False if there is no room.
bool heap_list(struct thread *thread, struct heap_report *report);
// Lists it, unless its like is.
void heap_note(struct heap_event event, const struct misuse *misuse);

// Each of these fills in the rest of `misuse` and gives true if its access is out of bounds.
// runtime.c, which asks the others
bool heap_is_misuse(struct heap_event event, struct misuse *misuse);
// runtime_stack.c
bool heap_is_stack_misuse(struct heap_event event, struct misuse *misuse);
// runtime_globals.c
bool heap_is_global_misuse(struct heap_event event, struct misuse *misuse);

// Whether an access that starts here could be found out of bounds.
bool heap_is_on_stack(const struct thread *thread, uint64_t address);
const struct global *heap_global_at(uint64_t address);

static inline bool heap_is_watched(struct heap_event event, uint64_t address)
{
    return in_arena(address) || heap_is_on_stack(event.thread, address) || heap_global_at(address);
}

static inline bool is_single_access(struct heap_event event)
{
    return event.query.action <= ACTION_INDEXED;
}

static inline struct range range_from(uint64_t start, uint64_t size)
{
    return (struct range){start, start + smaller(size, UINT64_MAX - start)};
}

static inline void heap_check_range(struct heap_event event, uint64_t address, uint64_t size,
                                    bool writes)
{
    struct misuse misuse = {.access = range_from(address, size), .writes = writes};
    if (size && heap_is_misuse(event, &misuse))
        heap_report(event, &misuse);
}

// runtime_stack.c: takes the marks of a call that has ended out of the filter.
void heap_unmark_call(const struct call_record *record);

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
// runtime_frames.c: serves ACTION_EPILOGUE, ACTION_RETURN and ACTION_LOAD_RSP.
void heap_check_frame(struct heap_event event);
// runtime_strings.c: checks what a string routine is about to do, by its meaning.
void heap_check_strings(struct heap_event event);
// runtime_syscalls.c: checks the memory that a system call was given.
void heap_check_syscall(struct thread *thread, long result);
