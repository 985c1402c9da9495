#include "runtime/originals.h"

#include <sys/mman.h>

#include "runtime/guest.h"

enum {
    // Beside a protection.
    PRESENT = 8,
    ANONYMOUS = 16, // in `at_snapshot`
    UNMAPPED = 32,  // in `changed`
    LEFT_OPEN = 64, // likewise

    MAX_COPIED_BYTES = 4 << 20, // more would cost as much as a fork
};

void originals_add(struct originals *originals, struct range range, int protection,
                   bool is_anonymous)
{
    if (range_map_has_room(&originals->at_snapshot))
        range_map_set(&originals->at_snapshot, range,
                      (unsigned)protection | PRESENT | (is_anonymous ? ANONYMOUS : 0));
}

// The bits that all of the range has, and those that any of it has.
struct bits {
    unsigned all, any;
};

static struct bits bits_of(const struct range_map *map, struct range range)
{
    struct bits bits = {-1U, 0};
    FOR_EACH_SPAN (span, map, range) {
        bits.all &= span.value;
        bits.any |= span.value;
    }
    return bits;
}

static void change(struct originals *originals, struct range range, unsigned value)
{
    sys(mprotect, range.start, range.end - range.start, value & PROTECTION);
    range_map_set(&originals->changed, range, value | PRESENT);
}

static void zero(struct guest *guest, struct range range)
{
    FOR_EACH_SPAN (span, &guest->originals.changed, range) {
        bool is_closed = span.value && !(span.value & PROT_WRITE);
        if (is_closed)
            sys(mprotect, span.range.start, span.range.end - span.range.start, READ_WRITE);
        memory_zero(guest, span.range);
        if (is_closed)
            change(&guest->originals, span.range, span.value & ~(unsigned)LEFT_OPEN);
    }
}

static void unmap(struct guest *guest, struct range range)
{
    struct originals *originals = &guest->originals;
    if (!bits_of(&originals->changed, range).any && memory_may_stay_open(guest))
        range_map_set(&originals->changed, range, PRESENT | UNMAPPED | LEFT_OPEN);
    else
        change(originals, range, UNMAPPED);
}

// As realloc asks. A block that grows is copied, even if the kernel could have left it in place.
static bool remap(struct guest *guest, struct range old, const struct syscall *call, long *result)
{
    uint64_t length = page_up(call->arg[2]), old_length = old.end - old.start;
    if (call->arg[3] != MREMAP_MAYMOVE || !length || smaller(length, old_length) > MAX_COPIED_BYTES)
        return false;
    *result = length > old_length ? memory_map_private(guest, length) : (long)old.start;
    if (*result >= 0 && length > old_length)
        memcpy((void *)*result, (const void *)old.start, old_length);
    old.start += length > old_length ? 0 : length;
    if (*result >= 0 && !range_is_empty(old))
        unmap(guest, old);
    return true;
}

bool originals_serve(struct guest *guest, const struct syscall *call, long *result)
{
    struct originals *originals = &guest->originals;
    struct range range = {call->arg[0], call->arg[0] + page_up(call->arg[1])};
    uint64_t argument = call->arg[2], flags = call->arg[3] & ~(uint64_t)MAP_NORESERVE;
    if (!guest->running || originals->is_abandoned || range_is_empty(range) ||
        !range_map_has_room(&originals->changed))
        return false;
    unsigned had = bits_of(&originals->at_snapshot, range).all;
    struct bits now = bits_of(&originals->changed, range);
    bool can_zero = (had & ANONYMOUS) && (had & PROT_WRITE),
         adds_rights = argument & ~(uint64_t)(had & PROTECTION);
    if (!(had & PRESENT))
        return false;

    *result = 0;
    if (call->number == __NR_munmap) {
        unmap(guest, range);
    } else if (call->number == __NR_mmap) {
        bool replaces =
            flags == (MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED) ||
            (flags == (MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE) && (now.all & UNMAPPED));
        if (!replaces || !can_zero || adds_rights)
            return false;
        zero(guest, range);
        if (now.any || argument != (had & PROTECTION))
            change(originals, range, (unsigned)argument);
        *result = (long)range.start;
    } else if (now.any & UNMAPPED) {
        *result = call->number == __NR_mremap ? -EFAULT : -ENOMEM;
    } else if (call->number == __NR_mprotect && !adds_rights) {
        change(originals, range, (unsigned)argument);
    } else if (call->number == __NR_madvise && argument == MADV_DONTNEED && can_zero) {
        zero(guest, range);
    } else {
        return call->number == __NR_mremap && can_zero && !now.any &&
               remap(guest, range, call, result);
    }
    return true;
}

bool originals_is_unmapped(const struct originals *originals, uint64_t address)
{
    return range_map_first(&originals->changed, (struct range){address, address + 1}).value &
           UNMAPPED;
}

void originals_abandon(struct originals *originals)
{
    const struct range_map *changed = &originals->changed;
    for (const struct span *span = changed->spans; span < changed->spans + changed->count; span++)
        if (span->value & UNMAPPED)
            sys(munmap, span->range.start, span->range.end - span->range.start);
    originals->changed.count = 0;
    originals->is_abandoned = true;
}

void originals_restore(struct originals *originals)
{
    const struct range_map *changed = &originals->changed;
    for (const struct span *part = changed->spans; part < changed->spans + changed->count; part++)
        FOR_EACH_SPAN (span, &originals->at_snapshot, part->range)
            if (!(part->value & LEFT_OPEN))
                sys(mprotect, span.range.start, span.range.end - span.range.start,
                    span.value & PROTECTION);
    originals->changed.count = 0;
}
