#include "instrument/cmplog/callees.h"

#include <fnmatch.h>

#include "abi/registers.h"
#include "abi/shared.h"
#include "base/memory.h"

// The registers of a function's arguments.
enum {
    FIRST = RDI,
    SECOND = RSI,
    THIRD = RDX,
    FOURTH = RCX,
    NONE = NO_REGISTER,
};

#define REQUEST(what, a, b, a_length, b_length)                                                    \
    {                                                                                              \
        .action = (what), .left = (a), .right = (b), .left_length = (a_length),                    \
        .right_length = (b_length)                                                                 \
    }
#define BYTES(length)      REQUEST(RECORD_BYTES, FIRST, SECOND, length, length)
#define STRING(length)     REQUEST(RECORD_STRING, FIRST, SECOND, length, length)
#define WIDE(what, length) REQUEST(RECORD_WIDE_##what, FIRST, SECOND, length, length)
#define SIZE(size, count)  REQUEST(RECORD_SIZE, size, count, NONE, NONE)

// Globs for names. The first that matches counts.
static const struct function {
    struct callee callee;
    const char *names[12];
} functions[] = {
    {{SITE_MEMORY, BYTES(THIRD)},
     {"memcmp", "bcmp", "__memcmpeq", "CRYPTO_memcmp", "timingsafe_bcmp", "timingsafe_memcmp"}},
    {{SITE_MEMORY, REQUEST(RECORD_BYTES, FIRST, THIRD, SECOND, FOURTH)}, {"memmem"}},
    {{SITE_STRING, STRING(NONE)},
     {"strcmp", "strcasecmp", "strcasecmp_l", "strcoll", "strverscmp", "strstr", "strcasestr"}},
    {{SITE_STRING, STRING(THIRD)}, {"strncmp", "strncasecmp", "strncasecmp_l"}},
    {{SITE_MEMORY, WIDE(BYTES, THIRD)}, {"wmemcmp"}},
    {{SITE_STRING, WIDE(STRING, NONE)}, {"wcscmp", "wcscasecmp", "wcscoll", "wcsstr"}},
    {{SITE_STRING, WIDE(STRING, THIRD)}, {"wcsncmp", "wcsncasecmp"}},
    // std::string::compare(const char *), which is also behind its operator==.
    {{SITE_STRING, REQUEST(RECORD_STRING_OBJECT, FIRST, SECOND, NONE, NONE)},
     {"_ZNKSt7__cxx1112basic_stringIc*7compareEPKc", "_ZNKSs7compareEPKc"}},
    // The last two are operator new and new[], in all their forms.
    {{SITE_ALLOCATION, SIZE(FIRST, NONE)}, {"malloc", "valloc", "pvalloc", "_Znwm*", "_Znam*"}},
    {{SITE_ALLOCATION, SIZE(SECOND, NONE)}, {"realloc", "memalign", "aligned_alloc"}},
    {{SITE_ALLOCATION, SIZE(THIRD, NONE)}, {"posix_memalign"}},
    {{SITE_ALLOCATION, SIZE(FIRST, SECOND)}, {"calloc"}},
    {{SITE_ALLOCATION, SIZE(SECOND, THIRD)}, {"reallocarray"}},
    {{SITE_GUESS, STRING(THIRD)},
     {"*cmp*", "*[Cc]ompare*", "*[Ee]qual*", "*[Pp]refix*", "*[Ss]uffix*", "*[Ss]tr*str*"}},
};

enum {
    UNKNOWN_FUNCTION = COUNT_OF(functions) - 1,
    OTHER_FUNCTION, // its name says that it does something else
};

void callees_close(struct callees *callees)
{
    map_close(&callees->imports);
    map_close(&callees->modules);
    map_close(&callees->stubs);
}

static uint32_t function_named(const char *name)
{
    for (uint32_t i = 0; i < COUNT_OF(functions); i++)
        for (const char *const *glob = functions[i].names; *glob; glob++)
            if (fnmatch(*glob, name, 0) == 0)
                return i;
    return OTHER_FUNCTION;
}

struct importer {
    struct map *imports;
    uint64_t bias;
};

static void note_import(void *context, struct got_slot slot)
{
    const struct importer *importer = context;
    map_put(importer->imports, importer->bias + slot.address, 0, function_named(slot.name));
}

static void read_imports(struct callees *callees, const struct loaded_module *loaded)
{
    if (map_get(&callees->modules, loaded->module->index, loaded->bias) != MAP_ABSENT)
        return;
    map_put(&callees->modules, loaded->module->index, loaded->bias, true);
    image_got_slots(&loaded->module->image, note_import,
                    &(struct importer){&callees->imports, loaded->bias});
}

// Whether a direct branch leads to nothing but a jump through the GOT, and if so through where.
static bool enters_stub(struct callees *callees, const struct space *space,
                        const struct instruction *branch, uint64_t *pointer)
{
    struct instruction first;
    if ((branch->flow != FLOW_CALL && branch->flow != FLOW_JUMP) ||
        !instruction_fetch(&first, space, branch->target))
        return false;
    if (first.decoded.mnemonic == ZYDIS_MNEMONIC_ENDBR64 &&
        !instruction_fetch(&first, space, first.next))
        return false;
    if (first.flow != FLOW_INDIRECT_JUMP || !instruction_branches_by_global(&first, pointer))
        return false;
    map_put(&callees->stubs, first.address, 0, true);
    return true;
}

const struct callee *callees_find(struct callees *callees, const struct space *space,
                                  const struct instruction *branch)
{
    if (map_get(&callees->stubs, branch->address, 0) != MAP_ABSENT)
        return NULL;
    uint64_t pointer;
    uint32_t index = MAP_ABSENT;
    if (instruction_branches_by_global(branch, &pointer) ||
        enters_stub(callees, space, branch, &pointer)) {
        read_imports(callees, space_find(space, branch->address));
        index = map_get(&callees->imports, pointer, 0);
    }
    if (index == MAP_ABSENT)
        index = UNKNOWN_FUNCTION;
    return index == OTHER_FUNCTION ? NULL : &functions[index].callee;
}
