#include "harness/lookup.h"

#include <ctype.h>
#include <elf.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/draft.h"
#include "base/memory.h"
#include "model/cfg/functions.h"
#include "model/demangle.h"

enum {
    SHOWN_NAMES = 4,
    COMPARED_LETTERS = 128,
};

struct candidate {
    const char *symbol;
    char *name; // demangled
    struct found_function function;
    size_t distance;
};

// The best few for one name, in rising order of distance. 0 is a match.
struct search {
    const char *wanted;
    const struct module *module;
    struct candidate best[SHOWN_NAMES];
    size_t count;
};

// By name.

static bool equal_but_for_blanks(const char *a, const char *b, size_t b_length)
{
    for (const char *end = b + b_length;; a++, b++) {
        a += strspn(a, " ");
        b += MIN(strspn(b, " "), (size_t)(end - b));
        if (b == end || *a != *b)
            return b == end && !*a;
    }
}

static size_t length_without_parameters(const char *name)
{
    const char *at = strrchr(name, ')');
    for (int depth = 0; at && at > name; at--)
        if ((depth += (*at == ')') - (*at == '(')) == 0)
            return (size_t)(at - name);
    return strlen(name);
}

// Levenshtein's, whatever the letters' case.
static size_t edit_distance(const char *a, const char *b, size_t b_length)
{
    size_t row[COMPARED_LETTERS + 1];
    b_length = MIN(b_length, COMPARED_LETTERS);
    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (size_t i = 0; a[i] && i < COMPARED_LETTERS; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b_length; j++) {
            size_t changed = diagonal + (tolower((uint8_t)a[i]) != tolower((uint8_t)b[j]));
            diagonal = row[j + 1];
            row[j + 1] = MIN(changed, 1 + MIN(row[j], diagonal));
        }
    }
    return row[b_length];
}

// The compiler's own copies of a function, such as f.isra.0, may take other arguments.
static size_t distance_to(const struct search *search, const char *symbol, const char *name)
{
    const char *wanted = search->wanted;
    size_t stem = length_without_parameters(name);
    if (strcmp(wanted, symbol) == 0 || equal_but_for_blanks(wanted, name, strlen(name)) ||
        (equal_but_for_blanks(wanted, name, stem) && !strstr(name, "[clone")))
        return 0;
    size_t distance = edit_distance(wanted, name, strchr(wanted, '(') ? strlen(name) : stem);
    if (strcasestr(name, wanted))
        distance = MIN(distance, 2);
    return 1 + distance + (search->module->traced ? 0 : 1);
}

// The bodies of a C++ constructor or destructor have symbols that differ in one digit. The one with
// a 1 works on a whole object, and does not free it.
static bool is_better_body(const char *symbol, const char *other)
{
    while (*symbol && *symbol == *other)
        symbol++, other++;
    return *symbol == '1';
}

// Whether it adds nothing to one that is listed, which it may replace.
static bool merge(struct search *search, const struct candidate *candidate)
{
    for (struct candidate *known = search->best; known < search->best + search->count; known++) {
        if (strcmp(known->name, candidate->name) != 0 || known->distance != candidate->distance)
            continue;
        if (candidate->distance || known->function.address == candidate->function.address)
            return true;
        if (strchr(known->name, '(') && strcmp(known->symbol, candidate->symbol) != 0) {
            if (is_better_body(candidate->symbol, known->symbol)) {
                known->symbol = candidate->symbol;
                known->function = candidate->function;
            }
            return true;
        }
    }
    return false;
}

static void consider(void *context, struct function_symbol symbol)
{
    struct search *search = context;
    if (!*symbol.name || symbol.outdated || strstr(symbol.name, ".cold"))
        return;
    struct candidate candidate = {
        symbol.name, demangle(symbol.name), {search->module, symbol.address, symbol.indirect}, 0};
    candidate.distance = distance_to(search, symbol.name, candidate.name);
    size_t place = 0;
    while (place < search->count && search->best[place].distance <= candidate.distance)
        place++;
    if (merge(search, &candidate) || place == SHOWN_NAMES) {
        free(candidate.name);
        return;
    }
    if (search->count == SHOWN_NAMES)
        free(search->best[--search->count].name);
    memmove(search->best + place + 1, search->best + place,
            (search->count++ - place) * sizeof candidate);
    search->best[place] = candidate;
}

static bool has_match(const struct search *search, size_t index)
{
    return index < search->count && search->best[index].distance == 0;
}

static bool explain(const struct search *search, bool is_ambiguous, struct error *error)
{
    struct draft list;
    FILE *out = draft_open(&list);
    for (const struct candidate *at = search->best;
         at < search->best + search->count && !(is_ambiguous && at->distance); at++) {
        fprintf(out, "%s%.150s", at == search->best ? "" : ", ", at->name);
        if (is_ambiguous)
            fprintf(out, " at %s+0x%" PRIx64, at->function.module->name, at->function.address);
    }
    draft_finish(&list);
    if (is_ambiguous)
        error_set(error,
                  "several functions are called %.200s: %s; give one's whole name or its address",
                  search->wanted, list.text);
    else
        error_set(error,
                  "there is no function %.200s (the nearest names: %s); `truzz-pt functions` lists "
                  "some, MODULE+0xADDRESS names one that has no symbol, and a plugin must be in "
                  "AFL_PRELOAD",
                  search->wanted, search->count ? list.text : "none, as it has no symbols");
    free(list.text);
    return false;
}

// An export wins over a static function of the same name.
static bool find_by_name(const struct module_list *modules, const char *name,
                         struct found_function *found, struct error *error)
{
    struct search search = {.wanted = name};
    for (size_t i = 0; i < modules->count && !has_match(&search, 0); i++) {
        search.module = modules->items[i];
        const struct image *image = &search.module->image;
        image_functions(image, SHT_DYNSYM, consider, &search);
        if (!has_match(&search, 0) || strcmp(search.best[0].symbol, name) != 0)
            image_functions(image, SHT_SYMTAB, consider, &search);
    }
    *found = search.best[0].function;
    bool is_ambiguous = has_match(&search, 1);
    bool ok = (has_match(&search, 0) && !is_ambiguous) || explain(&search, is_ambiguous, error);
    for (size_t i = 0; i < search.count; i++)
        free(search.best[i].name);
    return ok;
}

// By address.

static bool check_start(const struct module *module, uint64_t address, struct error *error)
{
    struct extent_list extents = functions_find(&module->image);
    const struct extent *nearest = NULL;
    bool is_code = false;
    for (const struct extent *at = extents.items; at < extents.items + extents.count; at++) {
        bool holds = address >= at->address && address < at->end;
        is_code |= holds && (at->kind != EXTENT_FUNCTION || address == at->address);
        if (at->kind == EXTENT_FUNCTION && (!nearest || at->address <= address))
            nearest = at;
    }
    if (!is_code && nearest) {
        char *name = demangle(nearest->name ? nearest->name : "no name");
        error_set(error,
                  "no function starts at %s+0x%" PRIx64 " (the nearest is at %s+0x%" PRIx64
                  ", with %s%.200s); give an address as `objdump -d` shows it",
                  module->name, address, module->name, nearest->address,
                  nearest->name ? "the name " : "", name);
        free(name);
    } else if (!is_code) {
        error_set(error,
                  "%s has no code at 0x%" PRIx64 "; give an address as `objdump -d` shows it",
                  module->name, address);
    }
    free(extents.items);
    return is_code;
}

static bool is_called(const struct module *module, const char *name)
{
    // A link such as libz.so leads to libz.so.1.2.
    size_t length = strlen(name);
    return (strncmp(module->name, name, length) == 0 && strchr(".", module->name[length])) ||
           (module->image.soname && strcmp(module->image.soname, name) == 0);
}

static bool find_by_address(const struct module_list *modules, const char *alias, const char *name,
                            uint64_t address, struct found_function *found, struct error *error)
{
    struct draft list;
    FILE *out = draft_open(&list);
    *found = (struct found_function){.address = address};
    for (size_t i = 0; i < modules->count && !found->module; i++) {
        if (is_called(modules->items[i], name) || (i == 0 && strcmp(name, alias) == 0))
            found->module = modules->items[i];
        fprintf(out, "%s%s", i ? ", " : "", modules->items[i]->name);
    }
    draft_finish(&list);
    bool ok = found->module ? check_start(found->module, address, error)
                            : fail(error,
                                   "the target starts with no module %.200s, but with %.500s; name "
                                   "one of those, or add a plugin to AFL_PRELOAD",
                                   name, list.text);
    free(list.text);
    return ok;
}

bool lookup_function(const struct module_list *modules, const char *alias, const char *name,
                     struct found_function *found, struct error *error)
{
    const char *plus = strrchr(name, '+');
    if (!plus || !isxdigit((uint8_t)plus[1]))
        return strncmp(name, "0x", 2) != 0
                   ? find_by_name(modules, name, found, error)
                   : fail(error, "an address needs its module; write %s+%.200s", alias, name);
    char *end, *module = format_string("%.*s", (int)(plus - name), name);
    uint64_t address = strtoull(plus + 1, &end, 16);
    bool ok = *end ? fail(error, "%.200s is no address; write MODULE+0xADDRESS", plus + 1)
                   : find_by_address(modules, alias, basename(module), address, found, error);
    free(module);
    return ok;
}
