#include "triage/diagnosis.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"

static const struct {
    const char *name, *id;
    unsigned cwe;           // its number in the Common Weakness Enumeration
    enum severity severity; // unless it only reads
} kinds[BUG_KINDS] = {
    [BUG_WILD_JUMP] = {"wild jump", "wild-jump", 822, SEVERITY_HIGH},
    [BUG_STACK_BUFFER_OVERFLOW] = {"stack buffer overflow", "stack-buffer-overflow", 121,
                                   SEVERITY_HIGH},
    [BUG_USE_AFTER_FREE] = {"use after free", "use-after-free", 416, SEVERITY_HIGH},
    [BUG_DOUBLE_FREE] = {"double free", "double-free", 415, SEVERITY_HIGH},
    [BUG_INVALID_FREE] = {"invalid free", "invalid-free", 763, SEVERITY_HIGH},
    [BUG_HEAP_OVERFLOW] = {"heap overflow", "heap-overflow", 122, SEVERITY_HIGH},
    [BUG_BUFFER_OVERFLOW] = {"buffer overflow", "buffer-overflow", 120, SEVERITY_MEDIUM},
    [BUG_HEAP_CORRUPTION] = {"heap corruption", "heap-corruption", 787, SEVERITY_HIGH},
    [BUG_INVALID_ACCESS] = {"invalid access", "invalid-access", 787, SEVERITY_HIGH},
    [BUG_ILLEGAL_INSTRUCTION] = {"illegal instruction", "illegal-instruction", 758, SEVERITY_LOW},
    [BUG_NULL_DEREFERENCE] = {"null dereference", "null-dereference", 476, SEVERITY_LOW},
    [BUG_STACK_EXHAUSTION] = {"stack exhaustion", "stack-exhaustion", 674, SEVERITY_LOW},
    [BUG_DIVISION] = {"division error", "division-error", 369, SEVERITY_LOW},
    [BUG_OUT_OF_MEMORY] = {"out of memory", "out-of-memory", 770, SEVERITY_LOW},
    [BUG_PANIC] = {"panic", "panic", 248, SEVERITY_LOW},
    [BUG_ABORT] = {"abort", "abort", 617, SEVERITY_LOW},
    [BUG_HANG] = {"hang", "hang", 834, SEVERITY_LOW},
    [BUG_DEADLOCK] = {"deadlock", "deadlock", 833, SEVERITY_LOW},
    [BUG_EXIT] = {"error exit", "error-exit", 705, SEVERITY_LOW},
    [BUG_SIGNAL] = {"fatal signal", "fatal-signal", 248, SEVERITY_MEDIUM},
    [BUG_UNINITIALISED] = {"use of uninitialised memory", "uninitialised-memory", 457,
                           SEVERITY_MEDIUM},
    [BUG_GLOBAL_OVERFLOW] = {"global buffer overflow", "global-buffer-overflow", 787,
                             SEVERITY_HIGH},
    [BUG_USE_AFTER_RETURN] = {"use after return", "use-after-return", 562, SEVERITY_HIGH},
    [BUG_MISMATCHED_FREE] = {"mismatched free", "mismatched-free", 762, SEVERITY_LOW},
    [BUG_OVERLAP] = {"overlapping copy", "overlapping-copy", 475, SEVERITY_LOW},
    [BUG_NEGATIVE_SIZE] = {"negative size", "negative-size", 195, SEVERITY_LOW},
    [BUG_SYSCALL_BUFFER] = {"bad system call buffer", "syscall-buffer", 805, SEVERITY_MEDIUM},
};

enum {
    CWE_OUT_OF_BOUNDS_READ = 125
};

bool reads_out_of_bounds(enum bug_kind kind, enum access access)
{
    return (kind == BUG_HEAP_OVERFLOW || kind == BUG_STACK_BUFFER_OVERFLOW ||
            kind == BUG_GLOBAL_OVERFLOW || kind == BUG_INVALID_ACCESS) &&
           access == ACCESS_READ;
}

// A bad pointer is one bug, whether it happens to be null, unmapped or just past the heap.
enum bug_kind bug_kind_family(enum bug_kind kind)
{
    bool is_bad_pointer =
        kind == BUG_NULL_DEREFERENCE || kind == BUG_WILD_JUMP || kind == BUG_HEAP_OVERFLOW;
    return is_bad_pointer ? BUG_INVALID_ACCESS : kind;
}

const char *bug_kind_name(enum bug_kind kind)
{
    return kinds[kind].name;
}

const char *bug_kind_id(enum bug_kind kind)
{
    return kinds[kind].id;
}

unsigned bug_kind_cwe(enum bug_kind kind, enum access access)
{
    return reads_out_of_bounds(kind, access) ? CWE_OUT_OF_BOUNDS_READ : kinds[kind].cwe;
}

const char *access_name(enum access access)
{
    static const char *const names[] = {NULL, "read", "write", "execute"};
    return names[access];
}

enum severity diagnosis_severity(const struct diagnosis *diagnosis)
{
    return reads_out_of_bounds(diagnosis->kind, diagnosis->access)
               ? SEVERITY_MEDIUM
               : kinds[diagnosis->kind].severity;
}

const char *severity_name(enum severity severity)
{
    static const char *const names[] = {"low", "medium", "high"};
    return names[severity];
}

struct signal_name signal_name(int signal)
{
    struct signal_name name;
    if (sigabbrev_np(signal))
        snprintf(name.text, sizeof name.text, "SIG%s", sigabbrev_np(signal));
    else
        snprintf(name.text, sizeof name.text, "signal %d", signal);
    return name;
}

void diagnosis_note(struct diagnosis *diagnosis, const char *format, ...)
{
    char clause[sizeof diagnosis->detail];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(clause, sizeof clause, format, arguments);
    va_end(arguments);

    char *printable = text_printable(clause);
    char *whole =
        format_string("%s%s%s", diagnosis->detail, *diagnosis->detail ? "; " : "", printable);
    size_t length = MIN(strlen(whole), sizeof diagnosis->detail - 1);
    while ((whole[length] & 0xc0) == 0x80) // within a character
        length--;
    *(char *)mempcpy(diagnosis->detail, whole, length) = '\0';
    free(whole);
    free(printable);
}
