#include "backends/pt/hardware_layout.h"

#include <cpuid.h>
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "pt/images.h"

void hardware_layout_open(struct hardware_layout *layout, struct engine *engine,
                          struct capture *capture, struct trace_edges *decoding)
{
    *layout = (struct hardware_layout){engine, capture, decoding, .vdso_fd = vdso_copy()};
}

void hardware_layout_close(struct hardware_layout *layout)
{
    if (layout->vdso_fd >= 0)
        close(layout->vdso_fd);
    free(layout->known);
}

// The display family and model, by which libipt knows a CPU's errata.
static struct trace_cpu identify_cpu(void)
{
    unsigned version, ebx, ecx, edx;
    if (!__builtin_cpu_is("intel") || !__get_cpuid(1, &version, &ebx, &ecx, &edx))
        return (struct trace_cpu){0};
    unsigned family = version >> 8 & 0xf, model = (version >> 4 & 0xf) | (version >> 12 & 0xf0);
    family += family == 0xf ? version >> 20 & 0xff : 0;
    return (struct trace_cpu){(uint16_t)family, (uint8_t)model, version & 0xf};
}

// Whole segments, PLT included, so that only indirect branches and returns cross a filter's border.
static bool set_filters(const struct hardware_layout *layout, struct error *error)
{
    struct filter_range *code = allocate(1, sizeof *code);
    size_t count = 0, capacity = 1;
    for (size_t i = 0; i < layout->known_count; i++) {
        const struct module *module = layout->known[i].module;
        for (size_t j = 0; module->traced && j < module->image.segment_count; j++) {
            const struct segment *segment = &module->image.segments[j];
            uint64_t start = layout->known[i].bias + segment->address;
            RESERVE(code, capacity, count + 1);
            if (segment->executable)
                code[count++] = (struct filter_range){start, start + segment->size};
        }
    }
    bool ok = capture_set_filters(layout->capture, code, count, error);
    free(code);
    return ok;
}

// Code that is no module's. The CPU traces it only if it has too few filters to leave it out.
static bool add_stray_code(const struct hardware_layout *layout, int fd, uint64_t address,
                           uint64_t bias, struct error *error)
{
    if (fd < 0 || !address || !filter_plan_covers(&layout->capture->plan, address))
        return true;
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return trace_edges_add_module(layout->decoding, &(struct module){.path = path}, bias, error);
}

static bool set_decoder(const struct hardware_layout *layout, struct error *error)
{
    _Static_assert(FILTER_PLAN_MAX_RANGES <= TRACE_FILTER_LIMIT, "a plan fits a setup");
    const struct filter_plan *plan = &layout->capture->plan;
    struct trace_setup setup = {.cpu = identify_cpu(), .filter_count = (uint32_t)plan->count};
    for (size_t i = 0; i < plan->count; i++)
        setup.filters[i] = (struct trace_filter){plan->ranges[i].start, plan->ranges[i].end};
    trace_edges_forget_modules(layout->decoding);
    trace_edges_configure(layout->decoding, &setup);

    for (const struct loaded_module *known = layout->known;
         known < layout->known + layout->known_count; known++) {
        const struct module *module = known->module;
        // A trace file that names the driver could not be decoded later.
        bool is_needed = module->role != MODULE_DRIVER ||
                         filter_plan_covers(plan, known->bias + module->image.start);
        if (is_needed && !trace_edges_add_module(layout->decoding, module, known->bias, error))
            return false;
    }
    const struct channel *channel = &layout->engine->channel;
    uint64_t vdso = channel->shared->server.vdso;
    return add_stray_code(layout, channel->program_fd, RUNTIME_IMAGE, 0, error) &&
           add_stray_code(layout, layout->vdso_fd, vdso, vdso, error);
}

bool hardware_layout_apply(struct hardware_layout *layout, struct error *error)
{
    const struct space *space = &layout->engine->libraries.space;
    free(layout->known);
    layout->known = duplicate(space->loaded, space->loaded_count * sizeof *space->loaded);
    layout->known_count = space->loaded_count;
    return set_filters(layout, error) && set_decoder(layout, error);
}

static bool is_known(const struct hardware_layout *layout, const struct loaded_module *loaded)
{
    for (size_t i = 0; i < layout->known_count; i++)
        if (layout->known[i].module == loaded->module && layout->known[i].bias == loaded->bias)
            return true;
    return false;
}

static bool overlaps_another(const struct space *space, const struct loaded_module *loaded)
{
    const struct image *image = &loaded->module->image;
    for (const struct loaded_module *other = space->loaded;
         other < space->loaded + space->loaded_count; other++)
        if (other != loaded &&
            other->bias + other->module->image.start < loaded->bias + image->end &&
            loaded->bias + image->start < other->bias + other->module->image.end)
            return true;
    return false;
}

enum layout_news hardware_layout_follow(struct hardware_layout *layout)
{
    struct libraries *libraries = &layout->engine->libraries;
    const struct ring *ring = &layout->capture->ring;
    enum layout_news news = LAYOUT_KNOWN;
    libraries->space.loaded_count = layout->server_count;

    for (size_t i = 0; i < ring->mapping_count; i++) {
        const struct code_mapping *mapping = &ring->mappings[i];
        if (mapping->path[0] != '/' || mapping->path[1] == '/')
            continue; // generated code
        struct call call = {.arguments = {mapping->address, mapping->offset, MAPPED_BY_GUEST}};
        snprintf(call.text, sizeof call.text, "%s", mapping->path);
        libraries_mapped(libraries, &call, PHASE_RUNNING);

        const struct loaded_module *loaded = space_find(&libraries->space, mapping->address);
        if (loaded && (strcmp(loaded->module->path, mapping->path) != 0 ||
                       overlaps_another(&libraries->space, loaded)))
            return LAYOUT_REUSED;
        if (loaded && !is_known(layout, loaded))
            news = LAYOUT_CHANGED;
    }
    return news;
}
