// A function takes something back from its frame that its call did not leave there. That is an
// overflow of a buffer on the stack, unless the record of calls has lost step with the guest.
#include "instrument/heapcheck/runtime_checker.h"

enum {
    UNWINDER_BYTES = 16,  // that an unwinder pops after it has loaded rsp
    ARGUMENT_BYTES = 128, // that a function may have pushed for a call
    THUNK_BYTES = 64,     // that code may push before it uses `ret` for a jump
};

// Before a return that does not belong to the innermost record, which it is about to take off.
static void regain_step(struct thread *thread, uint64_t stack)
{
    struct call_record *record = innermost_call(thread);
    // With no record at all, the call was the runtime's own: it loads libraries that way.
    if (!record->stack || record->stack - stack <= THUNK_BYTES) {
        thread->client_state = call_record_step(record, 1);
        return;
    }
    for (int i = 0; i < MAX_RECORDS && record->stack && record->stack < stack; i++)
        record = call_record_step(record, -1);
    uint64_t destination = *(const uint64_t *)thread->regs.rsp;
    if (record->stack == stack &&
        (record->unchecked || record->return_address == heap_place(destination)))
        thread->client_state = record;
    else
        CHECKER->switches_stacks = true;
}

// longjmp and exceptions go back to a function as it was at a call, which is the last that they
// leave. A move up to anywhere else is one to another stack.
static void unwind(struct thread *thread, uint64_t stack)
{
    struct call_record *record = innermost_call(thread);
    uint64_t left = 0;
    for (int i = 0; i < MAX_RECORDS && record->stack; i++) {
        bool is_passed = left && left != stack && record->stack - stack <= UNWINDER_BYTES;
        if (record->stack > stack && !is_passed)
            break;
        left = record->stack;
        heap_unmark_call(record);
        record = call_record_step(record, -1);
    }
    if (!left)
        return;
    if (larger(left, stack) - smaller(left, stack) > ARGUMENT_BYTES) {
        CHECKER->switches_stacks = true;
        return;
    }
    record->unchecked |= record->stack - stack <= UNWINDER_BYTES; // it may be passed after all
    thread->client_state = record;
}

static bool is_binding(const struct call_record *record, union heap_query query)
{
    return record->return_address && !record->unchecked &&
           (!query.size ||
            record->saved[query.element].given == record->saved[query.element].pushed);
}

static _Noreturn void report_overrun(struct heap_event event, const struct call_record *record,
                                     uint64_t slot)
{
    const struct suspect *suspect = &CHECKER->suspect;
    uint64_t own = record->stack - sizeof own;
    if (suspect->report.address == own && suspect->return_address == record->return_address &&
        *(const uint64_t *)own != record->return_address)
        heap_die(event.thread, &suspect->report);
    heap_report(event, &(struct misuse){HEAP_STACK_OVERFLOW, {slot, slot}, .writes = true});
}

void heap_check_frame(struct heap_event event)
{
    struct thread *thread = event.thread;
    const struct call_record *record = innermost_call(thread);
    uint64_t slot = thread->target, stack = slot + (event.query.size + 1U) * sizeof slot;
    if (CHECKER->switches_stacks)
        return;
    if (event.query.action == ACTION_LOAD_RSP && !thread->target)
        CHECKER->switches_stacks = true;
    else if (event.query.action == ACTION_LOAD_RSP)
        unwind(thread, thread->target);
    else if (record->stack == stack && is_binding(record, event.query))
        report_overrun(event, record, slot);
    else if (record->stack != stack && event.query.action == ACTION_RETURN)
        regain_step(thread, stack);
}
