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
    [HEAP_GLOBAL_OVERFLOW] = "global buffer overflow",
    [HEAP_USE_AFTER_RETURN] = "use after return",
    [HEAP_MISMATCHED_FREE] = "mismatched free",
    [HEAP_OVERLAP] = "overlapping copy",
    [HEAP_NEGATIVE_SIZE] = "negative size",
    [HEAP_SYSCALL_BUFFER] = "bad system call buffer",
};

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static char *describe_position(const struct heap_fault *fault)
{
    if (!fault->block)
        return format_string("0x%" PRIx64 ", which is in no block", fault->address);
    return format_string("offset %" PRId64 " of a %s of %" PRIu64 " byte%s",
                         (int64_t)(fault->address - fault->block),
                         fault->kind == HEAP_GLOBAL_OVERFLOW ? "global" : "block",
                         fault->block_size, plural(fault->block_size));
}

static char *describe_use(const struct heap_fault *fault)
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

static char *describe_reach(const struct heap_fault *fault)
{
    if (fault->kind == HEAP_STACK_OVERFLOW)
        return format_string("over a frame's %s", fault->block_size ? "canary" : "return address");
    if (fault->kind == HEAP_USE_AFTER_RETURN)
        return format_string("below the stack pointer");
    if (fault->kind == HEAP_OVERLAP)
        return format_string("at offset %" PRId64 " of its own source",
                             (int64_t)(fault->address - fault->block));
    char *position = describe_position(fault), *reach = format_string("at %s", position);
    free(position);
    return reach;
}

char *heap_fault_detail(const struct heap_fault *fault)
{
    if (fault->kind == HEAP_UNINITIALISED)
        return describe_use(fault);
    if (fault->kind == HEAP_STACK_OVERFLOW && !fault->size)
        return format_string("the return address or a saved register was overwritten");
    if (fault->kind == HEAP_NEGATIVE_SIZE)
        return format_string("a request for %" PRId64 " bytes", (int64_t)fault->block_size);
    if (fault->kind == HEAP_MISMATCHED_FREE)
        return format_string("a block of %" PRIu64 " byte%s, by a function that does not pair with "
                             "the malloc, new or new[] that made it",
                             fault->block_size, plural(fault->block_size));
    const char *what = fault->kind == HEAP_SYSCALL_BUFFER ? "a buffer"
                       : fault->writes                    ? "a write"
                                                          : "a read";
    char *reach = describe_reach(fault);
    char *detail =
        format_string("%s of %" PRIu64 " byte%s %s", what, fault->size, plural(fault->size), reach);
    free(reach);
    return detail;
}

char *heap_fault_summary(const struct heap_fault *fault)
{
    const char *name = names[fault->kind];
    if (fault->kind == HEAP_DOUBLE_FREE)
        return format_string("%s of a block of %" PRIu64 " byte%s", name, fault->block_size,
                             plural(fault->block_size));
    bool is_free = fault->kind == HEAP_INVALID_FREE;
    char *rest = is_free ? describe_position(fault) : heap_fault_detail(fault);
    char *summary = format_string(is_free ? "%s of %s" : "%s (%s)", name, rest);
    free(rest);
    return summary;
}
