#include "runtime/pages.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "runtime/guest.h"
#include "runtime/maps.h"

// Documentation/admin-guide/mm/pagemap.rst
#define PAGE_PRESENT   (1UL << 63)
#define PAGE_SWAPPED   (1UL << 62)
#define PAGE_OF_FILE   (1UL << 61)
#define PAGE_EXCLUSIVE (1UL << 56)

enum {
    CHUNK_BYTES = 256,          // as in page_compare.S
    GAP_BYTES = 2 * PAGE_BYTES, // between later ranges that are searched as one
};

// Gives a page its contents back. False if it had them already.
bool page_restore(uint64_t address, const uint8_t *original, uint32_t chunks);

// Visits the pages of some ranges in rising order, each with its pagemap entry.
struct walk {
    long pagemap;
    const struct watched_range *range, *end;
    bool only_growing;
    uint64_t next; // the address after those in `entries`
    size_t at, count;
    bool failed;
    uint64_t entries[1024];
};

static void walk_start(struct walk *walk, const struct pages *pages, bool only_growing)
{
    walk->pagemap = pages->pagemap;
    walk->range = pages->ranges;
    walk->end = pages->ranges + pages->range_count;
    walk->only_growing = only_growing;
    walk->next = walk->at = walk->count = 0;
    walk->failed = false;
}

static bool has_more(const struct walk *walk)
{
    return walk->next < walk->range->range.end && !range_is_empty(walk->range->range) &&
           (walk->range->grows || !walk->only_growing);
}

static bool walk_refill(struct walk *walk)
{
    while (walk->range < walk->end && !has_more(walk))
        walk->range++;
    if (walk->range == walk->end)
        return false;

    struct range range = walk->range->range;
    uint64_t first = larger(walk->next, range.start) / PAGE_BYTES;
    walk->at = 0;
    walk->count = smaller(range.end / PAGE_BYTES - first, COUNT_OF(walk->entries));
    walk->next = (first + walk->count) * PAGE_BYTES;
    size_t size = walk->count * sizeof(uint64_t);
    walk->failed =
        sys(pread64, walk->pagemap, walk->entries, size, first * sizeof(uint64_t)) != (long)size;
    return !walk->failed;
}

static inline bool walk_next(struct walk *walk, uint64_t *address, uint64_t *entry)
{
    if (walk->at == walk->count && !walk_refill(walk))
        return false;
    *address = walk->next - (walk->count - walk->at) * PAGE_BYTES;
    // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): the kernel has filled it
    *entry = walk->entries[walk->at++];
    return true;
}

static bool list_ranges(struct pages *pages)
{
    bool usable = true;
    uint64_t bytes = 0;
    struct maps maps;
    maps_open(&maps);
    for (struct mapping mapping; usable && maps_next(&maps, &mapping);) {
        if (!(mapping.protection & PROT_WRITE) || ranges_overlap(mapping.range, RUNTIME_WINDOW))
            continue;
        bytes += mapping.range.end - mapping.range.start;
        usable = !mapping.shared && pages->range_count < MAX_WATCHED_RANGES &&
                 bytes <= MAX_WATCHED_BYTES;
        bool grows =
            range_holds(mapping.range, STACK_TOP - 1) || range_holds(mapping.range, HEAP_BASE);
        if (usable)
            pages->ranges[pages->range_count++] =
                (struct watched_range){mapping.range, mapping.from_file, .grows = grows};
    }
    maps_close(&maps);
    return usable;
}

// Counts the pages that may hold more than zeros, and lists the first `room` of them.
static size_t list_contents(const struct pages *pages, uint64_t *addresses, size_t room)
{
    size_t count = 0;
    struct walk walk;
    walk_start(&walk, pages, false);
    for (uint64_t address, entry; walk_next(&walk, &address, &entry);) {
        if (!walk.range->from_file && !(entry & (PAGE_PRESENT | PAGE_SWAPPED)))
            continue;
        if (count < room)
            addresses[count] = address;
        count++;
    }
    return walk.failed ? 0 : count;
}

// Unlike page_restore, this leaves the guest's vector registers alone.
static bool page_is_zero(uint64_t address)
{
    for (const uint64_t *word = (const uint64_t *)address; (uint64_t)word < address + PAGE_BYTES;
         word += 4)
        if (word[0] | word[1] | word[2] | word[3])
            return false;
    return true;
}

// A page that has only been read is present too, and its copy would take memory as it does not.
static void save_page(uint8_t *copy, uint64_t address)
{
    uint64_t words[PAGE_BYTES / sizeof(uint64_t)];
    // A page past the end of its file faults here, and will for the guest too.
    if (copy_in(words, address, PAGE_BYTES) == 0 && !page_is_zero((uint64_t)words))
        memcpy(copy, words, PAGE_BYTES);
}

static bool save_contents(struct pages *pages)
{
    size_t count = list_contents(pages, NULL, 0);
    size_t size = count * (PAGE_BYTES + sizeof(uint64_t));
    // Shared, because fork copies no page tables for shared memory.
    long store = sys(mmap, SNAPSHOT_STORE, size, PROT_READ | PROT_WRITE,
                     MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1);
    if (store < 0)
        return false;

    uint8_t *contents = (uint8_t *)store;
    uint64_t *addresses = (uint64_t *)(contents + count * PAGE_BYTES);
    if (list_contents(pages, addresses, count) != count)
        return false;
    for (size_t i = 0; i < count; i++)
        save_page(contents + i * PAGE_BYTES, addresses[i]);
    pages->addresses = addresses;
    pages->contents = contents;
    pages->saved_count = count;
    return sys(mprotect, store, size, PROT_READ) == 0;
}

// Cuts `gap`, less its margins, out of the watched range with this index.
static bool vacate(struct pages *pages, size_t index, struct range gap)
{
    if (gap.end - gap.start < VACANT_BYTES || pages->vacant_count == COUNT_OF(pages->vacant) ||
        pages->range_count == MAX_WATCHED_RANGES)
        return false;
    gap = (struct range){gap.start + VACANT_MARGIN_BYTES, gap.end - VACANT_MARGIN_BYTES};
    pages->vacant[pages->vacant_count++] = gap;
    for (size_t i = pages->range_count++; i > index; i--)
        pages->ranges[i] = pages->ranges[i - 1];
    pages->ranges[index].range.end = gap.start;
    pages->ranges[index + 1].range.start = gap.end;
    return true;
}

static void find_vacant_stretches(struct pages *pages)
{
    size_t saved = 0;
    for (size_t i = 0; i < pages->range_count; i++) {
        struct range range = pages->ranges[i].range;
        for (uint64_t from = range.start; from < range.end;) {
            while (saved < pages->saved_count && pages->addresses[saved] < from)
                saved++;
            uint64_t to = saved < pages->saved_count ? smaller(pages->addresses[saved], range.end)
                                                     : range.end;
            i += vacate(pages, i, (struct range){from, to});
            from = to + PAGE_BYTES;
        }
    }
}

static long open_pagemap(void)
{
    return sys(open, "/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
}

static void insert_range(struct pages *pages, struct watched_range added)
{
    pages->usable &= pages->range_count < MAX_WATCHED_RANGES;
    if (!pages->usable)
        return;
    size_t i = pages->range_count++;
    for (; i > 0 && pages->ranges[i - 1].range.start >= added.range.start; i--)
        pages->ranges[i] = pages->ranges[i - 1];
    pages->ranges[i] = added;
}

void pages_save(struct pages *pages, uint64_t heap_end)
{
    pages->pagemap = open_pagemap();
    pages->usable = list_ranges(pages) && save_contents(pages);
    sys(close, pages->pagemap);
    if (pages->usable)
        find_vacant_stretches(pages);
    pages->heap_end = heap_end;
    insert_range(pages, (struct watched_range){{heap_end, heap_end}, .grows = true});
}

void pages_watch(struct pages *pages)
{
    pages->pagemap = open_pagemap();
    pages->faults = -1; // so the first run ends in a search
    pages->dirty = pages->lists[0];
}

// The index of the first saved page at or after `address`.
static size_t first_saved(const struct pages *pages, uint64_t address)
{
    size_t low = 0, high = pages->saved_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (pages->addresses[middle] < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct dirty_page *first_dirty(const struct pages *pages, uint64_t address)
{
    struct dirty_page *low = pages->dirty, *high = low + pages->dirty_count;
    while (low < high) {
        struct dirty_page *middle = low + (high - low) / 2;
        if (middle->address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct dirty_page describe_page(const struct pages *pages, uint64_t address)
{
    struct dirty_page page = {.address = address};
    size_t saved = first_saved(pages, address);
    if (saved < pages->saved_count && pages->addresses[saved] == address)
        page.original = pages->contents + saved * PAGE_BYTES;
    for (size_t at = 0; page.original && at < PAGE_BYTES; at += sizeof(uint64_t))
        page.chunks |= (uint32_t)(*(const uint64_t *)(page.original + at) != 0) << at / CHUNK_BYTES;
    return page;
}

static bool is_dirty(uint64_t entry)
{
    const uint64_t own = PAGE_PRESENT | PAGE_EXCLUSIVE;
    return (entry & (own | PAGE_OF_FILE)) == own || (entry & PAGE_SWAPPED);
}

static bool add_dirty_pages(struct pages *pages, struct walk *walk)
{
    const struct dirty_page *known = pages->dirty, *known_end = known + pages->dirty_count;
    struct dirty_page *list = pages->lists[pages->dirty == pages->lists[0]], *end = list;
    for (uint64_t address, entry; walk_next(walk, &address, &entry);) {
        if (!is_dirty(entry))
            continue;
        while (known < known_end && known->address < address)
            *end++ = *known++;
        if (known < known_end && known->address == address)
            continue;
        if ((end - list) + (known_end - known) == MAX_DIRTY_PAGES)
            return false;
        *end++ = describe_page(pages, address);
        pages->found += !(entry & PAGE_SWAPPED); // which can happen without a fault
    }
    while (known < known_end)
        *end++ = *known++;
    pages->dirty = list;
    pages->dirty_count = (size_t)(end - list);
    return !walk->failed;
}

static bool find_dirty_pages(struct pages *pages, bool only_growing)
{
    struct walk walk;
    walk_start(&walk, pages, only_growing);
    return add_dirty_pages(pages, &walk);
}

static long count_faults(void)
{
    struct rusage usage;
    usage.ru_minflt = usage.ru_majflt = 0;
    sys(getrusage, RUSAGE_THREAD, &usage);
    return usage.ru_minflt + usage.ru_majflt;
}

static void discard(struct range range)
{
    if (!range_is_empty(range))
        sys(madvise, range.start, range.end - range.start, MADV_DONTNEED);
}

static bool search_range(struct pages *pages, struct range range)
{
    struct watched_range only = {.range = range};
    struct walk walk;
    walk_start(&walk, pages, false);
    walk.range = &only;
    walk.end = &only + 1;
    return add_dirty_pages(pages, &walk);
}

// One that runs do use would fault in every run. So now and then it is searched, and then watched.
static void empty_vacant_stretches(struct pages *pages)
{
    bool searches =
        pages->full_searches++ % SEARCHES_PER_VACANT_SEARCH == SEARCHES_PER_VACANT_SEARCH - 1;
    for (size_t i = pages->vacant_count; i-- > 0;) {
        struct range range = pages->vacant[i];
        size_t known = pages->dirty_count;
        if (searches && range.end - range.start <= MAX_SEARCHED_VACANT_BYTES)
            search_range(pages, range);
        if (pages->dirty_count == known) {
            discard(range);
            continue;
        }
        pages->vacant[i] = pages->vacant[--pages->vacant_count];
        insert_range(pages, (struct watched_range){.range = range});
    }
}

enum page_news pages_update(struct pages *pages, uint64_t heap_end)
{
    size_t faults = (size_t)(count_faults() - pages->faults);
    if (!faults)
        return PAGES_SAME;
    pages->calm_runs = 0;
    for (size_t i = 0; i < pages->range_count; i++)
        if (pages->ranges[i].range.start == pages->heap_end && pages->ranges[i].grows)
            pages->ranges[i].range.end = heap_end;
    if (!pages->usable || !find_dirty_pages(pages, true))
        return PAGES_TOO_MANY;
    // Each new page has taken a fault, so if none is left over, there is no other.
    if (pages->found < faults) {
        empty_vacant_stretches(pages);
        if (!pages->usable || !find_dirty_pages(pages, false))
            return PAGES_TOO_MANY;
    }
    pages->faults = count_faults();
    pages->found = 0;
    return PAGES_NEW;
}

bool pages_find(struct pages *pages, struct range range)
{
    // A doubted run is made again if there was a fault.
    if (pages->usable && !SHARED->results.doubted && count_faults() != pages->faults)
        pages->usable = search_range(pages, range);
    return pages->usable;
}

bool pages_zero(struct pages *pages, struct range range)
{
    if (!pages_find(pages, range))
        return false;
    for (size_t i = first_saved(pages, range.start), end = first_saved(pages, range.end); i < end;
         i++)
        memset((void *)pages->addresses[i], 0, PAGE_BYTES);
    struct dirty_page *end = first_dirty(pages, range.end);
    for (struct dirty_page *page = first_dirty(pages, range.start); page < end; page++) {
        if (page->original || page_is_zero(page->address))
            continue;
        memset((void *)page->address, 0, PAGE_BYTES);
        page->idle_runs = 0; // it will look idle to pages_restore
    }
    return true;
}

static void watch_later(struct pages *pages, struct range range)
{
    size_t kept = 0;
    for (size_t i = 0; i < pages->range_count; i++) {
        struct watched_range other = pages->ranges[i];
        if (other.is_later && other.range.start <= range.end + GAP_BYTES &&
            range.start <= other.range.end + GAP_BYTES)
            range = (struct range){smaller(range.start, other.range.start),
                                   larger(range.end, other.range.end)};
        else
            pages->ranges[kept++] = other;
    }
    pages->range_count = kept;
    insert_range(pages, (struct watched_range){range, .grows = true, .is_later = true});
}

void pages_note_protection(struct pages *pages, struct range range, bool is_writable)
{
    if (is_writable)
        watch_later(pages, range);
    struct dirty_page *end = first_dirty(pages, range.end);
    for (struct dirty_page *page = first_dirty(pages, range.start); page < end; page++)
        page->is_closed = !is_writable;
}

static void drop_idle_pages(struct pages *pages)
{
    struct dirty_page *kept = pages->dirty;
    struct range idle = {0, 0};
    for (const struct dirty_page *page = kept; page < pages->dirty + pages->dirty_count; page++) {
        if (page->original || page->idle_runs < IDLE_RUNS) {
            *kept++ = *page;
            continue;
        }
        if (page->address != idle.end) {
            discard(idle);
            idle.start = page->address;
        }
        idle.end = page->address + PAGE_BYTES;
    }
    discard(idle);
    pages->dirty_count = (size_t)(kept - pages->dirty);
    pages->waste[true] = 0;
}

bool pages_restore(struct pages *pages, struct range closed)
{
    size_t idle[2] = {0, 0};
    for (struct dirty_page *page = pages->dirty; page < pages->dirty + pages->dirty_count; page++) {
        bool used = !page->is_closed && !range_holds(closed, page->address) &&
                    page_restore(page->address, page->original, page->chunks);
        page->idle_runs = used ? 0 : (uint8_t)smaller(page->idle_runs + 1U, IDLE_RUNS);
        idle[!page->original] += page->idle_runs >= IDLE_RUNS;
    }
    for (size_t i = 0; i < COUNT_OF(idle); i++)
        pages->waste[i] += idle[i] > FEW_PAGES ? idle[i] : 0;
    if (pages->waste[true] > DROP_WASTE)
        drop_idle_pages(pages);
    pages->calm_runs++;
    return pages->waste[false] < RETIRE_WASTE;
}
