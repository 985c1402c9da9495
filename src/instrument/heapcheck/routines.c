#include "instrument/heapcheck/routines.h"

#include <elf.h>
#include <string.h>
#include <wchar.h>

#include "base/memory.h"
#include "instrument/heapcheck/stripped.h"

enum {
    BYTE = 1,
    WIDE = sizeof(wchar_t),
};

static const struct routine {
    const char *name;
    uint8_t action, element, flags;
} routines_by_name[] = {
    {"malloc", ACTION_MALLOC, 0, 0},
    {"calloc", ACTION_CALLOC, 0, 0},
    {"realloc", ACTION_REALLOC, 0, 0},
    {"free", ACTION_FREE, 0, 0},
    {"memalign", ACTION_MEMALIGN, 0, 0},
    {"aligned_alloc", ACTION_MEMALIGN, 0, 0},
    {"posix_memalign", ACTION_POSIX_MEMALIGN, 0, 0},
    {"valloc", ACTION_VALLOC, 0, 0},
    {"pvalloc", ACTION_PVALLOC, 0, 0},
    {"malloc_usable_size", ACTION_USABLE_SIZE, 0, 0},

    {"memcpy", ACTION_MEMCPY, BYTE, 0},
    {"memmove", ACTION_MEMCPY, BYTE, 0},
    {"mempcpy", ACTION_MEMCPY, BYTE, 0},
    {"memset", ACTION_MEMSET, BYTE, 0},
    {"wmemset", ACTION_MEMSET, WIDE, 0},
    {"memcmp", ACTION_MEMCMP, BYTE, QUERY_BOUNDED},
    {"__memcmpeq", ACTION_MEMCMP, BYTE, QUERY_BOUNDED},
    {"wmemcmp", ACTION_MEMCMP, WIDE, QUERY_BOUNDED},
    {"memchr", ACTION_MEMCHR, BYTE, QUERY_BOUNDED},
    {"wmemchr", ACTION_MEMCHR, WIDE, QUERY_BOUNDED},
    {"rawmemchr", ACTION_MEMCHR, BYTE, 0},
    {"memrchr", ACTION_MEMRCHR, BYTE, 0},
    {"strlen", ACTION_STRLEN, BYTE, 0},
    {"wcslen", ACTION_STRLEN, WIDE, 0},
    {"strrchr", ACTION_STRLEN, BYTE, 0},
    {"wcsrchr", ACTION_STRLEN, WIDE, 0},
    {"strnlen", ACTION_STRLEN, BYTE, QUERY_BOUNDED},
    {"wcsnlen", ACTION_STRLEN, WIDE, QUERY_BOUNDED},
    {"strchr", ACTION_STRCHR, BYTE, 0},
    {"strchrnul", ACTION_STRCHR, BYTE, 0},
    {"wcschr", ACTION_STRCHR, WIDE, 0},
    {"strcmp", ACTION_STRCMP, BYTE, 0},
    {"wcscmp", ACTION_STRCMP, WIDE, 0},
    {"strncmp", ACTION_STRCMP, BYTE, QUERY_BOUNDED},
    {"wcsncmp", ACTION_STRCMP, WIDE, QUERY_BOUNDED},
    {"strcasecmp", ACTION_STRCASECMP, BYTE, 0},
    {"strcasecmp_l", ACTION_STRCASECMP, BYTE, 0},
    {"strncasecmp", ACTION_STRCASECMP, BYTE, QUERY_BOUNDED},
    {"strncasecmp_l", ACTION_STRCASECMP, BYTE, QUERY_BOUNDED},
    {"strcpy", ACTION_STRCPY, BYTE, 0},
    {"stpcpy", ACTION_STRCPY, BYTE, 0},
    {"wcscpy", ACTION_STRCPY, WIDE, 0},
    {"wcpcpy", ACTION_STRCPY, WIDE, 0},
    {"strncpy", ACTION_STRCPY, BYTE, QUERY_BOUNDED},
    {"stpncpy", ACTION_STRCPY, BYTE, QUERY_BOUNDED},
    {"wcsncpy", ACTION_STRCPY, WIDE, QUERY_BOUNDED},
    {"wcpncpy", ACTION_STRCPY, WIDE, QUERY_BOUNDED},
    {"strcat", ACTION_STRCAT, BYTE, 0},
    {"wcscat", ACTION_STRCAT, WIDE, 0},
    {"strncat", ACTION_STRCAT, BYTE, QUERY_BOUNDED},
    {"wcsncat", ACTION_STRCAT, WIDE, QUERY_BOUNDED},
    {"strspn", ACTION_STRSPN, BYTE, 0},
    {"strcspn", ACTION_STRCSPN, BYTE, 0},
    {"strpbrk", ACTION_STRCSPN, BYTE, 0},
    {"strstr", ACTION_STRSTR, BYTE, 0},
};

// One module's symbols, while they are looked through.
struct survey {
    struct heap_routines *routines;
    const struct space *space;
    const struct loaded_module *loaded;
    bool is_libc, has_malloc, has_free;
};

void heap_routines_close(struct heap_routines *routines)
{
    map_close(&routines->by_address);
    map_close(&routines->memcpy_slots);
}

static void put(void *context, uint64_t address, union heap_query query)
{
    const struct survey *survey = context;
    map_put(&survey->routines->by_address, survey->loaded->bias + address, 0,
            (uint32_t)(query.bits >> 32));
}

static void add(struct survey *survey, const struct routine *routine, uint64_t address)
{
    union heap_query query = {
        .action = routine->action,
        .element = routine->element,
        .flags = (uint8_t)(routine->flags | (survey->is_libc ? 0 : QUERY_FOREIGN)),
    };
    put(survey, address - survey->loaded->bias, query);
}

// An indirect function's symbol is a resolver, which picks the variant for this CPU. Variants have
// no symbols in a stripped libc, but the resolver takes the address of each.
static void add_variants(struct survey *survey, const struct routine *routine, uint64_t at,
                         uint64_t end)
{
    struct instruction instruction;
    for (; at < end && instruction_fetch(&instruction, survey->space, at); at = instruction.next) {
        uint64_t variant;
        if (instruction.decoded.mnemonic == ZYDIS_MNEMONIC_LEA &&
            instruction_names_address(&instruction, &variant))
            add(survey, routine, variant);
    }
}

static void note_landmark(void *context, struct function_symbol symbol)
{
    struct survey *survey = context;
    survey->is_libc |= strcmp(symbol.name, "__libc_start_main") == 0;
    survey->has_malloc |= strcmp(symbol.name, "malloc") == 0;
    survey->has_free |= strcmp(symbol.name, "free") == 0;
}

static void note_routine(void *context, struct function_symbol symbol)
{
    struct survey *survey = context;
    const struct routine *routine = routines_by_name;
    while (*routine->name != *symbol.name || strcmp(routine->name, symbol.name) != 0)
        if (++routine == routines_by_name + COUNT_OF(routines_by_name))
            return;
    if (routine->action < ACTION_MEMCPY && !(survey->has_malloc && survey->has_free))
        return;
    uint64_t address = survey->loaded->bias + symbol.address;
    if (symbol.indirect)
        add_variants(survey, routine, address, address + symbol.size);
    else
        add(survey, routine, address);
}

static bool is_cxx_run_time(const struct module *module)
{
    const char *name = module->image.soname ? module->image.soname : module->name;
    return strncmp(name, "libstdc++", strlen("libstdc++")) == 0 ||
           strncmp(name, "libc++", strlen("libc++")) == 0;
}

// The mangled names of the global new, new[], delete and delete[]. Placement takes a pointer.
static void note_operator(void *context, struct function_symbol symbol)
{
    static const char *const starts[] = {"_Znwm", "_Znam", "_ZdlPv", "_ZdaPv"};
    struct survey *survey = context;
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        size_t length = strlen(starts[i]);
        if (strncmp(symbol.name, starts[i], length) != 0 ||
            strcmp(symbol.name + length, "Pv") == 0 || strcmp(symbol.name + length, "S_") == 0)
            continue;
        bool is_known = is_cxx_run_time(survey->loaded->module);
        survey->routines->has_operators |= is_known;
        survey->routines->has_own_operators |= !is_known;
        if (is_known)
            put(survey, symbol.address,
                (union heap_query){.action = ACTION_MARK_CALL,
                                   .flags = CALLEE_OPERATOR | (i % 2 ? CALLEE_ARRAY : 0)});
    }
}

static void note_slot(void *context, struct got_slot slot)
{
    const struct survey *survey = context;
    if (strcmp(slot.name, "memcpy") == 0 || strcmp(slot.name, "__memcpy_chk") == 0)
        map_put(&survey->routines->memcpy_slots, survey->loaded->bias + slot.address, 0, 0);
}

static void add_named(struct survey *survey)
{
    static const uint8_t actions[] = {
        [LIKE_MALLOC] = ACTION_MALLOC,   [LIKE_CALLOC] = ACTION_CALLOC,
        [LIKE_REALLOC] = ACTION_REALLOC, [LIKE_MEMALIGN] = ACTION_MEMALIGN,
        [LIKE_FREE] = ACTION_FREE,
    };
    const struct named_allocators *named = survey->routines->named;
    for (const struct named_allocator *it = named->items; it < named->items + named->count; it++) {
        if (it->module != survey->loaded->module)
            continue;
        put(survey, it->address,
            (union heap_query){.action = actions[it->role],
                               .size = (uint8_t)(it->places[0] << 4 | it->places[1]),
                               .flags = QUERY_NAMED | QUERY_FOREIGN});
        survey->routines->has_allocator = true;
    }
}

void heap_routines_add(struct heap_routines *routines, const struct space *space,
                       const struct loaded_module *loaded)
{
    struct survey survey = {.routines = routines, .space = space, .loaded = loaded};
    const struct image *image = &loaded->module->image;
    bool is_static = loaded->module->role == MODULE_EXECUTABLE && !image->interpreter &&
                     !image_is_library(image);
    // Only in a static program do functions that are not exported stand for libc's.
    uint32_t table = is_static ? SHT_SYMTAB : SHT_DYNSYM;
    image_functions(image, table, note_landmark, &survey);
    image_functions(image, table, note_routine, &survey);
    image_functions(image, SHT_DYNSYM, note_operator, &survey);
    image_got_slots(image, note_slot, &survey);
    if (is_static) // what a wrapper script's shell had is gone
        routines->has_allocator = false;
    routines->has_allocator |= survey.has_malloc && survey.has_free;
    if (is_static && !survey.is_libc && !image_is_go(image)) { // which has no libc
        enum stripped_libc libc = stripped_find_routines(image, put, &survey);
        routines->has_allocator |= libc != LIBC_UNKNOWN;
        routines->scans_by_words = libc == LIBC_GLIBC ? NULL : loaded->module;
    }
    add_named(&survey);
}

bool heap_routines_enters_memcpy(const struct heap_routines *routines,
                                 const struct instruction *instruction)
{
    uint64_t slot;
    return instruction_branches_by_global(instruction, &slot) &&
           map_get(&routines->memcpy_slots, slot, 0) != MAP_ABSENT;
}

// A module may hide a copy of the run-time, whose blocks would seem to come from malloc.
bool heap_routines_pair_operators(struct heap_routines *routines, const struct space *space)
{
    while (routines->has_operators && !routines->has_own_operators &&
           routines->searched_for_operators < space->loaded_count) {
        const struct module *module = space->loaded[routines->searched_for_operators++].module;
        // A library that needs no other is data, and may be vast.
        bool may_allocate = module->image.first_library || module->role == MODULE_EXECUTABLE;
        routines->has_own_operators = module->traced && may_allocate && !is_cxx_run_time(module) &&
                                      image_holds_text(&module->image, "std::bad_array_new_length");
    }
    return routines->has_operators && !routines->has_own_operators;
}

bool heap_routines_find(const struct heap_routines *routines, uint64_t address,
                        union heap_query *query)
{
    uint32_t found = map_get(&routines->by_address, address, 0);
    query->bits = (uint64_t)found << 32;
    return found != MAP_ABSENT;
}
