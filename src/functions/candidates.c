#include "functions/candidates.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/order.h"

enum {
    WRAPPER_PERCENT = 5, // a caller that adds no more edges than this is only a wrapper
    WRAPPER_EDGES = 2,   // likewise, however few there are: a call through the PLT makes one
    HELPER_PERCENT = 10, // a function with less of the best one's edges is only a helper
};

void candidates_add(struct candidates *list, struct candidate candidate)
{
    RESERVE(list->items, list->capacity, list->count + 1);
    list->items[list->count++] = candidate;
}

void candidates_close(struct candidates *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].name);
        free(list->items[i].call);
        for (size_t k = 0; k < MAX_SIGNATURES; k++)
            free(list->items[i].signatures[k]);
    }
    free(list->items);
}

static int by_merit(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    if (!a->call != !b->call)
        return a->call ? -1 : 1;
    if (a->edges != b->edges)
        return COMPARE(b->edges, a->edges);
    if (a->instructions != b->instructions)
        return COMPARE(b->instructions, a->instructions);
    return strcmp(a->name, b->name);
}

void candidates_sort(struct candidates *list)
{
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, by_merit);
}

static bool wraps(const struct candidate *outer, const struct candidate *inner)
{
    uint32_t fewer = MIN(outer->edges, inner->edges), more = MAX(outer->edges, inner->edges);
    return outer->entered < inner->entered && outer->left >= inner->left &&
           more - fewer <= MAX(fewer * WRAPPER_PERCENT / 100, (uint32_t)WRAPPER_EDGES);
}

// Of two exports, the outer is the one that programs are meant to call. Otherwise the inner
// function does the same for less.
static bool replaces(const struct candidate *better, const struct candidate *worse)
{
    if (worse->edges * 100UL < better->edges * (uint64_t)HELPER_PERCENT)
        return true;
    if (better->naming != worse->naming)
        return better->naming > worse->naming && (wraps(worse, better) || wraps(better, worse));
    return better->naming == NAMED_BY_EXPORT ? wraps(better, worse) : wraps(worse, better);
}

bool candidates_offer(const struct candidates *list, const struct candidate *candidate)
{
    for (size_t i = 0; candidate->call && i < list->count; i++)
        if (list->items[i].call && replaces(&list->items[i], candidate))
            return false;
    return candidate->call;
}

bool candidate_name_is_plain(const char *symbol)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.$";
    return *symbol && !symbol[strspn(symbol, plain)];
}
