#include "instrument/heapcheck/reader.h"

#include <stdatomic.h>

_Static_assert((int)FAULT_FRAMES <= (int)BACKTRACE_MAX_FRAMES, "a backtrace holds them all");

static struct backtrace name_frames(const uint32_t *frames, size_t limit, const struct space *space)
{
    struct backtrace trace = {0};
    // Code that is far away has no address here, but its callers may.
    for (size_t i = 0; i < limit && (frames[i] || (i == 0 && frames[1])); i++) {
        const struct loaded_module *loaded = space_find(space, frames[i]);
        if (loaded && loaded->module->role == MODULE_DRIVER)
            break;
        trace.frames[trace.count++] =
            loaded ? (struct code_place){loaded->module->path, frames[i] - loaded->bias}
                   : (struct code_place){NULL, frames[i]};
    }
    return trace;
}

bool heap_report_read(const struct heap_report *report, const struct space *space,
                      struct heap_fault *fault)
{
    // Pairs with the runtime's store, which follows the rest of the report.
    if (!atomic_load_explicit(&report->written, memory_order_acquire))
        return false;
    uint32_t kind = *(const volatile uint32_t *)&report->kind;
    uint32_t use = kind == HEAP_UNINITIALISED ? *(const volatile uint32_t *)&report->use : 0;
    if (kind >= HEAP_FAULT_KINDS || use >= UNDEFINED_USES)
        return false;
    *fault = (struct heap_fault){
        .kind = (enum heap_fault_kind)kind,
        .writes = report->writes,
        .address = report->address,
        .size = report->size,
        .block = report->block,
        .block_size = report->block_size,
        .use = (enum undefined_use)use,
        .where = name_frames(report->where, FAULT_FRAMES, space),
        .allocated = name_frames(report->allocated, BLOCK_FRAMES, space),
        .freed = name_frames(report->freed, BLOCK_FRAMES, space),
    };
    uint32_t owner = report->owner;
    fault->owner = owner < fault->where.count ? owner : 0;
    return true;
}
