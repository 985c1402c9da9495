// Lists each use once in a run. Two are the same if they have one place and one origin.
#include "base/random.h"
#include "instrument/definedness/runtime_tracker.h"
#include "instrument/definedness/uses.h"
#include "runtime/guest.h"
#include "runtime/hold.h"

#define USES ((struct uses *)SHARED->clients.definedness)

enum {
    ORIGIN_FRAMES = 4,  // malloc is often behind a wrapper or two
    SCANNED_FRAMES = 3, // of its callers, into which no instruction but a scan's would look
};

static struct use_list *list_of(const struct thread *thread)
{
    return thread->guest->running ? &USES->runs[SHARED->results.done % BATCH_MAX_INPUTS]
                                  : &USES->start_up;
}

static void describe_origin(struct heap_report *fault, struct undefined_origin origin)
{
    bool in_heap = origin.place & ORIGIN_IN_HEAP;
    uint64_t address = ARENA_BASE + (origin.place & ~ORIGIN_IN_HEAP);
    const struct heap_block *block = in_heap ? arena_block_near(&CHECKER->arena, address) : NULL;
    fault->block = block ? block_start(block) : 0;
    fault->block_size = block ? block->size : 0;
    for (size_t i = 0; i < BLOCK_FRAMES; i++)
        fault->allocated[i] = block ? block->allocated[i] : i || in_heap ? 0 : origin.place;
}

static uint32_t key_of(uint32_t place, struct undefined_origin origin)
{
    struct heap_report fault;
    describe_origin(&fault, origin);
    uint64_t hash = scramble(place);
    for (size_t i = 0; i < ORIGIN_FRAMES; i++)
        hash = scramble(hash ^ fault.allocated[i]);
    return (uint32_t)larger((uint32_t)hash, 1);
}

bool use_is_listed(struct guest_stop now, struct undefined_origin origin)
{
    if (uses_is_scan(USES, now.place))
        return true;
    const struct use_list *list = list_of(now.thread);
    uint32_t key = key_of(now.place, origin);
    for (uint32_t i = 0; i < use_list_count(list); i++)
        if (list->reports[i].key == key)
            return true;
    return false;
}

// Whether the frame that an origin names is still that of a caller, at the same call.
static bool is_calling(const struct thread *thread, uint32_t owner)
{
    const struct call_record *record = innermost_call(thread);
    for (int i = 0; i < MAX_RECORDS && record->stack; i++, record = call_record_step(record, -1))
        if (record->return_address == owner + 1)
            return true;
    return false;
}

// Whether one call of one function has tested the frames of several of its callers.
static bool has_scanned_stack(const struct thread *thread, const struct use_report *report)
{
    unsigned frames = 0;
    for (const struct use_report *other = list_of(thread)->reports; other <= report; other++)
        frames += memcmp(other->fault.where, report->fault.where, sizeof other->fault.where) == 0 &&
                  !other->fault.block && is_calling(thread, other->fault.allocated[0]);
    return frames >= SCANNED_FRAMES;
}

// Whether the fuzzer will prefer this use to those before it.
static bool is_newest(const struct use_list *list, const struct use_report *report)
{
    for (const struct use_report *other = list->reports; other < report; other++)
        if (!uses_is_scan(USES, other->fault.where[0]) &&
            uses_group_of(USES, other->key) >= uses_group_of(USES, report->key))
            return false;
    return true;
}

static void add_to_list(struct guest_stop now, enum undefined_use use,
                        struct undefined_origin origin)
{
    // What the guest does next with the same value is no news.
    define_registers(now.thread, UINT64_MAX);
    if (TRACKER->is_finished || use_is_listed(now, origin))
        return;
    struct use_list *list = list_of(now.thread);
    uint32_t index = atomic_fetch_add(&list->count, 1);
    if (index >= MAX_USES) {
        TRACKER->is_finished = now.thread->guest->running;
        return;
    }
    struct use_report *report = &list->reports[index];
    report->use = use;
    report->key = key_of(now.place, origin);
    heap_backtrace((struct heap_event){now.thread, {.place = now.place}}, report->fault.where,
                   FAULT_FRAMES);
    describe_origin(&report->fault, origin);
    // Pairs with the fuzzer's load when it reads the run.
    atomic_store_explicit(&report->fault.written, true, memory_order_release);

    if (use == USE_IN_BRANCH && now.place && has_scanned_stack(now.thread, report))
        USES->scans[atomic_fetch_add(&USES->scan_count, 1) % MAX_SCANS] = now.place;
    else if (is_newest(list, report))
        hold_at_finding(now.thread);
}

static void list_doubted_branch(struct thread *thread)
{
    const struct undefined_registers *registers = registers_of(thread);
    add_to_list((struct guest_stop){thread, registers->doubt.branch}, USE_IN_BRANCH,
                registers->origins[SITE_DOUBT]);
}

void use_report(struct guest_stop now, enum undefined_use use, struct undefined_origin origin)
{
    if (has_undefined(now.thread, SITE_DOUBT))
        use_report_doubt(now.thread);
    else
        add_to_list(now, use, origin);
}

void use_report_doubt(struct thread *thread)
{
    const struct doubt *doubt = &registers_of(thread)->doubt;
    list_doubted_branch(thread);
    if (!doubt->is_diverted)
        return;
    thread->regs = doubt->registers;
    thread_jump(thread, doubt->joint);
}

void use_report_fatal_doubt(struct thread *thread)
{
    list_of(thread)->died_diverted |= registers_of(thread)->doubt.is_diverted;
    list_doubted_branch(thread);
}

void use_check_register(struct guest_stop now, unsigned site, unsigned size, enum undefined_use use)
{
    const struct undefined_registers *registers = registers_of(now.thread);
    if (has_undefined(now.thread, site) && (registers->scalars[site] & bits_of(size)))
        use_report(now, use, registers->origins[site]);
}
