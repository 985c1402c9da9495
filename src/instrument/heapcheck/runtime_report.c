#include "instrument/heapcheck/runtime_checker.h"
#include "runtime/guest.h"
#include "runtime/hold.h"
#include "runtime/worker.h"

enum {
    // How long a second fault waits for the first to be written, in yields of the CPU.
    REPORT_PATIENCE = 1000,
};

void heap_backtrace(struct heap_event event, uint32_t *frames, size_t count)
{
    const struct call_record *record = innermost_call(event.thread);
    uint64_t stack = event.thread->regs.rsp;
    size_t found = 0;
    frames[found++] = event.query.place;
    for (int i = 0; i < MAX_RECORDS && found < count && record->stack; i++) {
        if (record->stack > stack && record->return_address) {
            frames[found++] = record->return_address;
            stack = record->stack;
        }
        record = call_record_step(record, -1);
    }
    while (found < count)
        frames[found++] = 0;
}

void heap_describe(struct heap_event event, const struct misuse *misuse, struct heap_report *report)
{
    const struct heap_block *block = misuse->block;
    report->kind = misuse->kind;
    report->writes = misuse->writes;
    report->owner = misuse->owner;
    report->address = misuse->access.start;
    report->size = misuse->access.end - misuse->access.start;
    report->block = block ? block_start(block) : misuse->object.start;
    report->block_size = block ? block->size : misuse->object.end - misuse->object.start;
    heap_backtrace(event, report->where, FAULT_FRAMES);
    for (size_t i = 0; i < BLOCK_FRAMES; i++) {
        report->allocated[i] = block ? block->allocated[i] : 0;
        report->freed[i] = block && block->is_freed ? block->freed[i] : 0;
    }
}

void heap_publish(struct heap_report *to, const struct heap_report *from)
{
    size_t head = offsetof(struct heap_report, kind);
    memcpy((char *)to + head, (const char *)from + head, sizeof *to - head);
    // Pairs with the fuzzer's load when the run has ended.
    atomic_store_explicit(&to->written, true, memory_order_release);
}

void heap_die(struct thread *thread, const struct heap_report *report)
{
    // A fault before the input is read is a fault of every run.
    if (!thread->guest->running)
        worker_start_now(thread);

    struct heap_report *shared = &HEAP_SHARED->report;
    if (!atomic_exchange(&shared->claimed, true)) {
        heap_publish(shared, report);
        hold_at_finding(thread);
    }
    for (int i = 0; i < REPORT_PATIENCE && !atomic_load(&shared->written); i++)
        sys(sched_yield);
    signals_die(thread, SIGABRT);
}

void heap_report(struct heap_event event, const struct misuse *misuse)
{
    struct heap_report report;
    heap_describe(event, misuse, &report);
    heap_die(event.thread, &report);
}
