#include "triage/core_layout.h"

#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "abi/shared.h"
#include "base/memory.h"

#define MAX_STORED_BYTES  (512UL << 20)
#define MAX_MAPPING_BYTES (64UL << 30) // larger ones are a sanitizer's shadow

// In an entry of /proc/PID/pagemap.
#define PAGE_IN_USE  (3ULL << 62) // present or swapped
#define PAGE_OF_FILE (1ULL << 61)

enum {
    GAP_BYTES = 32 << 10, // of untouched memory that is stored, to keep the segments few
    MAX_SEGMENTS = PN_XNUM - 2,
    PAGES_PER_READ = 4096,
};

// START-END PERMISSIONS OFFSET DEVICE INODE [NAME]
static bool parse_mapping(struct core_mapping *mapping, char *line)
{
    *mapping = (struct core_mapping){.start = strtoull(line, &line, 16)};
    if (*line != '-')
        return false;
    mapping->end = strtoull(line + 1, &line, 16);
    if (strlen(line) < strlen(" r-xp "))
        return false;
    mapping->flags =
        (line[1] == 'r' ? PF_R : 0) | (line[2] == 'w' ? PF_W : 0) | (line[3] == 'x' ? PF_X : 0);
    mapping->is_shared = line[4] == 's';
    mapping->offset = strtoull(line + strlen(" r-xp "), &line, 16);
    mapping->name = line + strcspn(line, "/[");
    return true;
}

static bool is_ours(const struct core_mapping *mapping, bool is_translated)
{
    if (!is_translated)
        return mapping->is_shared && strstr(mapping->name, "/memfd:truzz-pt-crash-handler");
    return (mapping->start >= RUNTIME_IMAGE && mapping->start < SHARED_END) ||
           mapping->start == BATCH_DATA;
}

static bool is_wanted(const struct core_mapping *mapping, bool is_translated)
{
    return mapping->flags && mapping->end - mapping->start <= MAX_MAPPING_BYTES &&
           strncmp(mapping->name, "[vvar", strlen("[vvar")) != 0 &&
           strcmp(mapping->name, "[vsyscall]") != 0 && !is_ours(mapping, is_translated);
}

static void find_modules(struct core_layout *layout)
{
    struct core_mapping *end = layout->mappings + layout->mapping_count;
    for (const struct core_mapping *code = layout->mappings; code < end; code++) {
        if (!(code->flags & PF_X) || *code->name != '/' || strstr(code->name, " (deleted)"))
            continue;
        for (struct core_mapping *other = layout->mappings; other < end; other++)
            other->is_module |= strcmp(other->name, code->name) == 0;
    }
}

static void add_segment(struct core_layout *layout, const struct core_mapping *mapping,
                        uint64_t start, uint64_t stored)
{
    if (layout->segment_count == MAX_SEGMENTS)
        return;
    if (start > mapping->start) {
        struct core_segment *last = &layout->segments[layout->segment_count - 1];
        last->size = start - last->start;
    }
    RESERVE(layout->segments, layout->segment_capacity, layout->segment_count + 1);
    layout->segments[layout->segment_count++] = (struct core_segment){
        start, mapping->end - start, stored, mapping->flags, mapping->is_module};
}

static void store_page(struct core_layout *layout, const struct core_mapping *mapping,
                       uint64_t page)
{
    struct core_segment *last = &layout->segments[layout->segment_count - 1];
    if (page - last->start <= last->stored + GAP_BYTES)
        last->stored = page + PAGE_BYTES - last->start;
    else
        add_segment(layout, mapping, page, PAGE_BYTES);
}

// Stores the pages that the process has written. A module's first page has its build id.
static void add_private(struct core_layout *layout, const struct core_mapping *mapping, int pagemap)
{
    add_segment(layout, mapping, mapping->start,
                mapping->is_module && !mapping->offset ? PAGE_BYTES : 0);
    uint64_t entries[PAGES_PER_READ];
    for (uint64_t page = mapping->start; page < mapping->end;) {
        size_t count = MIN(PAGES_PER_READ, (mapping->end - page) / PAGE_BYTES);
        bool is_known = pread(pagemap, entries, count * sizeof *entries,
                              (off_t)(page / PAGE_BYTES * sizeof *entries)) > 0;
        for (size_t i = 0; i < count; i++, page += PAGE_BYTES)
            if (!is_known || (entries[i] & PAGE_IN_USE && !(entries[i] & PAGE_OF_FILE)))
                store_page(layout, mapping, page);
    }
}

// A segment that is only emptied would read as zeros.
static void drop_largest(struct core_layout *layout)
{
    struct core_segment *largest = layout->segments;
    for (size_t i = 0; i < layout->segment_count; i++)
        if (layout->segments[i].stored > largest->stored)
            largest = &layout->segments[i];
    layout->stored -= largest->stored;
    *largest = layout->segments[--layout->segment_count];
}

void core_layout_open(struct core_layout *layout, const struct tracee *tracee, bool is_translated)
{
    *layout = (struct core_layout){.names = format_string("%s", tracee->maps)};
    for (char *rest = layout->names, *line; (line = strsep(&rest, "\n"));) {
        RESERVE(layout->mappings, layout->mapping_capacity, layout->mapping_count + 1);
        struct core_mapping *next = &layout->mappings[layout->mapping_count];
        layout->mapping_count += parse_mapping(next, line) && is_wanted(next, is_translated);
    }
    find_modules(layout);

    char *path = format_string("/proc/%d/pagemap", tracee->reader);
    int pagemap = open(path, O_RDONLY | O_CLOEXEC);
    for (size_t i = 0; i < layout->mapping_count && layout->segment_count < MAX_SEGMENTS; i++) {
        const struct core_mapping *mapping = &layout->mappings[i];
        bool has_file = *mapping->name == '/' || strcmp(mapping->name, "[vdso]") == 0;
        if (!mapping->is_shared && (mapping->is_module || !has_file))
            add_private(layout, mapping, pagemap);
        else
            add_segment(layout, mapping, mapping->start, mapping->end - mapping->start);
    }
    if (pagemap >= 0)
        close(pagemap);
    free(path);

    for (size_t i = 0; i < layout->segment_count; i++)
        layout->stored += layout->segments[i].stored;
    while (layout->stored > MAX_STORED_BYTES)
        drop_largest(layout);
}

void core_layout_close(struct core_layout *layout)
{
    free(layout->mappings);
    free(layout->segments);
    free(layout->names);
}
