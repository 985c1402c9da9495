#include "runtime/memory.h"

#include <sys/mman.h>

#include "runtime/fuzzer.h"
#include "runtime/guest.h"
#include "runtime/input.h"
#include "runtime/maps.h"
#include "runtime/release.h"
#include "runtime/slowdowns.h"
#include "runtime/view.h"
#include "runtime/worker.h"

enum {
    // The largest segment alignment that linkers use.
    HUGE_ALIGNMENT = 2 << 20,
    RUNS_PER_CHECK = 64, // see memory_may_stay_open
};

bool memory_path_of(long fd, char path[PATH_BYTES])
{
    char link[DESCRIPTOR_LINK_BYTES];
    long length = sys(readlink, descriptors_link(link, fd), path, PATH_BYTES - 1);
    path[length < 0 ? 0 : length] = '\0';
    return length > 0;
}

static uint64_t ask_about_file(struct question question, long fd)
{
    char path[PATH_BYTES];
    if (!memory_path_of(fd, path))
        return 0;
    question.text = path;
    question.text_size = string_length(path) + 1;
    return fuzzer_ask(question);
}

bool memory_may_load(long fd)
{
    return ask_about_file((struct question){.kind = CALL_EXEC}, fd);
}

uint64_t memory_place_file(long fd, uint64_t length, uint64_t alignment)
{
    return ask_about_file((struct question){CALL_PLACE, .arguments = {length, alignment}}, fd);
}

uint64_t memory_announce_code(long fd, uint64_t address, uint64_t offset, enum mapper mapper)
{
    return ask_about_file((struct question){CALL_MAPPED, .arguments = {address, offset, mapper}},
                          fd);
}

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

static bool may_hold_module(uint64_t address)
{
    return address < RUNTIME_IMAGE || (address >= FAR_ARENA && address < FAR_ARENA_END);
}

// Translations of a module's code no longer hold once the guest can change it.
static void announce_rewrite(uint64_t address, uint64_t length)
{
    if (may_hold_module(address))
        fuzzer_ask((struct question){CALL_UNPROTECTED, .arguments = {address, length}});
}

// musl's loader is its libc too, so there this holds for every mapping.
static bool is_by_loader(const struct thread *thread, const struct syscall *call)
{
    return range_holds(thread->guest->loader, thread->regs.rcx) || (call->arg[3] & MAP_DENYWRITE);
}

// A dynamic loader first reserves a library's whole span, wherever the kernel likes. We choose
// instead, so that the library's translations hold in every run. Gives 0 for any other mapping.
static uint64_t library_address(struct thread *thread, const struct syscall *call, int fd)
{
    struct guest *guest = thread->guest;
    uint64_t flags = call->arg[3];
    if (!is_by_loader(thread, call) || call->arg[0] || (flags & (MAP_FIXED | MAP_SHARED)))
        return 0;
    if (!(flags & MAP_ANONYMOUS))
        return memory_place_file(fd, call->arg[1], PAGE_BYTES);
    // For widely aligned segments, glibc reserves with no file: it means the one just opened.
    fd = descriptors_last_opened(guest);
    bool reserves = call->arg[2] == PROT_NONE && fd >= 0;
    return reserves ? memory_place_file(fd, call->arg[1], HUGE_ALIGNMENT) : 0;
}

// A loader that is run as a program maps the real one before any other code.
static void announce_program(struct guest *guest, int fd, uint64_t address, uint64_t offset)
{
    guest->awaits_program = false;
    guest->entry_point = memory_announce_code(fd, address, offset, MAPPED_AS_EXECUTABLE);
    if (guest->entry_point < PAGE_BYTES)
        give_up("trace the program that the loader was given, which is a temporary file or has "
                "the addresses of a wrapper; start the loader yourself, on a lasting copy",
                0);
}

// Whether a mapping may take the place of a module's code, unless it is announced as code itself.
static bool may_replace_code(const struct thread *thread, const struct syscall *call)
{
    uint64_t flags = call->arg[3];
    if (is_by_loader(thread, call))
        return (flags & MAP_FIXED) && (flags & MAP_ANONYMOUS) && thread->guest->entered;
    return (flags & (MAP_FIXED | MAP_FIXED_NOREPLACE)) ||
           (call->arg[0] && (call->arg[2] & PROT_EXEC));
}

static void announce_mapping(struct thread *thread, const struct syscall *call, uint64_t address)
{
    struct guest *guest = thread->guest;
    int fd = (int)call->arg[4];
    bool replaces = may_replace_code(thread, call);
    bool is_code = !(call->arg[3] & MAP_ANONYMOUS) && (call->arg[2] & PROT_EXEC);
    enum mapper mapper = guest->executed ? MAPPED_AFTER_EXEC : MAPPED_BY_GUEST;
    if (is_code && guest->awaits_program)
        announce_program(guest, fd, address, call->arg[5]);
    else if (is_code)
        replaces |= memory_announce_code(fd, address, call->arg[5], mapper) == ANSWER_OVER_CODE;
    if (replaces)
        announce_rewrite(address, call->arg[1]);
}

static long map_for_guest(struct thread *thread, struct syscall *call)
{
    long address = -EEXIST;
    uint64_t place = library_address(thread, call, (int)call->arg[4]);
    if (place) {
        struct syscall placed = *call;
        placed.arg[0] = place;
        placed.arg[3] |= MAP_FIXED_NOREPLACE;
        address = forward(&placed);
    }
    if (address == -EEXIST)
        address = forward(call);
    if (address >= 0)
        announce_mapping(thread, call, (uint64_t)address);
    return address;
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
    bool may_be_library = is_by_loader(thread, call) && call->arg[2] == PROT_NONE &&
                          descriptors_last_opened(guest) >= 0;
    bool is_fixed = flags & (MAP_FIXED | MAP_FIXED_NOREPLACE);
    if (is_fixed && call->arg[0] != page_down(call->arg[0]))
        return -EINVAL;
    if ((!may_be_library && reserved_map(guest, call, &address)) ||
        (is_fixed && originals_serve(guest, call, &address)))
        return address;
    if ((flags & MAP_FIXED) && !note_changed(guest, call->arg[0], call->arg[1]))
        return -ENOMEM;

    uint64_t shown = of_input ? input_map(guest, call) : 0;
    if (shown)
        return (long)shown;
    if (from_file)
        call->arg[4] = (uint64_t)descriptors_for_kernel(guest, call->arg[4]);
    address = map_for_guest(thread, call);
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
        announce_rewrite(call->arg[4], call->arg[2]);
    if (call->number == __NR_mprotect && (call->arg[2] & PROT_WRITE))
        announce_rewrite(address, length);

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
            !may_hold_module(mapping.range.start) &&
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
