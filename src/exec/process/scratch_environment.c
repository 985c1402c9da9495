#include "exec/process/scratch_environment.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

// A finding ends in a signal, at once, and no time goes into a report that nobody reads.
#define SANITIZER_OPTIONS                                                                          \
    "abort_on_error=1:symbolize=0:malloc_context_size=0:allocator_may_return_null=1:"              \
    "handle_segv=0:handle_sigbus=0:handle_abort=0:handle_sigfpe=0:handle_sigill=0"

static const struct {
    const char *name, *value;
} sanitizer_defaults[] = {
    {"ASAN_OPTIONS", SANITIZER_OPTIONS ":detect_leaks=0:detect_odr_violation=0"},
    {"UBSAN_OPTIONS", SANITIZER_OPTIONS ":halt_on_error=1"},
    {"MSAN_OPTIONS", SANITIZER_OPTIONS ":exit_code=86:msan_track_origins=0"},
    {"LSAN_OPTIONS", "exitcode=23:fast_unwind_on_malloc=0:symbolize=0:print_suppressions=0"},
};

struct variables {
    char **items; // NAME=VALUE, then NULL
    size_t count, capacity;
};

// The slot of the variable that `text` starts by naming, or the empty one at the end.
static char **slot_of(struct variables *variables, const char *text)
{
    RESERVE(variables->items, variables->capacity, variables->count + 2);
    size_t length = strcspn(text, "=");
    char **slot = variables->items;
    while (*slot && (strncmp(*slot, text, length) != 0 || (*slot)[length] != '='))
        slot++;
    return slot;
}

static const char *get(struct variables *variables, const char *name)
{
    const char *assignment = *slot_of(variables, name);
    return assignment ? assignment + strlen(name) + 1 : NULL;
}

// Takes over `assignment`.
static void put(struct variables *variables, char *assignment)
{
    char **slot = slot_of(variables, assignment);
    variables->count += !*slot;
    free(*slot);
    *slot = assignment;
}

static void set(struct variables *variables, const char *name, const char *value)
{
    put(variables, format_string("%s=%s", name, value));
}

// Copies a word without its quotes and moves `*text` past it. NULL if a quote stays open.
static char *take_word(const char **text)
{
    char *word = allocate(strlen(*text) + 1, 1), *end = word, quote = 0;
    for (; **text && (quote || !isspace((unsigned char)**text)); ++*text) {
        if (**text == quote)
            quote = 0;
        else if (!quote && (**text == '"' || **text == '\''))
            quote = **text;
        else
            *end++ = **text;
    }
    if (!quote)
        return word;
    free(word);
    return NULL;
}

static bool put_assignments(struct variables *variables, const char *text, struct error *error)
{
    while (*text) {
        if (isspace((unsigned char)*text)) {
            text++;
            continue;
        }
        const char *start = text;
        char *word = take_word(&text);
        if (!word || word[0] == '=' || !strchr(word, '=')) {
            free(word);
            return fail(error,
                        "AFL_TARGET_ENV is malformed at `%s`; write NAME=VALUE NAME='A VALUE'",
                        start);
        }
        put(variables, word);
    }
    return true;
}

// Makes the relative entries of one of the loader's lists absolute. An entry without a slash is a
// path in a list of directories (even an empty one is), but a name to search for in one of files.
static void anchor(struct variables *variables, const char *name, bool lists_files,
                   const char *home)
{
    const char *entry = get(variables, name);
    if (!entry || !*entry)
        return;

    char *assignment = format_string("%s=", name);
    for (bool more = true; more;) {
        size_t length = strcspn(entry, lists_files ? ": " : ":;");
        bool relative =
            entry[0] != '/' && entry[0] != '$' && (!lists_files || memchr(entry, '/', length));
        more = entry[length];
        char *longer = format_string("%s%s%s%.*s", assignment, relative ? home : "",
                                     relative ? "/" : "", (int)length + more, entry);
        free(assignment);
        assignment = longer;
        entry += length + more;
    }
    put(variables, assignment);
}

char **environment_open(const struct environment_options *options, const char *home,
                        const char *directory, struct error *error)
{
    struct variables variables = {0};
    for (char **ours = environ; ours && *ours; ours++)
        put(&variables, format_string("%s", *ours));
    set(&variables, "TMPDIR", directory);
    set(&variables, "PWD", directory);
    // Go then ends a panic or a fatal error by SIGABRT, rather than with a status that is common.
    if (!options->keeps_go_status)
        set(&variables, "GOTRACEBACK", "crash");

    const char *preload = getenv("AFL_PRELOAD"), *assignments = getenv("AFL_TARGET_ENV");
    if (preload && *preload)
        set(&variables, "LD_PRELOAD", preload);
    if (assignments && !put_assignments(&variables, assignments, error)) {
        environment_close(variables.items);
        return NULL;
    }

    if (!get(&variables, "LD_BIND_LAZY"))
        set(&variables, "LD_BIND_NOW", "1");
    for (size_t i = 0; i < COUNT_OF(sanitizer_defaults); i++)
        if (!get(&variables, sanitizer_defaults[i].name))
            set(&variables, sanitizer_defaults[i].name, sanitizer_defaults[i].value);
    anchor(&variables, "LD_LIBRARY_PATH", false, home);
    anchor(&variables, "LD_PRELOAD", true, home);
    return variables.items;
}

void environment_close(char **environment)
{
    for (char **variable = environment; variable && *variable; variable++)
        free(*variable);
    free(environment);
}
