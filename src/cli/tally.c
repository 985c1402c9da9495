#include "cli/tally.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/order.h"
#include "base/text.h"

void tally_add(struct tally *tally, struct edge_set edges)
{
    for (uint32_t i = 0; i < edges.count; i++) {
        const struct edge_hit *hit = &edges.hits[i];
        RESERVE(tally->hits, tally->capacity, (size_t)hit->id + 1);
        tally->hits[hit->id] += hit->count;
    }
}

void tally_close(struct tally *tally)
{
    free(tally->hits);
    *tally = (struct tally){0};
}

static int compare_places(struct tally_place a, struct tally_place b)
{
    int order = strcmp(a.module, b.module);
    return order ? order : COMPARE(a.address, b.address);
}

static int compare_lines(const void *left, const void *right)
{
    const struct tally_line *a = left, *b = right;
    int order = compare_places(a->from, b->from);
    return order ? order : compare_places(a->to, b->to);
}

static void print_place(struct tally_place place, FILE *out)
{
    fprintf(out, "%s%s0x%" PRIx64 " ", place.module, *place.module ? "+" : "", place.address);
}

void tally_print_lines(struct tally_line *lines, size_t count, FILE *out)
{
    qsort(lines, count, sizeof *lines, compare_lines);
    for (size_t i = 0; i < count; i++) {
        // One module may have been loaded at two addresses.
        if (i + 1 < count && compare_lines(&lines[i], &lines[i + 1]) == 0) {
            lines[i + 1].hits += lines[i].hits;
            continue;
        }
        print_place(lines[i].from, out);
        print_place(lines[i].to, out);
        fprintf(out, "%" PRIu64 "\n", lines[i].hits);
    }
}

void tally_print(const struct tally *tally, const struct edge_table *edges,
                 const struct module_list *modules, FILE *out)
{
    char **names = allocate(modules->count, sizeof *names);
    for (size_t i = 0; i < modules->count; i++)
        names[i] = text_printable(modules->items[i]->name);

    struct tally_line *lines = allocate(tally->capacity, sizeof *lines);
    size_t count = 0;
    for (size_t id = 0; id < tally->capacity; id++) {
        if (!tally->hits[id])
            continue;
        struct edge edge = edges->edges[id];
        lines[count++] = (struct tally_line){.from = {names[edge.from.module], edge.from.address},
                                             .to = {names[edge.to.module], edge.to.address},
                                             .hits = tally->hits[id]};
    }
    tally_print_lines(lines, count, out);

    free(lines);
    for (size_t i = 0; i < modules->count; i++)
        free(names[i]);
    free(names);
}

void tally_print_slots(const struct tally *tally, const struct edge_table *edges, FILE *out)
{
    struct tally_line *lines = allocate(tally->capacity, sizeof *lines);
    size_t count = 0;
    for (size_t id = 0; id < tally->capacity; id++) {
        if (!tally->hits[id])
            continue;
        struct tally_place slot = {"afl-map", edges->edges[id].from.address};
        lines[count++] = (struct tally_line){slot, slot, tally->hits[id]};
    }
    tally_print_lines(lines, count, out);
    free(lines);
}
