#include "triage/symbols.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <stdlib.h>
#include <string.h>

#include "backends/native/inspection.h"
#include "backends/native/rust.h"
#include "base/memory.h"
#include "model/demangle.h"
#include "triage/inlining.h"
#include "triage/run_time.h"

// What has been read of one module, on first need.
struct reading {
    Dwfl *session;
    Dwfl_Module *debug; // at its ELF addresses; NULL if libdw refuses the file
    struct extent_list functions;
    uint64_t libc_start;              // as from run_time_start
    struct cfg *cfg;                  // or NULL
    struct fingerprint *fingerprints; // or NULL
    bool has_functions, has_tried_cfg;
};

struct symbols {
    struct module_list modules;
    struct reading *readings; // by the module's index
    size_t capacity;
    const char *scratch; // or NULL
};

struct symbols *symbols_open(const char *executable)
{
    struct symbols *symbols = allocate(1, sizeof *symbols);
    struct error ignored;
    struct module *module =
        module_list_add(&symbols->modules, executable, MODULE_EXECUTABLE, &ignored);
    if (module && image_is_loader(&module->image))
        module->traced = false;
    return symbols;
}

void symbols_close(struct symbols *symbols)
{
    for (size_t i = 0; i < symbols->capacity; i++) {
        dwfl_end(symbols->readings[i].session);
        free(symbols->readings[i].functions.items);
        if (symbols->readings[i].cfg)
            cfg_close(symbols->readings[i].cfg);
        free(symbols->readings[i].cfg);
        free(symbols->readings[i].fingerprints);
    }
    free(symbols->readings);
    module_list_close(&symbols->modules);
    free(symbols);
}

void symbols_set_scratch(struct symbols *symbols, const char *directory)
{
    symbols->scratch = directory;
}

static const char *original_of(const struct symbols *symbols, const char *path)
{
    size_t length = symbols->scratch && path ? strlen(symbols->scratch) : 0;
    bool is_copy = length && strncmp(path, symbols->scratch, length) == 0 && path[length] == '/';
    return is_copy ? path + length + 1 : path;
}

const struct module *symbols_module(struct symbols *symbols, const char *path)
{
    path = original_of(symbols, path);
    struct module_list *modules = &symbols->modules;
    for (size_t i = 0; path && i < modules->count; i++)
        if (strcmp(modules->items[i]->path, path) == 0)
            return modules->items[i];
    struct error ignored;
    return path ? module_list_add(modules, path, MODULE_LIBRARY, &ignored) : NULL;
}

static struct reading *reading_of(struct symbols *symbols, const struct module *module)
{
    RESERVE(symbols->readings, symbols->capacity, module->index + 1);
    return &symbols->readings[module->index];
}

// libdw's search ends by asking the servers that this variable names.
static int find_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                           const char *path, const char *link, GElf_Word crc, char **found)
{
    static const char variable[] = "DEBUGINFOD_URLS";
    const char *value = getenv(variable);
    char *servers = value ? format_string("%s", value) : NULL;
    unsetenv(variable);
    int fd = dwfl_standard_find_debuginfo(module, data, name, base, path, link, crc, found);
    if (servers)
        setenv(variable, servers, true);
    free(servers);
    return fd;
}

static Dwfl_Module *debug_of(struct symbols *symbols, struct code_place place)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_debug_file};
    const struct module *module = symbols_module(symbols, place.path);
    struct reading *reading = module ? reading_of(symbols, module) : NULL;
    if (reading && !reading->session && (reading->session = dwfl_begin(&callbacks))) {
        reading->debug = dwfl_report_elf(reading->session, module->name, module->path, -1, 0, true);
        dwfl_report_end(reading->session, NULL, NULL);
    }
    return reading ? reading->debug : NULL;
}

const struct cfg *symbols_cfg(struct symbols *symbols, const char *path)
{
    const struct module *module = symbols_module(symbols, path);
    if (!module)
        return NULL;
    struct reading *reading = reading_of(symbols, module);
    struct cfg cfg;
    struct error too_large;
    if (!reading->has_tried_cfg && cfg_open(&cfg, &module->image, module->name, &too_large))
        reading->cfg = duplicate(&cfg, sizeof cfg);
    reading->has_tried_cfg = true;
    return reading->cfg;
}

const struct fingerprint *symbols_fingerprints(struct symbols *symbols, const char *path)
{
    const struct cfg *cfg = symbols_cfg(symbols, path);
    struct reading *reading = reading_of(symbols, symbols_module(symbols, path));
    if (!reading->fingerprints) {
        reading->fingerprints = allocate(cfg->function_count, sizeof *reading->fingerprints);
        for (uint32_t i = 0; i < cfg->function_count; i++)
            reading->fingerprints[i] = function_fingerprint(cfg, i, NULL);
    }
    return reading->fingerprints;
}

static int compare_with_extent(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct extent *extent = item;
    return address < extent->address ? -1 : address >= extent->end;
}

const struct extent *symbols_extent(struct symbols *symbols, struct code_place place)
{
    const struct module *module = symbols_module(symbols, place.path);
    if (!module)
        return NULL;
    struct reading *reading = reading_of(symbols, module);
    if (!reading->has_functions) {
        reading->functions = functions_find(&module->image);
        reading->libc_start = run_time_start(&module->image);
    }
    reading->has_functions = true;
    const struct extent *extent =
        reading->functions.count
            ? bsearch(&place.address, reading->functions.items, reading->functions.count,
                      sizeof *extent, compare_with_extent)
            : NULL;
    return extent && extent->kind == EXTENT_FUNCTION ? extent : NULL;
}

uint64_t symbols_function(struct symbols *symbols, struct code_place place)
{
    const struct extent *function = symbols_extent(symbols, place);
    return function ? function->address : place.address;
}

bool symbols_is_run_time(struct symbols *symbols, struct code_place place)
{
    const struct module *module = symbols_module(symbols, place.path);
    if (!module || !module->traced)
        return true;
    const struct extent *function = symbols_extent(symbols, place);
    uint64_t libc_start = reading_of(symbols, module)->libc_start;
    return (libc_start && place.address >= libc_start) ||
           (function && function->name && run_time_has(function->name));
}

bool symbols_is_rust_std(struct symbols *symbols, struct code_place place)
{
    const struct extent *function = symbols_extent(symbols, place);
    return function && function->name && run_time_is_rust(function->name);
}

bool symbols_is_entry(struct symbols *symbols, struct code_place place)
{
    const struct module *module = symbols_module(symbols, place.path);
    return module && symbols_function(symbols, place) == module->image.entry;
}

bool symbols_can_unwind(struct symbols *symbols, struct code_place place)
{
    Dwfl_Module *debug = debug_of(symbols, place);
    Dwarf_Addr bias;
    Dwarf_CFI *tables = debug ? dwfl_module_eh_cfi(debug, &bias) : NULL;
    Dwarf_Frame *frame = NULL;
    bool found = tables && dwarf_cfi_addrframe(tables, place.address - bias, &frame) == 0;
    free(frame);
    return found;
}

// libdw finds a unit by .debug_aranges, which clang does not write.
static Dwarf_Die *unit_at(Dwfl_Module *debug, uint64_t address)
{
    Dwarf_Addr bias;
    Dwarf_Die *unit = debug ? dwfl_module_addrdie(debug, address, &bias) : NULL;
    if (!debug || (unit && dwarf_haspc(unit, address) > 0))
        return unit;
    for (unit = NULL; (unit = dwfl_module_nextcu(debug, unit, &bias));)
        if (dwarf_haspc(unit, address) > 0)
            return unit;
    return NULL;
}

// A fortified memcpy, or a C++ container's operator, is inlined from the system's headers.
static bool is_system_file(const char *file)
{
    return file && ((strncmp(file, "/usr/", strlen("/usr/")) == 0 && strstr(file, "/include/")) ||
                    rust_is_std_file(file));
}

static const char *line_at(struct symbols *symbols, struct code_place place, int *line)
{
    Dwarf_Die *unit = unit_at(debug_of(symbols, place), place.address);
    Dwarf_Line *row = unit ? dwarf_getsrc_die(unit, place.address) : NULL;
    *line = 0;
    return row && dwarf_lineno(row, line) == 0 && *line > 0 ? dwarf_linesrc(row, NULL, NULL) : NULL;
}

bool symbols_decode(struct symbols *symbols, struct code_place place,
                    ZydisDisassembledInstruction *instruction)
{
    const struct module *module = symbols_module(symbols, place.path);
    const struct segment *segment = module ? image_segment_at(&module->image, place.address) : NULL;
    if (!segment || !segment->executable)
        return false;
    uint64_t offset = place.address - segment->address;
    return ZYAN_SUCCESS(ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64, place.address,
                                              segment->bytes + offset, segment->file_size - offset,
                                              instruction));
}

static const char *name_of(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    return name && strncmp(name, "_Z", 2) == 0 ? name : dwarf_diename(function);
}

static const char *call_site_of(Dwarf_Die *inlined, Dwarf_Die *unit, int *line)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file, number;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) != 0 ||
        dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &number) != 0 ||
        dwarf_getsrcfiles(unit, &files, NULL) != 0)
        return NULL;
    *line = (int)number;
    return dwarf_filesrc(files, file, NULL, NULL);
}

// Those around the address, innermost first. dwarf_getscopes alone leaves an inlined function for
// the place of its definition.
static int scopes_at(Dwarf_Die *unit, uint64_t address, Dwarf_Die **scopes)
{
    Dwarf_Die *lexical = NULL;
    int count = unit ? dwarf_getscopes(unit, address, &lexical) : 0;
    if (count > 0)
        count = dwarf_getscopes_die(&lexical[0], scopes);
    free(lexical);
    return count;
}

bool symbols_inlining(struct symbols *symbols, struct code_place place, size_t depth,
                      struct inlining *inlining)
{
    Dwarf_Die *unit = unit_at(debug_of(symbols, place), place.address), *scopes = NULL;
    int count = scopes_at(unit, place.address, &scopes);
    bool found = false;
    for (int i = 0; i < count && !found && dwarf_tag(&scopes[i]) != DW_TAG_subprogram; i++) {
        found = dwarf_tag(&scopes[i]) == DW_TAG_inlined_subroutine && depth-- == 0;
        if (found) {
            *inlining = inlining_read(&scopes[i], unit, symbols, place.path);
            inlining->is_system = is_system_file(dwarf_decl_file(&scopes[i]));
        }
    }
    free(scopes);
    return found;
}

static const char *symbol_at(Dwfl_Module *debug, uint64_t address)
{
    GElf_Off offset;
    GElf_Sym symbol;
    const char *name =
        debug ? dwfl_module_addrinfo(debug, address, &offset, &symbol, NULL, NULL, NULL) : NULL;
    return name && offset < symbol.st_size ? name : NULL;
}

static void describe_place(struct symbols *symbols, const struct stack *stack, size_t index,
                           struct frame_list *frames)
{
    struct code_place place = stack_place(stack, index);
    Dwfl_Module *debug = debug_of(symbols, place);
    Dwarf_Die *unit = unit_at(debug, place.address), *scopes = NULL;
    int count = scopes_at(unit, place.address, &scopes), line;
    const char *file = line_at(symbols, place, &line);
    for (int i = 0;; i++) {
        int tag = i < count ? dwarf_tag(&scopes[i]) : DW_TAG_subprogram;
        if (tag != DW_TAG_subprogram && tag != DW_TAG_inlined_subroutine)
            continue;
        const char *name = i < count ? name_of(&scopes[i]) : NULL;
        name = name ? name : symbol_at(debug, place.address);
        RESERVE(frames->items, frames->capacity, frames->count + 1);
        frames->items[frames->count++] = (struct frame){
            .module = place.path,
            .address = stack->places[index].address,
            .function = name ? demangle(name) : NULL,
            .file = file ? format_string("%s", file) : NULL,
            .line = file ? line : 0,
            .inlined = tag == DW_TAG_inlined_subroutine,
        };
        if (tag == DW_TAG_subprogram)
            break;
        file = call_site_of(&scopes[i], unit, &line);
    }
    free(scopes);
}

void symbols_describe_culprit(struct symbols *symbols, const struct stack *stack,
                              struct frame_list *frames)
{
    frames->culprit = frames->count;
    describe_place(symbols, stack, stack->culprit, frames);
    for (size_t depth = 0;
         frames->items[frames->culprit].inlined &&
         (depth < stack->inlined_helpers || is_system_file(frames->items[frames->culprit].file));
         depth++)
        frames->culprit++;
}

void symbols_describe(struct symbols *symbols, const struct stack *stack, struct frame_list *frames)
{
    for (size_t i = 0; i < stack->count; i++) {
        if (i == stack->culprit)
            symbols_describe_culprit(symbols, stack, frames);
        else
            describe_place(symbols, stack, i, frames);
    }
}

void frames_close(struct frame_list *frames)
{
    for (size_t i = 0; i < frames->count; i++) {
        free(frames->items[i].function);
        free(frames->items[i].file);
    }
    free(frames->items);
    *frames = (struct frame_list){0};
}
