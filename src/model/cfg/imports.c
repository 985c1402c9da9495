#include "model/cfg/imports.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "base/memory.h"

static bool never_returns(const char *name)
{
    static const char names[] =
        "@(abort|exit|_exit|_Exit|quick_exit|pthread_exit|err|errx|verr|verrx|__libc_start_main|"
        "longjmp|_longjmp|siglongjmp|__longjmp_chk|__assert_fail|__stack_chk_fail|__chk_fail|"
        "__cxa_throw*|__cxa_rethrow|__cxa_bad_*|_Unwind_Resume|_ZSt9terminatev|_ZSt*__throw_*)";
    return fnmatch(names, name, FNM_EXTMATCH) == 0;
}

static void add_import(void *context, struct got_slot slot)
{
    struct imports *imports = context;
    map_put(&imports->by_slot, slot.address, 0, (uint32_t)imports->count);
    RESERVE(imports->items, imports->capacity, imports->count + 1);
    imports->items[imports->count++] =
        (struct imported){slot.name, slot.definition, never_returns(slot.name)};
}

void imports_open(struct imports *imports, const struct image *image)
{
    *imports = (struct imports){0};
    image_got_slots(image, add_import, imports);
}

void imports_close(struct imports *imports)
{
    free(imports->items);
    map_close(&imports->by_slot);
}

const struct imported *imports_at(const struct imports *imports, uint64_t slot)
{
    uint32_t index = map_get(&imports->by_slot, slot, 0);
    return index == MAP_ABSENT ? NULL : &imports->items[index];
}
