#include "pt/perf/libraries.h"

#include "base/memory.h"

#define USER_SPACE_BITS 48

bool perf_libraries_add(struct perf_libraries *libraries, struct code_images *images,
                        const char *path, const struct image *elf, uint64_t bias,
                        const bool is_traced[2], struct error *error)
{
    struct perf_library library = {elf->start + bias, elf->end + bias, elf->init + bias,
                                   .calls_left = 1, is_traced[true]};
    for (size_t i = 0; i < libraries->count; i++) {
        const struct perf_library *other = &libraries->items[i];
        if (library.start < other->end && other->start < library.end)
            library.shift = (uint64_t)libraries->count << USER_SPACE_BITS;
        library.calls_left += other->init == library.init;
    }
    if (!code_images_add_elf(images, path, bias + library.shift, is_traced[false], error))
        return false;
    library.image = images->items[images->count - 1];
    libraries->has_shifts |= library.shift != 0;
    libraries->has_doubts |= is_traced[false] != is_traced[true];
    RESERVE(libraries->items, libraries->capacity, libraries->count + 1);
    libraries->items[libraries->count++] = library;
    return true;
}

void perf_libraries_arrive(struct perf_libraries *libraries, uint64_t address, bool is_late)
{
    for (size_t i = 0; i < libraries->count; i++) {
        struct perf_library *library = &libraries->items[i];
        if (library->init == address && library->calls_left && !--library->calls_left && is_late)
            library->image->traced = library->is_traced_if_late;
    }
}

uint64_t perf_libraries_shift(const struct perf_libraries *libraries, uint64_t address)
{
    for (size_t i = libraries->count; i-- > 0;) {
        const struct perf_library *library = &libraries->items[i];
        if (!library->calls_left && library->start <= address && address < library->end)
            return address + library->shift;
    }
    return address;
}
