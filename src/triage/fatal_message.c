#include "triage/fatal_message.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"

// The first that is in the line counts, and the quote starts with it: a line that the program left
// unfinished may come before.
static const struct complaint {
    const char *words;
    enum bug_kind kind;
    size_t depth;
} complaints[] = {
    {"Assertion `", BUG_ABORT, 2},
    {"Assertion failed: ", BUG_ABORT, 0}, // musl
    {"terminate called ", BUG_ABORT, 0},
    {"terminating due to uncaught exception", BUG_ABORT, 0}, // libc++
    {"terminating with uncaught exception", BUG_ABORT, 0},
    {"*** stack smashing detected", BUG_STACK_BUFFER_OVERFLOW, 3},
    {"*** buffer overflow detected", BUG_BUFFER_OVERFLOW, 3},
    {"*** longjmp causes uninitialized stack frame", BUG_ABORT, 0},
    {"*** %n in writable segment detected", BUG_ABORT, 0},
    {"*** bit out of range", BUG_ABORT, 0},
    {"Fatal glibc error: ", BUG_ABORT, 0},
    {"fatal runtime error: ", BUG_ABORT, 0}, // Rust
    {"memory allocation of ", BUG_OUT_OF_MEMORY, 0},
    {"free(): double free detected", BUG_DOUBLE_FREE, 4},
    {"double free or corruption (fasttop)", BUG_DOUBLE_FREE, 4},
    {"free(): invalid pointer", BUG_INVALID_FREE, 4},
    {"realloc(): invalid pointer", BUG_INVALID_FREE, 4},
    {"munmap_chunk(): invalid pointer", BUG_INVALID_FREE, 4},
    {"mremap_chunk(): invalid pointer", BUG_INVALID_FREE, 4},
    {"double free or corruption", BUG_HEAP_CORRUPTION, 4},
    {"malloc(): ", BUG_HEAP_CORRUPTION, 4},
    {"realloc(): ", BUG_HEAP_CORRUPTION, 4},
    {"free(): ", BUG_HEAP_CORRUPTION, 4},
    {"malloc_consolidate(): ", BUG_HEAP_CORRUPTION, 4},
    {"corrupted size vs. prev_size", BUG_HEAP_CORRUPTION, 4},
    {"corrupted double-linked list", BUG_HEAP_CORRUPTION, 4},
    {"SUMMARY: AddressSanitizer: heap-buffer-overflow", BUG_HEAP_OVERFLOW, 0},
    {"SUMMARY: AddressSanitizer: heap-use-after-free", BUG_USE_AFTER_FREE, 0},
    {"SUMMARY: AddressSanitizer: double-free", BUG_DOUBLE_FREE, 0},
    {"SUMMARY: AddressSanitizer: bad-free", BUG_INVALID_FREE, 0},
    {"SUMMARY: AddressSanitizer: stack-buffer-", BUG_STACK_BUFFER_OVERFLOW, 0},
    {"SUMMARY: AddressSanitizer: out-of-memory", BUG_OUT_OF_MEMORY, 0},
    {"SUMMARY: AddressSanitizer: allocation-size-too-big", BUG_OUT_OF_MEMORY, 0},
    {"SUMMARY: AddressSanitizer: ", BUG_INVALID_ACCESS, 0},
    {"SUMMARY: MemorySanitizer: ", BUG_ABORT, 0},
    {"SUMMARY: ThreadSanitizer: ", BUG_ABORT, 0},
    {"SUMMARY: UndefinedBehaviorSanitizer: ", BUG_ABORT, 0},
};

// These are followed by further lines of their own.
static const char *const headings[] = {
    "\nSUMMARY: AddressSanitizer: ", "\nSUMMARY: MemorySanitizer: ", "\nSUMMARY: ThreadSanitizer: ",
    "terminate called after throwing", "memory allocation of "};

static const char *last_line(const char *errors)
{
    const char *start = errors + strlen(errors);
    while (start > errors && strchr(" \r\n", start[-1]))
        start--;
    while (start > errors && start[-1] != '\n')
        start--;
    return start;
}

static const struct complaint *complaint_in(const char *line)
{
    for (size_t i = 0; i < COUNT_OF(complaints); i++)
        if (strstr(line, complaints[i].words))
            return &complaints[i];
    return NULL;
}

static bool take_line(struct fatal_message *words, const char *start)
{
    char line[1024];
    size_t length = strcspn(start, "\n");
    while (length && strchr(" \r", start[length - 1]))
        length--;
    snprintf(line, sizeof line, "%.*s", (int)length, start);
    const struct complaint *complaint = complaint_in(line);
    if (!complaint || (strstr(line, "memory allocation of ") && !strstr(line, " bytes failed")))
        return false;
    *words = (struct fatal_message){.kind = complaint->kind, .depth = complaint->depth};
    snprintf(words->quote, sizeof words->quote, "%s", strstr(line, complaint->words));
    // glibc puts the program's name first.
    if (strncmp(complaint->words, "Assertion", strlen("Assertion")) == 0 && strchr(line, ':'))
        snprintf(words->assertion, sizeof words->assertion, "%s", strchr(line, ':'));
    return true;
}

// What C++'s exception says of itself follows the line that names it.
static void add_what(struct fatal_message *words, const char *line)
{
    static const char heading[] = "\n  what():  ";
    const char *next = strchrnul(line, '\n');
    size_t length = strlen(words->quote);
    if (strncmp(next, heading, strlen(heading)) == 0)
        snprintf(words->quote + length, sizeof words->quote - length, ": %.*s",
                 (int)strcspn(next + strlen(heading), "\n"), next + strlen(heading));
}

struct fatal_message fatal_message_find(const char *errors)
{
    struct fatal_message words = {.kind = BUG_ABORT};
    if (!errors || take_line(&words, last_line(errors)))
        return words;
    for (size_t i = 0; i < COUNT_OF(headings); i++) {
        const char *line = strstr(errors, headings[i]);
        if (line && take_line(&words, line + (*line == '\n'))) {
            add_what(&words, line + 1);
            break;
        }
    }
    return words;
}
