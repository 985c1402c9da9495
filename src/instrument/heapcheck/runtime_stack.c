// An access to the stack is out of bounds if it touches the canary or the return address of a call
// in progress, or a frame that is gone. The records of calls say where those are.
#include "instrument/heapcheck/runtime_checker.h"

enum {
    WORD_BYTES = 8,
    STACK_REACH = 256 << 20, // bytes above rsp, beyond which an address is on no frame
};

static void unmark(uint64_t address, uint64_t size)
{
    memset((uint8_t *)STACK_FILTER + (uint16_t)address, 0, size);
}

static uint64_t return_slot(const struct call_record *record)
{
    return record->stack - WORD_BYTES;
}

// A canary lies near the top of its frame.
static uint64_t canary_slot(const struct call_record *record)
{
    return record->canary ? record->stack - (uint16_t)(record->stack - record->canary) : 0;
}

void heap_unmark_call(const struct call_record *record)
{
    *(uint64_t *)(STACK_FILTER + (uint64_t)(uint16_t)return_slot(record)) = 0;
    if (record->canary)
        unmark(record->canary, WORD_BYTES);
}

bool heap_is_on_stack(const struct thread *thread, uint64_t address)
{
    return address - (thread->regs.rsp - STACK_RED_ZONE - DEAD_STACK_BYTES) < STACK_REACH;
}

// A record may have outlived its call unseen, so its word must also hold what was put there. After
// a system call it is too late to ask.
static bool is_struck(struct heap_event event, struct range access, uint64_t slot, uint64_t value)
{
    uint64_t held;
    return ranges_overlap(access, range_from(slot, WORD_BYTES)) &&
           (event.query.action == ACTION_SYSCALL ||
            (!copy_in(&held, slot, sizeof held) && held == value));
}

static uint64_t canary_value(void)
{
    uint64_t value;
    __asm__ volatile("mov %%fs:0x28, %0" : "=r"(value));
    return value;
}

// Notes the first word that the access strikes, and counts the return addresses among them.
static unsigned find_struck(struct heap_event event, struct misuse *misuse)
{
    const struct call_record *record = innermost_call(event.thread);
    struct range access = misuse->access;
    uint64_t floor = event.thread->regs.rsp;
    unsigned frame = 0, count = 0;
    for (int i = 0; i < MAX_RECORDS && record->stack && floor < access.end + STACK_RED_ZONE;
         i++, record = call_record_step(record, -1)) {
        if (record->stack <= floor || !record->return_address)
            continue;
        uint64_t canary = canary_slot(record), slot = return_slot(record);
        bool on_canary = canary >= floor - (frame ? 0 : STACK_RED_ZONE) && canary < slot &&
                         is_struck(event, access, canary, canary_value());
        bool on_return =
            !record->unchecked && is_struck(event, access, slot, record->return_address);
        if (!misuse->object.start && (on_canary || on_return)) {
            misuse->object = on_canary ? range_from(canary, WORD_BYTES) : range_from(slot, 0);
            misuse->owner = frame;
        }
        count += on_return;
        floor = record->stack;
        frame++;
    }
    return count;
}

// It is reported if the function goes on to return by it. A loop goes on to the next ones.
static void suspect_store(struct heap_event event, const struct misuse *misuse)
{
    struct suspect *suspect = &CHECKER->suspect;
    uint64_t slot = misuse->access.start, last = suspect->report.address;
    if (suspect->report.where[0] == event.query.place && last >= event.thread->regs.rsp &&
        last < slot && *(const uint64_t *)last != suspect->return_address)
        return;
    heap_describe(event, misuse, &suspect->report);
    suspect->return_address = *(const uint32_t *)slot;
}

// Unwinders and garbage collectors read whole words, and continuations copy whole frames.
static bool overruns_frame(struct heap_event event, struct misuse *misuse)
{
    unsigned return_addresses = find_struck(event, misuse);
    if (!misuse->object.start)
        return false;
    misuse->kind = HEAP_STACK_OVERFLOW;
    uint64_t size = misuse->access.end - misuse->access.start;
    if (misuse->access.start % WORD_BYTES || size % WORD_BYTES)
        return true;
    if (!misuse->writes) {
        CHECKER->switches_stacks |= return_addresses > 1; // they may be copied back
        return size > WORD_BYTES && return_addresses <= 1;
    }
    if (size > WORD_BYTES || !return_addresses || event.query.action == ACTION_SYSCALL)
        return true;
    suspect_store(event, misuse);
    return false;
}

// Only then is it sure that nothing lives below rsp. Any other stack may lie within some frame.
static bool is_on_first_stack(const struct thread *thread)
{
    const struct call_record *record = innermost_call(thread);
    uint64_t floor = thread->regs.rsp;
    if (STACK_TOP - floor > STACK_REACH ||
        (uint64_t)record - (uint64_t)CHECKER->main_calls >= CALL_RING_BYTES)
        return false;
    for (int i = 0; i < MAX_RECORDS && record->stack > floor && !record->unchecked; i++) {
        floor = record->stack;
        record = call_record_step(record, -1);
    }
    return !record->stack;
}

bool heap_is_stack_misuse(struct heap_event event, struct misuse *misuse)
{
    struct range access = misuse->access;
    // Marks then outlive their frames, and would fill the filter.
    if (CHECKER->switches_stacks && is_single_access(event))
        unmark(access.start, event.query.size);
    if (CHECKER->switches_stacks || !heap_is_on_stack(event.thread, access.start))
        return false;
    if (access.start >= event.thread->regs.rsp - STACK_RED_ZONE)
        return overruns_frame(event, misuse);
    misuse->kind = HEAP_USE_AFTER_RETURN;
    return !(event.query.flags & QUERY_FROM_RSP) && is_on_first_stack(event.thread);
}
