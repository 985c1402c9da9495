// A function takes something back from its frame that its call did not leave there. That is an
// overflow of a buffer on the stack, unless the record of calls has lost step with the guest.
#include "instrument/heapcheck/runtime_checker.h"

enum {
    MAX_SKIPPED = 512, // records that one longjmp or exception may leave behind
    THUNK_BYTES = 64,  // that code may push before it uses `ret` for a jump
};

// Before a return that does not belong to the innermost record, which it is about to take off.
static void regain_step(struct thread *thread, uint64_t stack)
{
    struct call_record *record = innermost_call(thread);
    if (record->stack - stack <= THUNK_BYTES) {
        thread->client_state = call_record_step(record, 1);
        return;
    }
    for (int i = 0; i < MAX_SKIPPED && record->stack && record->stack < stack; i++)
        record = call_record_step(record, -1);
    uint64_t destination = *(const uint64_t *)thread->regs.rsp;
    if (record->stack == stack &&
        (record->unchecked || record->return_address == heap_place(destination)))
        thread->client_state = record;
    else
        CHECKER->switches_stacks = true;
}

static bool is_binding(const struct call_record *record, union heap_query query)
{
    return record->return_address && !record->unchecked &&
           (!query.size ||
            record->saved[query.element].given == record->saved[query.element].pushed);
}

void heap_check_frame(struct heap_event event)
{
    struct thread *thread = event.thread;
    const struct call_record *record = innermost_call(thread);
    uint64_t slot = thread->target, stack = slot + (event.query.size + 1U) * sizeof slot;
    if (CHECKER->switches_stacks)
        return;
    if (record->stack == stack && is_binding(record, event.query))
        heap_report_frame(event, slot);
    if (record->stack != stack && event.query.action == ACTION_RETURN)
        regain_step(thread, stack);
}
