// The crash handler as a program, which loads a static target.
#include "crash_handler/crash_handler.h"
#include "crash_handler/panics.h"
#include "crash_handler/sampler.h"
#include "crash_handler/static_program.h"
#include "runtime/bare.h"

uint64_t load_target(uint64_t *stack)
{
    struct crash_dump *dump = crash_handler_open();
    sys(close, CRASH_HANDLER_FD);
    while (!dump)
        sys(exit_group, CANNOT_LOAD);
    dump->used_loader = true;
    uint64_t bias, entry = static_program_load(dump->program, stack, &bias);
    panics_watch(dump);
    sampler_trap_calls();
    return entry;
}
