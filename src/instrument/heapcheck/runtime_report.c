#include "instrument/heapcheck/runtime_checker.h"
#include "runtime/guest.h"
#include "runtime/hold.h"
#include "runtime/worker.h"

enum {
    // Records that are looked at for one backtrace. Each longjmp or exception leaves stale ones.
    MAX_RECORDS = 512,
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

static void write_report(struct heap_event event, struct heap_report *report,
                         const struct heap_block *block)
{
    heap_backtrace(event, report->where, FAULT_FRAMES);
    report->block = block ? block_start(block) : 0;
    report->block_size = block ? block->size : 0;
    for (size_t i = 0; i < BLOCK_FRAMES; i++) {
        report->allocated[i] = block ? block->allocated[i] : 0;
        report->freed[i] = block && block->is_freed ? block->freed[i] : 0;
    }
    // Pairs with the fuzzer's load when the worker has ended.
    atomic_store_explicit(&report->written, true, memory_order_release);
}

static _Noreturn void die(struct heap_event event, enum heap_fault_kind kind, struct range access,
                          bool writes, const struct heap_block *block)
{
    // A fault before the input is read is a fault of every run.
    if (!event.thread->guest->running)
        worker_start(event.thread);

    struct heap_report *report = (struct heap_report *)SHARED->clients.heapcheck;
    if (!atomic_exchange(&report->claimed, true)) {
        report->kind = kind;
        report->writes = writes;
        report->address = access.start;
        report->size = access.end - access.start;
        write_report(event, report, block);
        hold_at_finding(event.thread);
    }
    for (int i = 0; i < REPORT_PATIENCE && !atomic_load(&report->written); i++)
        sys(sched_yield);
    signals_die(event.thread, SIGABRT);
}

static bool holds(const struct heap_block *block, uint64_t address)
{
    return block && address - block_start(block) < block->size;
}

void heap_report_access(struct heap_event event, struct range access, uint64_t culprit, bool writes)
{
    const struct heap_block *block = arena_block_near(&CHECKER->arena, culprit);
    die(event, holds(block, culprit) ? HEAP_USE_AFTER_FREE : HEAP_OVERFLOW, access, writes, block);
}

void heap_report_free(struct heap_event event, uint64_t pointer)
{
    const struct heap_block *block = arena_block_at(pointer);
    enum heap_fault_kind kind = block ? HEAP_DOUBLE_FREE : HEAP_INVALID_FREE;
    if (!block && in_arena(pointer))
        block = arena_block_near(&CHECKER->arena, pointer);
    die(event, kind, (struct range){pointer, pointer}, false, block);
}

void heap_report_frame(struct heap_event event, uint64_t slot)
{
    die(event, HEAP_STACK_OVERFLOW, (struct range){slot, slot}, true, NULL);
}
