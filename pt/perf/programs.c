#include "pt/perf/programs.h"

#include <libelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/map.h"
#include "base/memory.h"

// In all programs together. Each keeps a file mapped, and the kernel allows 65,530 by default.
#define MAPPING_LIMIT 16384
#define PAGE_MASK     (~(uint64_t)0xfff)
#define VDSO_NAME     "[vdso]"

// Following the processes.

// Keys beside a pid.
enum {
    PROGRAM_NOW,
    PROGRAM_AT_LAST_TURN,
};

static uint32_t begin_program(struct perf_programs *programs, struct map *processes, uint32_t pid)
{
    uint32_t id = (uint32_t)programs->count++, previous = map_get(processes, pid, PROGRAM_NOW);
    RESERVE(programs->items, programs->capacity, programs->count);
    programs->items[id].previous = previous;
    map_put(processes, pid, PROGRAM_NOW, id);
    if (previous == NO_PROGRAM)
        map_put(processes, pid, PROGRAM_AT_LAST_TURN, id);
    return id;
}

static void take_event(struct perf_programs *programs, struct map *processes,
                       const struct perf_event *event)
{
    _Static_assert(NO_PROGRAM == MAP_ABSENT, "a process that is not known has no program");
    uint32_t pid = event->kind == EVENT_FORK ? event->parent : event->pid;
    uint32_t id = map_get(processes, pid, PROGRAM_NOW);
    if (id == NO_PROGRAM || event->kind == EVENT_EXEC)
        id = begin_program(programs, processes, pid);

    struct perf_program *program = &programs->items[id];
    if (event->kind == EVENT_MAPPING) {
        RESERVE(program->mappings, program->mapping_capacity, program->mapping_count + 1);
        program->mappings[program->mapping_count++] = &event->mapping;
    } else if (event->kind == EVENT_STRETCH) {
        RESERVE(programs->turns, programs->turn_capacity, programs->turn_count + 1);
        programs->turns[programs->turn_count++] =
            (struct perf_turn){event->stretch, map_get(processes, pid, PROGRAM_AT_LAST_TURN), id};
        map_put(processes, pid, PROGRAM_AT_LAST_TURN, id);
    } else if (event->kind == EVENT_FORK) {
        map_put(processes, event->pid, PROGRAM_NOW, id);
        map_put(processes, event->pid, PROGRAM_AT_LAST_TURN, id);
    }
}

bool perf_program_maps(const struct perf_program *program, uint64_t address)
{
    for (size_t i = 0; i < program->mapping_count; i++)
        if (address - program->mappings[i]->address < program->mappings[i]->size)
            return true;
    return false;
}

// Finding the code.

// Older versions of perf pad a short id with zeros.
static bool has_build_id(const struct image *image, struct build_id id)
{
    while (id.size && !id.bytes[id.size - 1])
        id.size--;
    uint8_t note[sizeof ELF_NOTE_GNU + BUILD_ID_LIMIT] = ELF_NOTE_GNU;
    memcpy(note + sizeof ELF_NOTE_GNU, id.bytes, id.size);
    return !id.size || memmem(elf_rawfile(image->elf, NULL), image->file_size, note,
                              sizeof ELF_NOTE_GNU + id.size);
}

// Takes over `path`, and gives it back if it names the right file.
static char *try_file(char *path, struct build_id id, struct image *image)
{
    struct error error;
    if (image_open(image, path, &error)) {
        if (has_build_id(image, id))
            return path;
        image_close(image);
    }
    free(path);
    return NULL;
}

// Opens the file that was mapped, from its place or else from perf's cache. Gives its path or NULL.
static char *find_file(const struct perf_programs *programs, const struct perf_mapping *mapping,
                       const char *cache, struct image *image)
{
    struct build_id id = mapping->build_id;
    bool is_vdso = strcmp(mapping->path, VDSO_NAME) == 0;
    char *path = try_file(is_vdso ? format_string("/proc/self/fd/%d", programs->vdso_fd)
                                  : format_string("%s", mapping->path),
                          id, image);
    if (path || !cache || !id.size)
        return path;
    char digits[2 * BUILD_ID_LIMIT + 1];
    for (size_t i = 0; i < id.size; i++)
        snprintf(digits + 2 * i, 3, "%02x", id.bytes[i]);
    return try_file(format_string("%s/.build-id/%.2s/%s/%s", cache, digits, digits + 2,
                                  is_vdso ? "vdso" : "elf"),
                    id, image);
}

static bool is_file(const char *path)
{
    return path[0] == '/' && path[1] != '/';
}

static void note_missing(struct perf_programs *programs, const char *path)
{
    if (*programs->missing.message || strcmp(path, "[vsyscall]") == 0)
        return;
    if (is_file(path) || strcmp(path, VDSO_NAME) == 0)
        error_set(&programs->missing,
                  "%s is missing here, or is not the x86-64 ELF file that ran; run `perf archive` "
                  "where the trace was recorded, and unpack the result in ~/.debug",
                  path);
    else
        error_set(&programs->missing, "the program made code at run time, which perf does not "
                                      "save; record with --filter to leave it out");
}

static bool find_bias(const struct image *image, const struct perf_mapping *mapping, uint64_t *bias)
{
    for (size_t i = 0; i < image->segment_count; i++) {
        const struct segment *segment = &image->segments[i];
        *bias = mapping->address - mapping->offset - (segment->address - segment->offset);
        if (segment->executable && (segment->offset & PAGE_MASK) <= mapping->offset &&
            mapping->offset < segment->offset + segment->file_size)
            return true;
    }
    return false;
}

// A file may be mapped in several pieces, and again in part by mprotect. One of them stands for it.
static bool holds_start(const struct image *image, const struct perf_mapping *mapping)
{
    const struct segment *segment = image->segments;
    while (!segment->executable)
        segment++;
    return mapping->offset <= segment->offset;
}

// The kernel maps the executable first, and its loader next.
static bool add_image(struct perf_program *program, size_t index, const char *path,
                      const struct image *image, struct module_filter filter, struct error *error)
{
    const struct perf_mapping *mapping = program->mappings[index];
    uint64_t bias;
    if (!find_bias(image, mapping, &bias) || !holds_start(image, mapping))
        return true;
    struct module module = {
        .path = (char *)mapping->path,
        .name = basename(mapping->path),
        .image = *image,
        .role = image_is_loader(image) ? MODULE_LOADER
                : index                ? MODULE_LIBRARY
                                       : MODULE_EXECUTABLE,
    };
    if (index == 0)
        program->entry = program->start = image->entry + bias;
    else if (index == 1 && module.role == MODULE_LOADER)
        program->start = image->entry + bias;

    bool is_traced[2] = {is_file(mapping->path) && !module_why_not(&module, &filter)};
    module.role = module.role == MODULE_LIBRARY ? MODULE_LATE_LIBRARY : module.role;
    is_traced[true] = is_traced[false] && !module_why_not(&module, &filter);
    RESERVE(program->names, program->name_capacity, program->images.count + 1);
    program->names[program->images.count] = module.name;
    return perf_libraries_add(&program->libraries, &program->images, path, image, bias, is_traced,
                              error);
}

static bool load_code(struct perf_programs *programs, struct perf_program *program,
                      const char *cache, struct module_filter filter, struct error *error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < program->mapping_count; i++) {
        struct image image;
        char *path = find_file(programs, program->mappings[i], cache, &image);
        if (!path) {
            note_missing(programs, program->mappings[i]->path);
            continue;
        }
        ok = add_image(program, i, path, &image, filter, error);
        image_close(&image);
        free(path);
    }
    return ok;
}

bool perf_programs_open(struct perf_programs *programs, const struct perf_file *file,
                        const char *cache, struct module_filter filter, struct error *error)
{
    *programs = (struct perf_programs){.vdso_fd = vdso_copy()};
    struct map processes = {0};
    size_t mappings = 0;
    for (size_t i = 0; i < file->event_count; i++) {
        take_event(programs, &processes, &file->events[i]);
        mappings += file->events[i].kind == EVENT_MAPPING;
    }
    map_close(&processes);

    bool ok =
        (mappings <= MAPPING_LIMIT && programs->count <= MAPPING_LIMIT) ||
        fail(error, "the trace has over %d mappings of code; record fewer programs", MAPPING_LIMIT);
    for (size_t i = 0; ok && i < programs->count; i++)
        ok = load_code(programs, &programs->items[i], cache, filter, error);
    if (!ok)
        perf_programs_close(programs);
    return ok;
}

void perf_programs_close(struct perf_programs *programs)
{
    for (size_t i = 0; i < programs->count; i++) {
        code_images_close(&programs->items[i].images);
        free(programs->items[i].mappings);
        free(programs->items[i].names);
        free(programs->items[i].libraries.items);
    }
    free(programs->items);
    free(programs->turns);
    if (programs->vdso_fd >= 0)
        close(programs->vdso_fd);
    *programs = (struct perf_programs){.vdso_fd = -1};
}
