#include "base/variables.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/shell.h"

int variable_name_length(const char *name)
{
    return (int)strcspn(name, "=");
}

static bool assigns(const char *assignment, const char *name)
{
    size_t length = strcspn(name, "=");
    return strncmp(assignment, name, length) == 0 && assignment[length] == '=';
}

const char *variable_value(char *const *assignments, const char *name)
{
    for (; assignments && *assignments; assignments++)
        if (assigns(*assignments, name))
            return *assignments + variable_name_length(name) + 1;
    return NULL;
}

bool variable_matches(const char *name, const char *patterns)
{
    char *bare = format_string("%.*s", variable_name_length(name), name), *rest = strdupa(patterns);
    bool found = false;
    for (const char *pattern; !found && (pattern = strsep(&rest, " "));)
        found = fnmatch(pattern, bare, 0) == 0;
    free(bare);
    return found;
}

static void adopt(struct variables *variables, char *assignment)
{
    RESERVE(variables->items, variables->capacity, variables->count + 2);
    char **slot = variables->items;
    while (*slot && !assigns(*slot, assignment))
        slot++;
    variables->count += !*slot;
    free(*slot);
    *slot = assignment;
}

void variables_put(struct variables *variables, const char *assignment)
{
    if (*assignment != '=' && strchr(assignment, '='))
        adopt(variables, format_string("%s", assignment));
}

void variables_set(struct variables *variables, const char *name, const char *value)
{
    adopt(variables, format_string("%.*s=%s", variable_name_length(name), name, value));
}

void variables_put_all(struct variables *variables, char *const *assignments)
{
    for (; assignments && *assignments; assignments++)
        variables_put(variables, *assignments);
}

void variables_close(struct variables *variables)
{
    words_free(variables->items);
    *variables = (struct variables){0};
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

// The complaint quotes nothing, since any part of the text may be a secret.
static bool put_assignments(struct variables *variables, const char *text, struct error *error)
{
    for (unsigned number = 1; *(text += strspn(text, " \t\n\v\f\r")); number++) {
        char *word = take_word(&text);
        if (!word || word[0] == '=' || !strchr(word, '=')) {
            free(word);
            return fail(error,
                        "AFL_TARGET_ENV is malformed in word %u; write NAME=VALUE NAME='A VALUE'",
                        number);
        }
        adopt(variables, word);
    }
    return true;
}

bool variables_put_afl(struct variables *variables, const char *preload, const char *target_env,
                       struct error *error)
{
    if (preload && *preload)
        variables_set(variables, "LD_PRELOAD", preload);
    return !target_env || put_assignments(variables, target_env, error);
}

// Makes the relative entries of one of the loader's lists absolute. An entry without a slash is a
// path in a list of directories (even an empty one is), but a name to search for in one of files.
static void anchor(struct variables *variables, const char *name, bool lists_files,
                   const char *home)
{
    const char *entry = variable_value(variables->items, name);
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
    adopt(variables, assignment);
}

void variables_anchor(struct variables *variables, const char *home)
{
    anchor(variables, "LD_LIBRARY_PATH", false, home);
    anchor(variables, "LD_PRELOAD", true, home);
}
