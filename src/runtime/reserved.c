#include "runtime/reserved.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include "runtime/guest.h"
#include "runtime/slowdowns.h"

enum {
    // Beside a protection, in `wanted`.
    MAPPED = 8,
    MAY_HOLD_DATA = 16,

    // Each search for dirty pages reads through all that has been open.
    MAX_OPEN_BYTES = 16 << 20,
    MAX_OPENED_BYTES = 256 << 20,   // of a reservation, at once
    MAX_RESERVED_BYTES = 128 << 20, // what glibc asks for, for a thread's heap
    MAX_COPIED_BYTES = 1 << 20,     // by mremap, again and again; the kernel moves pages instead
    PLAIN_FLAGS = MAP_NORESERVE | MAP_STACK | MAP_POPULATE | MAP_FIXED | MAP_FIXED_NOREPLACE,
};

void reserved_open(struct reserved *reserved)
{
    struct rlimit limit = {0};
    sys(getrlimit, RLIMIT_AS, &limit);
    reserved->is_active = true;
    if (limit.rlim_cur == RLIM_INFINITY &&
        sys(mmap, MAPPING_ARENA, MAPPING_ARENA_END - MAPPING_ARENA, PROT_NONE,
            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1) >= 0)
        reserved->arena = (struct range){MAPPING_ARENA, MAPPING_ARENA_END};
}

void reserved_add(struct reserved *reserved, struct range range)
{
    if (range_map_has_room(&reserved->by_guest))
        range_map_set(&reserved->by_guest, range, 1);
}

static bool is_all(const struct range_map *map, struct range range, unsigned value)
{
    struct span first = range_map_first(map, range);
    return first.value == value && first.range.end == range.end;
}

// The kernel's side.

static void set_actual(struct guest *guest, struct range range, unsigned protection)
{
    struct range_map *actual = &guest->reserved.actual;
    if (range_is_empty(range) || is_all(actual, range, protection))
        return;
    sys(mprotect, range.start, range.end - range.start, protection);
    if (!range_map_has_room(actual)) {
        slowdowns_need_fork(guest, SLOWDOWN_CALL);
        guest->reserved.is_active = false;
    }
    if (!guest->reserved.is_active)
        return;
    range_map_set(actual, range, protection);
    pages_note_protection(&guest->snapshot.pages, range, protection & PROT_WRITE);
}

static void settle(struct guest *guest, struct range range)
{
    FOR_EACH_SPAN (span, &guest->reserved.wanted, range)
        set_actual(guest, span.range, span.value & PROTECTION);
}

void reserved_settle(struct guest *guest)
{
    struct range range = guest->reserved.unsettled;
    guest->reserved.unsettled = (struct range){0, 0};
    settle(guest, range);
}

void reserved_abandon(struct guest *guest)
{
    struct reserved *reserved = &guest->reserved;
    if (!reserved->is_active)
        return;
    reserved_settle(guest);
    FOR_EACH_SPAN (span, &reserved->wanted, reserved->arena)
        if (!span.value)
            sys(munmap, span.range.start, span.range.end - span.range.start);
    reserved->is_active = false;
}

uint64_t reserved_first_border(const struct reserved *reserved, struct range range)
{
    uint64_t end = range_map_first(&reserved->by_guest, range).range.end;
    return reserved->is_active && end < range.end ? end : 0;
}

bool reserved_is_unmapped(const struct reserved *reserved, uint64_t address)
{
    return reserved->is_active && range_holds(reserved->arena, address) &&
           is_all(&reserved->wanted, (struct range){address, address + 1}, 0);
}

// What the guest sees.

static bool is_mapped(const struct reserved *reserved, struct range range)
{
    if (is_all(&reserved->by_guest, range, 1))
        return true;
    FOR_EACH_SPAN (span, &reserved->wanted, range)
        if (!span.value)
            return false;
    return true;
}

static void clear(struct guest *guest, struct range range)
{
    FOR_EACH_SPAN (span, &guest->reserved.wanted, range) {
        if (!(span.value & MAY_HOLD_DATA))
            continue;
        if (!(span.value & PROT_WRITE))
            set_actual(guest, span.range, READ_WRITE);
        memory_zero(guest, span.range);
    }
}

static unsigned value_of(unsigned protection)
{
    return protection | MAPPED | (protection & PROT_WRITE ? MAY_HOLD_DATA : 0);
}

static void protect(struct guest *guest, struct range range, unsigned protection)
{
    struct range_map *wanted = &guest->reserved.wanted;
    FOR_EACH_SPAN (span, wanted, range) {
        if ((span.value & PROT_WRITE) && !(protection & PROT_WRITE) && !guest->irreversible)
            pages_find(&guest->snapshot.pages, span.range);
        range_map_set(wanted, span.range, value_of(protection) | (span.value & MAY_HOLD_DATA));
    }
    set_actual(guest, range, protection);
    reserved_settle(guest);
}

static void clear_stale(struct guest *guest, struct range range)
{
    struct range_map *stale = &guest->reserved.stale;
    if (!stale->count)
        return;
    FOR_EACH_SPAN (span, stale, range)
        if (span.value)
            memory_zero(guest, span.range);
    range_map_set(stale, range, 0);
}

static void unmap(struct guest *guest, struct range range)
{
    struct reserved *reserved = &guest->reserved;
    if (memory_may_stay_open(guest) && range_holds(reserved->arena, range.start) &&
        range_map_has_room(&reserved->stale) &&
        is_all(&reserved->wanted, range, value_of(READ_WRITE))) {
        range_map_set(&reserved->stale, range, 1);
    } else {
        clear_stale(guest, range);
        clear(guest, range);
        set_actual(guest, range, PROT_NONE);
    }
    range_map_set(&reserved->wanted, range, 0);
}

// With the closed page on each side that every mapping in the arena has.
static struct range with_margins(struct range range)
{
    return (struct range){range.start - PAGE_BYTES, range.end + PAGE_BYTES};
}

static void map(struct guest *guest, struct range range, unsigned protection)
{
    struct reserved *reserved = &guest->reserved;
    reserved_settle(guest);
    clear_stale(guest, with_margins(range));
    clear(guest, range);
    range_map_set(&reserved->wanted, range, value_of(protection));
    bool is_ours = range_holds(reserved->arena, range.start);
    reserved->unsettled = is_ours ? with_margins(range) : range;
    if (protection || !is_ours || !SHARED->setup.favours_speed)
        reserved_settle(guest);
}

// Gives 0 if there is no room.
static uint64_t allocate(struct guest *guest, uint64_t length, unsigned protection)
{
    const struct reserved *reserved = &guest->reserved;
    if (length > (protection ? MAX_OPEN_BYTES : MAX_RESERVED_BYTES))
        return 0;
    struct range range = {reserved->arena.start + PAGE_BYTES,
                          reserved->arena.start + PAGE_BYTES + length};
    const struct range_map *wanted = &reserved->wanted;
    for (const struct span *span = wanted->spans;
         span < wanted->spans + wanted->count && span->range.start <= range.end; span++)
        if (span->range.end >= range.start)
            range =
                (struct range){span->range.end + PAGE_BYTES, span->range.end + PAGE_BYTES + length};
    if (range.end >= reserved->arena.end)
        return 0;
    map(guest, range, protection);
    return range.start;
}

// Gives 0 unless the mapping is an ordinary block of memory that can have this length.
static uint64_t remap(struct guest *guest, struct range old, uint64_t length, uint64_t flags)
{
    struct reserved *reserved = &guest->reserved;
    struct range added = {old.end, old.start + length};
    if (!length || (flags & ~(uint64_t)MREMAP_MAYMOVE) ||
        !range_holds(reserved->arena, old.start) ||
        !is_all(&reserved->wanted, old, value_of(READ_WRITE)))
        return 0;
    if (range_is_empty(added)) {
        unmap(guest, (struct range){added.end, old.end});
        return old.start;
    }
    if (length <= MAX_OPEN_BYTES && added.end < reserved->arena.end &&
        is_all(&reserved->wanted, (struct range){added.start, added.end + PAGE_BYTES}, 0)) {
        map(guest, added, READ_WRITE);
        return old.start;
    }
    if (!flags)
        return (uint64_t)-ENOMEM;
    long moved = length <= MAX_COPIED_BYTES ? memory_map_private(guest, length)
                                            : memory_map_by_kernel(guest, length);
    if (moved >= 0) {
        memcpy((void *)moved, (const void *)old.start, old.end - old.start);
        unmap(guest, old);
    }
    return (uint64_t)moved;
}

// The calls.

static bool touches(const struct reserved *reserved, struct range range)
{
    return ranges_overlap(reserved->arena, range) || !is_all(&reserved->by_guest, range, 0);
}

static bool lies_within(const struct reserved *reserved, struct range range)
{
    return range_map_has_room(&reserved->wanted) &&
           ((range.start > reserved->arena.start && range.end < reserved->arena.end) ||
            is_all(&reserved->by_guest, range, 1));
}

static bool give_way(struct guest *guest)
{
    slowdowns_need_fork(guest, SLOWDOWN_CALL);
    reserved_abandon(guest);
    return false;
}

bool reserved_map(struct guest *guest, const struct syscall *call, long *result)
{
    struct reserved *reserved = &guest->reserved;
    uint64_t length = page_up(call->arg[1]), protection = call->arg[2], flags = call->arg[3];
    struct range range = {call->arg[0], call->arg[0] + length};
    if (!reserved->is_active || range_is_empty(range))
        return false;
    bool is_plain = (flags & ~(uint64_t)PLAIN_FLAGS) == (MAP_PRIVATE | MAP_ANONYMOUS) &&
                    protection <= PROTECTION && range_map_has_room(&reserved->wanted);

    if (!(flags & (MAP_FIXED | MAP_FIXED_NOREPLACE))) {
        bool has_hint = range.start && !range_holds(reserved->arena, range.start);
        *result = is_plain && !has_hint ? (long)allocate(guest, length, (unsigned)protection) : 0;
        return *result;
    }
    if (!touches(reserved, range))
        return false;
    if (!is_plain || !lies_within(reserved, range) || (protection && length > MAX_OPENED_BYTES))
        return give_way(guest);
    bool is_taken =
        !is_all(&reserved->wanted, range, 0) || !range_holds(reserved->arena, range.start);
    *result = is_taken && (flags & MAP_FIXED_NOREPLACE) ? -EEXIST : (long)range.start;
    if (*result >= 0)
        map(guest, range, (unsigned)protection);
    return true;
}

static bool change(struct guest *guest, const struct syscall *call, struct range range,
                   long *result)
{
    uint64_t argument = call->arg[2];
    *result = 0;
    if (call->number == __NR_munmap) {
        unmap(guest, range);
    } else if (!is_mapped(&guest->reserved, range)) {
        *result = call->number == __NR_mremap ? -EFAULT : -ENOMEM;
    } else if (call->number == __NR_mremap) {
        *result = (long)remap(guest, range, page_up(argument), call->arg[3]);
        return *result;
    } else if (call->number == __NR_mprotect) {
        if (argument > PROTECTION || (argument && range.end - range.start > MAX_OPENED_BYTES))
            return false;
        protect(guest, range, (unsigned)argument);
    } else if (argument == MADV_DONTNEED) {
        clear(guest, range);
        settle(guest, range);
    } else {
        return memory_advice_is_hint(argument);
    }
    return true;
}

bool reserved_change(struct guest *guest, const struct syscall *call, long *result)
{
    struct reserved *reserved = &guest->reserved;
    struct range range = {call->arg[0], call->arg[0] + page_up(call->arg[1])};
    struct range destination = {call->arg[4], call->arg[4] + call->arg[2]};
    if (!reserved->is_active)
        return false;
    if (call->number == __NR_mremap && (call->arg[3] & MREMAP_FIXED) &&
        touches(reserved, destination))
        return give_way(guest);
    if (range_is_empty(range) || !touches(reserved, range))
        return false;
    return (lies_within(reserved, range) && change(guest, call, range, result)) || give_way(guest);
}

// Restoring.

void reserved_reopen(struct guest *guest)
{
    const struct range_map *wanted = &guest->reserved.wanted;
    for (const struct span *span = wanted->spans; span < wanted->spans + wanted->count; span++)
        if ((span->value & (MAY_HOLD_DATA | PROT_WRITE)) == MAY_HOLD_DATA)
            set_actual(guest, span->range, READ_WRITE);
}

void reserved_reset(struct guest *guest)
{
    struct reserved *reserved = &guest->reserved;
    const struct range_map *wanted = &reserved->wanted;
    for (const struct span *span = wanted->spans; span < wanted->spans + wanted->count; span++) {
        if (!SHARED->setup.favours_speed || !range_holds(reserved->arena, span->range.start))
            set_actual(guest, span->range, PROT_NONE);
    }
    reserved->wanted.count = reserved->stale.count = 0;
    reserved->unsettled = (struct range){0, 0};
}
