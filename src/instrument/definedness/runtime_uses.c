// Gives uses of undefined bits to the heap checker's list of lesser faults.
#include "instrument/definedness/runtime_tracker.h"
#include "runtime/guest.h"

enum {
    SCANNED_FRAMES = 3, // of its callers, into which no instruction but a scan's would look
};

// The places at which a conservative collector tests the words of the stack, which is no use of
// them. They are kept from run to run.
struct scans {
    _Atomic uint32_t count;
    uint32_t places[16];
};

#define SCANS ((struct scans *)SHARED->clients.definedness)

FITS_CLIENT_MEMORY(definedness, struct scans);

static bool is_scan(uint32_t place)
{
    for (size_t i = 0; i < smaller(SCANS->count, COUNT_OF(SCANS->places)); i++)
        if (SCANS->places[i] == place)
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
static bool has_scanned_stack(const struct thread *thread, const struct heap_report *last)
{
    const struct lesser_list *list = heap_lesser_list(thread);
    unsigned frames = 0;
    for (uint32_t i = 0; i < lesser_count(list); i++) {
        const struct heap_report *use = &list->reports[i];
        frames += memcmp(use->where, last->where, sizeof use->where) == 0 && !use->block &&
                  is_calling(thread, use->allocated[0]);
    }
    return frames >= SCANNED_FRAMES;
}

static void withdraw(struct lesser_list *list, uint32_t place)
{
    for (uint32_t i = 0; i < lesser_count(list); i++)
        if (list->reports[i].where[0] == place)
            list->reports[i].written = false;
}

static void add_scan(const struct thread *thread, uint32_t place)
{
    SCANS->places[atomic_fetch_add(&SCANS->count, 1) % COUNT_OF(SCANS->places)] = place;
    withdraw(heap_lesser_list(thread), place);
    withdraw(&HEAP_SHARED->lesser.start_up, place);
}

// Without its callers.
static struct heap_report describe(uint32_t place, struct undefined_origin origin)
{
    struct heap_report report = {.kind = HEAP_UNINITIALISED, .where = {place}};
    if (!(origin.place & ORIGIN_IN_HEAP)) {
        report.allocated[0] = origin.place;
        return report;
    }
    const struct heap_block *block =
        arena_block_near(&CHECKER->arena, ARENA_BASE + (origin.place & ~ORIGIN_IN_HEAP));
    if (block) {
        report.block = block_start(block);
        report.block_size = block->size;
        memcpy(report.allocated, block->allocated, sizeof report.allocated);
    }
    return report;
}

bool use_is_listed(struct guest_stop now, struct undefined_origin origin)
{
    struct heap_report report = describe(now.place, origin);
    return is_scan(now.place) || heap_is_listed(now.thread, &report);
}

static void add_to_list(struct guest_stop now, enum undefined_use use,
                        struct undefined_origin origin)
{
    // What the guest does next with the same value is no news.
    define_registers(now.thread, UINT64_MAX);
    if (TRACKER->is_finished || use_is_listed(now, origin))
        return;
    struct heap_report report = describe(now.place, origin);
    report.use = use;
    heap_backtrace((struct heap_event){now.thread, {.place = now.place}}, report.where,
                   FAULT_FRAMES);
    if (!heap_list(now.thread, &report))
        TRACKER->is_finished = now.thread->guest->running;
    else if (use == USE_IN_BRANCH && now.place && has_scanned_stack(now.thread, &report))
        add_scan(now.thread, now.place);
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
    heap_lesser_list(thread)->died_diverted |= registers_of(thread)->doubt.is_diverted;
    list_doubted_branch(thread);
}

void use_check_register(struct guest_stop now, unsigned site, unsigned size, enum undefined_use use)
{
    const struct undefined_registers *registers = registers_of(now.thread);
    if (has_undefined(now.thread, site) && (registers->scalars[site] & bits_of(size)))
        use_report(now, use, registers->origins[site]);
}
