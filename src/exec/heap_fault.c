#include "exec/heap_fault.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"

static const char *const names[] = {
    [HEAP_OVERFLOW] = "heap overflow",
    [HEAP_USE_AFTER_FREE] = "use after free",
    [HEAP_DOUBLE_FREE] = "double free",
    [HEAP_INVALID_FREE] = "invalid free",
    [HEAP_STACK_OVERFLOW] = "stack buffer overflow",
    [HEAP_UNINITIALISED] = "use of uninitialised memory",
};

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static char *describe_position(const struct heap_fault *fault)
{
    uint64_t offset = fault->address - fault->block;
    if (!fault->block)
        return format_string("0x%" PRIx64 ", which is in no block", fault->address);
    return format_string("offset %" PRId64 " of a block of %" PRIu64 " byte%s", (int64_t)offset,
                         fault->block_size, plural(fault->block_size));
}

char *heap_fault_describe_use(const struct heap_fault *fault)
{
    static const char *const users[UNDEFINED_USES] = {
        [USE_IN_BRANCH] = "a branch",
        [USE_IN_ADDRESS] = "an address",
        [USE_IN_SYSCALL] = "a system call",
        [USE_IN_CALL] = "a call of the C library",
    };
    if (!fault->block)
        return format_string("%s depends on a variable on the stack", users[fault->use]);
    return format_string("%s depends on a block of %" PRIu64 " byte%s", users[fault->use],
                         fault->block_size, plural(fault->block_size));
}

char *heap_fault_summary(const struct heap_fault *fault)
{
    const char *name = names[fault->kind];
    bool is_use = fault->kind == HEAP_UNINITIALISED;
    char *position = is_use ? heap_fault_describe_use(fault) : describe_position(fault), *summary;
    if (is_use)
        summary = format_string("%s (%s)", name, position);
    else if (fault->kind == HEAP_DOUBLE_FREE)
        summary = format_string("%s of a block of %" PRIu64 " byte%s", name, fault->block_size,
                                plural(fault->block_size));
    else if (fault->kind == HEAP_STACK_OVERFLOW)
        summary = format_string("%s (" OVERRUN_FRAME_MESSAGE ")", name);
    else if (fault->kind == HEAP_INVALID_FREE)
        summary = format_string("%s of %s", name, position);
    else
        summary = format_string("%s (a %s of %" PRIu64 " byte%s at %s)", name,
                                fault->writes ? "write" : "read", fault->size, plural(fault->size),
                                position);
    free(position);
    return summary;
}
