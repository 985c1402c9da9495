#include "translate/space.h"

#include <stdlib.h>
#include <string.h>

#include "abi/shared.h"
#include "base/memory.h"

enum {
    // Left unmapped after each place, so that running off a module's end faults.
    GAP_BYTES = 64 << 10,
    // A target that asks for more is mapping data, not libraries.
    MAX_PLACES = 4096,
};

void space_close(struct space *space)
{
    for (size_t i = 0; i < space->place_count; i++)
        free(space->places[i].path);
    free(space->places);
    free(space->loaded);
}

static uint64_t take(uint64_t *used, uint64_t base, uint64_t end, uint64_t length,
                     uint64_t alignment)
{
    if (length > end - base || alignment > end - base)
        return 0;
    uint64_t start = (base + *used + alignment - 1) / alignment * alignment;
    if (start + length + GAP_BYTES > end)
        return 0;
    *used = start + length + GAP_BYTES - base;
    return start;
}

static uint64_t place(struct space *space, const char *path, uint64_t length, uint64_t alignment,
                      bool apart)
{
    for (size_t i = 0; i < space->place_count; i++)
        if (space->places[i].length == length && strcmp(space->places[i].path, path) == 0)
            return space->places[i].start;
    if (space->place_count == MAX_PLACES)
        return 0;

    alignment = alignment < PAGE_BYTES || alignment % PAGE_BYTES ? PAGE_BYTES : alignment;
    uint64_t start =
        apart ? 0 : take(&space->near_used, NEAR_ARENA, RUNTIME_IMAGE, length, alignment);
    if (!start)
        start = take(&space->far_used, FAR_ARENA, FAR_ARENA_END, length, alignment);
    if (start) {
        RESERVE(space->places, space->place_capacity, space->place_count + 1);
        space->places[space->place_count++] =
            (struct place){format_string("%s", path), start, length};
    }
    return start;
}

uint64_t space_place(struct space *space, const char *path, uint64_t length, uint64_t alignment)
{
    return place(space, path, length, alignment, false);
}

uint64_t space_place_apart(struct space *space, const char *path, uint64_t length)
{
    return place(space, path, length, PAGE_BYTES, true);
}

bool space_is_placed(const struct space *space, const char *path, uint64_t address)
{
    for (size_t i = 0; i < space->place_count; i++)
        if (address - space->places[i].start < space->places[i].length)
            return strcmp(space->places[i].path, path) == 0;
    return false;
}

// The executable segment that starts in the page at `offset` of the module's file, or NULL.
static const struct segment *code_at(const struct module *module, uint64_t offset)
{
    for (size_t i = 0; i < module->image.segment_count; i++) {
        const struct segment *segment = &module->image.segments[i];
        if (segment->executable && segment->offset / PAGE_BYTES == offset / PAGE_BYTES)
            return segment;
    }
    return NULL;
}

struct loaded_module *space_admit(struct space *space, const struct module *module,
                                  uint64_t address, uint64_t offset)
{
    const struct segment *segment = code_at(module, offset);
    if (!segment)
        return NULL;
    uint64_t bias = address - segment->address / PAGE_BYTES * PAGE_BYTES;
    const struct loaded_module *known = space_find(space, address);
    if (known)
        return known->module == module && known->bias == bias
                   ? &space->loaded[known - space->loaded]
                   : NULL;
    // A fixed-address executable is mapped first, and may reach into the arena.
    const struct image *image = &module->image;
    if (!image->relocatable && image->start < RUNTIME_IMAGE &&
        image->end > NEAR_ARENA + space->near_used)
        space->near_used = image->end - NEAR_ARENA + GAP_BYTES;
    RESERVE(space->loaded, space->loaded_capacity, space->loaded_count + 1);
    space->loaded[space->loaded_count] = (struct loaded_module){.module = module, .bias = bias};
    return &space->loaded[space->loaded_count++];
}

bool space_unprotect(struct space *space, uint64_t address, uint64_t length)
{
    bool news = false;
    for (size_t i = 0; i < space->loaded_count; i++) {
        struct loaded_module *loaded = &space->loaded[i];
        const struct image *image = &loaded->module->image;
        for (size_t j = 0; j < image->segment_count && !loaded->rewritten; j++) {
            const struct segment *segment = &image->segments[j];
            uint64_t start = loaded->bias + segment->address;
            if (segment->executable && !segment->writable && address < start + segment->size &&
                start / PAGE_BYTES * PAGE_BYTES < address + length)
                news = loaded->rewritten = true;
        }
    }
    return news;
}

const struct loaded_module *space_find(const struct space *space, uint64_t address)
{
    for (size_t i = 0; i < space->loaded_count; i++) {
        const struct loaded_module *loaded = &space->loaded[i];
        const struct image *image = &loaded->module->image;
        if (address - loaded->bias - image->start < image->end - image->start)
            return loaded;
    }
    return NULL;
}

bool space_is_entry_point(const struct space *space, uint64_t address)
{
    const struct loaded_module *loaded = space_find(space, address);
    return loaded && loaded->module->role == MODULE_EXECUTABLE &&
           address == loaded->bias + loaded->module->image.entry;
}

static const uint8_t *unchanging_bytes(const struct space *space, uint64_t address, bool executable,
                                       size_t *size)
{
    const struct loaded_module *loaded = space_find(space, address);
    if (!loaded || loaded->rewritten)
        return NULL;
    address -= loaded->bias;
    const struct segment *segment = image_segment_at(&loaded->module->image, address);
    if (!segment || (executable && !segment->executable) || segment->writable)
        return NULL;
    *size = segment->file_size - (address - segment->address);
    return segment->bytes + (address - segment->address);
}

const uint8_t *space_code(const struct space *space, uint64_t address, size_t *size)
{
    return unchanging_bytes(space, address, true, size);
}

const uint8_t *space_constant(const struct space *space, uint64_t address, size_t *size)
{
    return unchanging_bytes(space, address, false, size);
}

bool space_locate_traced(const struct space *space, uint64_t address, struct location *location)
{
    const struct loaded_module *loaded = space_find(space, address);
    if (!loaded || !loaded->module->traced)
        return false;
    *location = (struct location){loaded->module->index, address - loaded->bias};
    return true;
}
