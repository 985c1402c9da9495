#include "exec/allocators.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "harness/lookup.h"
#include "harness/syntax.h"

#define USAGE                                                                                      \
    "write NAME(ARGS) with size, count and size, alignment and size, pointer and size, or "        \
    "pointer, and _ for any other argument, as in 'pool_alloc(_, size)'"

enum {
    REGISTER_ARGUMENTS = 6
};

// The arguments of libc's functions.
static const char *const parameters[][2] = {
    [LIKE_MALLOC] = {"size"},
    [LIKE_CALLOC] = {"count", "size"},
    [LIKE_REALLOC] = {"pointer", "size"},
    [LIKE_MEMALIGN] = {"alignment", "size"},
    [LIKE_FREE] = {"pointer"},
};

// Whether the words are the role's, each once, among underscores.
static bool fits_role(struct named_allocator *allocator, char *const *words, uint8_t count)
{
    const char *const *wanted = parameters[allocator->role];
    unsigned missing = wanted[1] ? 3 : 1;
    for (uint8_t place = 0; place < count; place++) {
        if (strcasecmp(words[place], "_") == 0)
            continue;
        unsigned which = strcasecmp(words[place], wanted[0]) != 0;
        if (!(missing & 1U << which) || strcasecmp(words[place], wanted[which]) != 0)
            return false;
        missing &= ~(1U << which);
        allocator->places[which] = place;
    }
    return !missing;
}

static bool read_arguments(struct named_allocator *allocator, char *list)
{
    char *words[REGISTER_ARGUMENTS];
    uint8_t count = 0;
    while (list && count < REGISTER_ARGUMENTS)
        words[count++] = syntax_take_item(&list, ',');
    for (size_t role = 0; !list && role < COUNT_OF(parameters); role++) {
        *allocator = (struct named_allocator){.role = (enum allocator_role)role};
        if (fits_role(allocator, words, count))
            return true;
    }
    return false;
}

// Cuts up the text.
static bool find(struct named_allocator *allocator, char *text, const struct module_list *modules,
                 const char *alias, struct error *error)
{
    char *open = syntax_is_balanced(text) ? syntax_last_parentheses(text) : NULL;
    if (!open || open == text)
        return fail(error, USAGE);
    *strrchr(open, ')') = '\0';
    *open = '\0';
    if (!read_arguments(allocator, open + 1))
        return fail(error, USAGE);
    struct found_function found;
    if (!lookup_function(modules, alias, syntax_trim(text), &found, error))
        return false;
    allocator->module = found.module;
    allocator->address = found.address;
    return !found.indirect ||
           fail(error, "its code is chosen at start-up; name that by MODULE+0xADDRESS");
}

bool allocators_find(struct named_allocators *allocators, const char *const *texts,
                     const struct module_list *modules, const char *alias, struct error *error)
{
    for (; texts && *texts && allocators->count < MAX_ALLOCATORS; texts++) {
        char *text = format_string("%s", *texts);
        struct error cause;
        bool ok = find(&allocators->items[allocators->count++], syntax_trim(text), modules, alias,
                       &cause);
        free(text);
        if (!ok)
            return fail(error, "--allocator '%.200s': %s", *texts, cause.message);
    }
    return true;
}
