// Lists each lesser fault once in a run.
#include "base/random.h"
#include "instrument/heapcheck/runtime_checker.h"
#include "runtime/guest.h"
#include "runtime/hold.h"

enum {
    KEY_FRAMES = 4, // malloc and memcpy are often behind a wrapper or two
};

struct lesser_list *heap_lesser_list(const struct thread *thread)
{
    struct lesser_faults *faults = &HEAP_SHARED->lesser;
    return thread->guest->running ? &faults->runs[SHARED->results.done % BATCH_MAX_INPUTS]
                                  : &faults->start_up;
}

// Uses of uninitialised memory are told apart by their origins, whoever the callers are.
static uint32_t key_of(const struct heap_report *report)
{
    uint64_t hash = scramble(report->kind);
    for (size_t i = 0; i < KEY_FRAMES; i++) {
        uint64_t caller = i && report->kind == HEAP_UNINITIALISED ? 0 : report->where[i];
        hash = scramble(hash ^ caller << 32 ^ report->allocated[i]);
    }
    return (uint32_t)larger((uint32_t)hash, 1);
}

bool heap_is_listed(const struct thread *thread, const struct heap_report *report)
{
    const struct lesser_list *list = heap_lesser_list(thread);
    uint32_t key = key_of(report);
    for (uint32_t i = 0; i < lesser_count(list); i++)
        if (list->reports[i].key == key)
            return true;
    return false;
}

bool heap_list(struct thread *thread, struct heap_report *report)
{
    struct lesser_list *list = heap_lesser_list(thread);
    uint32_t index = list->count < MAX_LESSER_FAULTS ? atomic_fetch_add(&list->count, 1) : -1U;
    if (index >= MAX_LESSER_FAULTS)
        return false;
    report->key = key_of(report);
    heap_publish(&list->reports[index], report);
    if (SHARED->batch.is_observed &&
        lesser_choose(&HEAP_SHARED->lesser, list) == &list->reports[index])
        hold_at_finding(thread);
    return true;
}

void heap_note(struct heap_event event, const struct misuse *misuse)
{
    struct heap_report report;
    heap_describe(event, misuse, &report);
    if (!heap_is_listed(event.thread, &report))
        heap_list(event.thread, &report);
}
