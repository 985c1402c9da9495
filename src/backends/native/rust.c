#include "backends/native/rust.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum {
    MAX_LINE_BYTES = 4096 // of a message that is searched for its place
};

bool rust_is_in(const struct image *image)
{
    return image_holds_text(image, "RUST_BACKTRACE");
}

bool rust_is_std_file(const char *file)
{
    static const char *const roots[] = {"/rustc/",       "/rust/deps/",  "/usr/src/rustc-",
                                        "library/core/", "library/std/", "library/alloc/"};
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        if (strncmp(file, roots[i], strlen(roots[i])) == 0)
            return true;
    return strstr(file, "/rustlib/src/rust/library/");
}

// FILE:LINE:COLUMN, up to `end`.
static bool take_place(struct rust_panic *panic, const char *start, const char *end)
{
    int *numbers[] = {&panic->column, &panic->line};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        const char *digits = end;
        while (digits > start && isdigit((unsigned char)digits[-1]))
            digits--;
        if (digits == end || end - digits > 9 || digits == start || digits[-1] != ':')
            return false;
        *numbers[i] = (int)strtol(digits, NULL, 10);
        end = digits - 1;
    }
    snprintf(panic->file, sizeof panic->file, "%.*s", (int)(end - start), start);
    return true;
}

// Before Rust 1.73:   panicked at 'MESSAGE', FILE:LINE:COLUMN
static bool take_old_form(struct rust_panic *panic, const char *message)
{
    const char *limit = message + strnlen(message, MAX_LINE_BYTES), *line_end = message;
    for (const char *line = message; line < limit; line = line_end + 1) {
        line_end = strchrnul(line, '\n');
        for (const char *quote = line_end; quote-- > line;) {
            if (strncmp(quote, "', ", 3) != 0 || !take_place(panic, quote + 3, line_end))
                continue;
            const char *end = line == message ? quote : strchrnul(message, '\n');
            snprintf(panic->message, sizeof panic->message, "%.*s", (int)(end - message), message);
            return true;
        }
    }
    return false;
}

// Since then:   panicked at FILE:LINE:COLUMN:\nMESSAGE
static bool take_new_form(struct rust_panic *panic, const char *place)
{
    const char *end = strchr(place, '\n');
    if (!end || end == place || end[-1] != ':' || !take_place(panic, place, end - 1))
        return false;
    snprintf(panic->message, sizeof panic->message, "%.*s", (int)strcspn(end + 1, "\n"), end + 1);
    return true;
}

// thread 'NAME' [(ID)] panicked at ...
static bool take_panic(struct rust_panic *panic, const char *thread)
{
    static const char words[] = " panicked at ";
    const char *found =
        memmem(thread, strnlen(thread, sizeof panic->thread + strlen(words)), words, strlen(words));
    if (!found)
        return false;
    snprintf(panic->thread, sizeof panic->thread, "%.*s", (int)(found - thread), thread);
    found += strlen(words);
    return *found == '\'' ? take_old_form(panic, found + 1) : take_new_form(panic, found);
}

// An earlier panic of the same thread was caught. But one of a spawned thread takes others with it,
// as they join it, and the run-time panics again where it cannot unwind.
static bool supersedes(const struct rust_panic *later, const struct rust_panic *earlier)
{
    if (rust_is_std_file(later->file) && strstr(later->file, "/panicking.rs"))
        return false;
    return strcmp(later->thread, earlier->thread) == 0 ||
           strncmp(earlier->thread, "'main'", strlen("'main'")) == 0;
}

bool rust_find_panic(const char *errors, struct rust_panic *panic)
{
    bool found = false;
    for (const char *at = errors; (at = strstr(at, "thread '")); at++) {
        struct rust_panic next;
        if (take_panic(&next, at + strlen("thread ")) && (!found || supersedes(&next, panic))) {
            *panic = next;
            found = true;
        }
    }
    return found;
}
