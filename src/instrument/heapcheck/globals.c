#include "instrument/heapcheck/globals.h"

#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/order.h"

enum {
    MAX_PADDING = 64,   // bytes; compilers align no ordinary global more widely
    SMALLEST_ARRAY = 8, // bytes, for its end to be worth marking
    PAGE_SIZE_BYTES = 4096,
};

// By ELF addresses. One with no size is a label, and says only that something may be there.
struct object {
    uint64_t start, end;
    bool is_variable; // in .data or .bss, where compilers put nothing without a symbol
    bool is_judged;   // in a section whose objects have nothing to do with one another
};

struct objects {
    struct object *items;
    size_t count, capacity;
    bool has_locals; // so that all are listed
};

static struct object object_of(Elf *elf, const GElf_Sym *symbol)
{
    struct object object = {symbol->st_value, .end = symbol->st_value + symbol->st_size};
    GElf_Shdr section;
    size_t names;
    if (elf_getshdrstrndx(elf, &names) ||
        !gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section))
        return object;
    const char *name = elf_strptr(elf, names, section.sh_name);
    name = name ? name : "";
    object.is_variable = strcmp(name, ".data") == 0 || strcmp(name, ".bss") == 0;
    // What starts a section may stand for all of it.
    object.is_judged =
        object.start != section.sh_addr && GELF_ST_TYPE(symbol->st_info) == STT_OBJECT &&
        (object.is_variable || strcmp(name, ".rodata") == 0 || strcmp(name, ".data.rel.ro") == 0);
    return object;
}

// False for a program of Go's, whose collector goes through all globals as one.
static bool list_objects(struct objects *objects, const struct image *image)
{
    GElf_Shdr table;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        if (!gelf_getshdr(section, &table) ||
            (table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM))
            continue;
        Elf_Data *symbols = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
            int type = GELF_ST_TYPE(symbol.st_info);
            if ((type != STT_OBJECT && type != STT_NOTYPE) || symbol.st_shndx == SHN_UNDEF ||
                symbol.st_shndx >= SHN_LORESERVE || symbol.st_value < image->start ||
                symbol.st_value > image->end || symbol.st_size > image->end - symbol.st_value)
                continue;
            const char *name = elf_strptr(image->elf, table.sh_link, symbol.st_name);
            if (name && strcmp(name, "runtime.buildVersion") == 0)
                return false;
            RESERVE(objects->items, objects->capacity, objects->count + 1);
            struct object object = objects->items[objects->count++] =
                object_of(image->elf, &symbol);
            objects->has_locals |= object.is_judged && object.end > object.start &&
                                   GELF_ST_BIND(symbol.st_info) == STB_LOCAL;
        }
    }
    return objects->count;
}

// The largest first.
static int by_start(const void *left, const void *right)
{
    const struct object *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->end, a->end);
}

// Aliases, and constants that share their bytes, become one object.
static void merge(struct objects *objects)
{
    qsort(objects->items, objects->count, sizeof *objects->items, by_start);
    struct object *last = objects->items;
    for (const struct object *next = last + 1; next < objects->items + objects->count; next++) {
        if (next->start < last->end)
            last->end = MAX(last->end, next->end);
        else
            *++last = *next;
    }
    objects->count = (size_t)(last + 1 - objects->items);
}

static bool is_blank(const struct image *image, uint64_t start, uint64_t end)
{
    for (uint64_t at = start; at < end; at++) {
        const struct segment *home = image_segment_at(image, at);
        if (home && home->bytes[at - home->address])
            return false;
    }
    return true;
}

// The bytes after a variable that only align the next, or that the segment no longer needs.
static uint64_t padding_of(const struct image *image, const struct object *object,
                           const struct object *next)
{
    const struct segment *last = &image->segments[image->segment_count - 1];
    uint64_t gap = next ? next->start - object->end : 0;
    if (!object->is_variable)
        return 0;
    if (last->address + last->size - object->end < sizeof(uint64_t))
        return MIN(MAX_PADDING, -object->end % PAGE_SIZE_BYTES);
    bool aligns = next && next->is_variable && next->end > next->start && gap < MAX_PADDING &&
                  gap < (next->start & -next->start);
    return aligns && is_blank(image, object->end, next->start) ? gap : 0;
}

static void mark(uint8_t *filter, uint64_t start, uint64_t end)
{
    for (uint64_t at = start; at < end; at++)
        filter[at % GLOBAL_FILTER_BYTES] = 1;
}

static void mark_end(struct heap_shared *shared, struct global global, bool touches_next)
{
    uint64_t end = (uint64_t)global.start + global.size;
    for (size_t i = 0; i < COUNT_OF(shared->global_filters); i++)
        mark(shared->global_filters[i], end, end + global.padding);
    if (touches_next && global.size >= SMALLEST_ARRAY)
        mark(shared->global_filters[1], end - 1, end + 1);
}

// Modules mostly come in the order of their addresses.
static void insert(struct heap_globals *globals, struct global global)
{
    struct global *items = globals->shared->globals;
    uint32_t at = globals->count;
    for (; at && items[at - 1].start > global.start; at--)
        items[at] = items[at - 1];
    items[at] = global;
    globals->shared->global_count = ++globals->count;
}

void heap_globals_add(struct heap_globals *globals, const struct loaded_module *loaded)
{
    const struct image *image = &loaded->module->image;
    struct objects objects = {0};
    if (loaded->module->traced && heap_place(loaded->bias + image->end) &&
        list_objects(&objects, image))
        merge(&objects);
    else
        objects.count = 0;
    for (size_t i = 0; i < objects.count && globals->count < MAX_GLOBALS; i++) {
        const struct object *object = &objects.items[i],
                            *next = i + 1 < objects.count ? object + 1 : NULL;
        if (!object->is_judged || object->end == object->start)
            continue;
        struct global global = {(uint32_t)(loaded->bias + object->start),
                                (uint32_t)(object->end - object->start),
                                objects.has_locals ? (uint32_t)padding_of(image, object, next) : 0};
        insert(globals, global);
        if (objects.has_locals)
            mark_end(globals->shared, global, next && next->start == object->end);
        globals->has_marks |= objects.has_locals;
    }
    free(objects.items);
}

void heap_globals_forget(struct heap_globals *globals)
{
    struct heap_shared *shared = globals->shared;
    if (globals->has_marks)
        memset(shared->global_filters, 0, sizeof shared->global_filters);
    shared->global_count = 0;
    *globals = (struct heap_globals){.shared = shared};
}
