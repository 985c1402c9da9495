#include "runtime/memory.h"

#include <sys/mman.h>

#include "runtime/guest.h"
#include "runtime/input.h"
#include "runtime/maps.h"
#include "runtime/modules.h"
#include "runtime/release.h"
#include "runtime/slowdowns.h"
#include "runtime/view.h"
#include "runtime/worker.h"

enum {
    RUNS_PER_CHECK = 64, // see memory_may_stay_open
};

// Mappings that a run adds can be undone.

static bool was_added(const struct mapping_journal *journal, struct range range)
{
    for (size_t i = 0; i < journal->count; i++)
        if (range.start >= journal->added[i].start && range.end <= journal->added[i].end)
            return true;
    return false;
}

static void note_added(struct guest *guest, long address, uint64_t length)
{
    struct mapping_journal *journal = &guest->mappings;
    struct range range = {(uint64_t)address, (uint64_t)address + page_up(length)};
    if (address < 0 || !guest->running || guest->irreversible || was_added(journal, range))
        return;
    if (journal->count < COUNT_OF(journal->added))
        journal->added[journal->count++] = range;
    else
        slowdowns_need_fork(guest, SLOWDOWN_CALL);
}

// False if the guest may not change these addresses at all.
static bool note_changed(struct guest *guest, uint64_t address, uint64_t length)
{
    struct range range = {address, address + page_up(length)};
    if (ranges_overlap(range, RUNTIME_WINDOW))
        return false;
    if (guest->running && !was_added(&guest->mappings, range))
        slowdowns_need_fork(guest, SLOWDOWN_CALL);
    return true;
}

static bool stays_private(struct guest *guest, const struct syscall *call)
{
    struct range range = {call->arg[0], call->arg[0] + page_up(call->arg[1])};
    return shared_memory_allows(guest, range, call->number == __NR_munmap);
}

static long share_first(struct thread *thread)
{
    if (!thread->guest->running)
        return worker_start(thread);
    release_to_kernel(thread->guest);
    return SYSCALL_AGAIN;
}

long memory_mmap(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    uint64_t flags = call->arg[3];
    bool from_file = !(flags & MAP_ANONYMOUS);
    bool of_input = from_file && descriptors_is_input(guest, call->arg[4]);
    // Forked workers would all write to the one copy.
    bool shares_writes = (flags & MAP_SHARED) && (!from_file || (call->arg[2] & PROT_WRITE));
    long address;
    if (shares_writes && shared_memory_map(guest, call, &address))
        return address;
    if (!guest->running &&
        (shares_writes || (from_file && descriptors_need_snapshot(guest, call->arg[4]))))
        return worker_start(thread);
    if ((flags & MAP_FIXED) && !stays_private(guest, call))
        return share_first(thread);
    bool is_fixed = flags & (MAP_FIXED | MAP_FIXED_NOREPLACE);
    if (is_fixed && call->arg[0] != page_down(call->arg[0]))
        return -EINVAL;
    if ((!modules_may_reserve(thread, call) && reserved_map(guest, call, &address)) ||
        (is_fixed && originals_serve(guest, call, &address)))
        return address;
    if ((flags & MAP_FIXED) && !note_changed(guest, call->arg[0], call->arg[1]))
        return -ENOMEM;

    uint64_t shown = of_input ? input_map(guest, call) : 0;
    if (shown)
        return (long)shown;
    if (from_file)
        call->arg[4] = (uint64_t)descriptors_for_kernel(guest, call->arg[4]);
    address = modules_map(thread, call);
    note_added(guest, address, call->arg[1]);
    return address;
}

// As for a thread's stack, whose guard page is reserved.
static long change_in_parts(struct thread *thread, struct syscall call, uint64_t border)
{
    struct syscall rest = {call.number, {border, call.arg[0] + call.arg[1] - border, call.arg[2]}};
    call.arg[1] = border - call.arg[0];
    long result = memory_change(thread, &call);
    return result ? result : memory_change(thread, &rest);
}

long memory_change(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    uint64_t address = call->arg[0], length = call->arg[1];
    bool remaps = call->number == __NR_mremap;
    long result;
    if (address != page_down(address) || (!length && !remaps))
        return forward(call);
    // A worker is a fork that the guest knows nothing of, and needs all of its memory.
    if (call->number == __NR_madvise && !guest->running &&
        (call->arg[2] == MADV_DONTFORK || call->arg[2] == MADV_WIPEONFORK))
        return call->arg[2] == MADV_DONTFORK ? 0 : -EINVAL;
    if (!stays_private(guest, call))
        return share_first(thread);
    uint64_t border =
        reserved_first_border(&guest->reserved, (struct range){address, address + page_up(length)});
    if (border && !remaps)
        return change_in_parts(thread, *call, border);
    if (view_absorbs(guest, call))
        return 0;
    if (reserved_change(guest, call, &result) || originals_serve(guest, call, &result))
        return result;
    if (call->number == __NR_madvise && guest->running && memory_advice_is_hint(call->arg[2]))
        return 0;
    if (!note_changed(guest, address, length))
        return -ENOMEM;
    if (remaps && (call->arg[3] & MREMAP_FIXED) && !note_changed(guest, call->arg[4], call->arg[2]))
        return -ENOMEM;
    if (remaps && (call->arg[3] & MREMAP_FIXED))
        modules_announce_rewrite(call->arg[4], call->arg[2]);
    if (call->number == __NR_mprotect && (call->arg[2] & PROT_WRITE))
        modules_announce_rewrite(address, length);

    result = forward(call);
    if (remaps)
        note_added(guest, result, call->arg[2]);
    return result;
}

bool memory_advice_is_hint(uint64_t advice)
{
    const uint64_t hints = 1 << MADV_NORMAL | 1 << MADV_RANDOM | 1 << MADV_SEQUENTIAL |
                           1 << MADV_WILLNEED | 1 << MADV_FREE | 1 << MADV_HUGEPAGE |
                           1 << MADV_NOHUGEPAGE | 1 << MADV_DONTDUMP | 1 << MADV_DODUMP |
                           1 << MADV_DONTFORK | 1 << MADV_DOFORK | 1 << MADV_COLD |
                           1 << MADV_PAGEOUT;
    return advice < 64 && (hints >> advice & 1);
}

void memory_zero(struct guest *guest, struct range range)
{
    if (!guest->irreversible && pages_zero(&guest->snapshot.pages, range))
        return;
    if (!guest->irreversible)
        slowdowns_need_fork(guest, SLOWDOWN_MEMORY);
    sys(madvise, range.start, range.end - range.start, MADV_DONTNEED);
}

long memory_map_private(struct guest *guest, uint64_t length)
{
    long address;
    struct syscall call = {__NR_mmap,
                           {0, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS}};
    return reserved_map(guest, &call, &address) ? address : memory_map_by_kernel(guest, length);
}

long memory_map_by_kernel(struct guest *guest, uint64_t length)
{
    long address = sys(mmap, NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    note_added(guest, address, length);
    return address;
}

void memory_unmap_private(struct thread *thread, struct range range)
{
    memory_change(thread, &(struct syscall){__NR_munmap, {range.start, range.end - range.start}});
}

bool memory_may_stay_open(const struct guest *guest)
{
    return SHARED->setup.favours_speed && guest->mappings.runs % RUNS_PER_CHECK &&
           !guest->used_closed_pages;
}

bool memory_is_unmapped(const struct guest *guest, uint64_t address)
{
    return reserved_is_unmapped(&guest->reserved, address) ||
           originals_is_unmapped(&guest->originals, address);
}

void memory_save(struct guest *guest)
{
    struct maps maps;
    maps_open_with_sizes(&maps);
    bool is_empty;
    for (struct mapping mapping; maps_next_with_size(&maps, &mapping, &is_empty);) {
        bool is_anonymous = !mapping.from_file && !mapping.shared;
        if (is_anonymous && is_empty && !mapping.protection &&
            !modules_may_hold(mapping.range.start) &&
            !ranges_overlap(mapping.range, (struct range){HEAP_BASE, HEAP_LIMIT}))
            reserved_add(&guest->reserved, mapping.range);
        else if (!ranges_overlap(mapping.range, RUNTIME_WINDOW))
            originals_add(&guest->originals, mapping.range, mapping.protection, is_anonymous);
    }
    maps_close(&maps);
    reserved_open(&guest->reserved);
}

void memory_restore(struct guest *guest)
{
    struct mapping_journal *journal = &guest->mappings;
    for (size_t i = 0; i < journal->count; i++)
        sys(munmap, journal->added[i].start, journal->added[i].end - journal->added[i].start);
    journal->count = 0;
    journal->runs++;
    originals_restore(&guest->originals);
    reserved_reopen(guest);
}
