#include "triage/causes.h"

#include <stdlib.h>

#include "base/memory.h"

static uint32_t root_of(const struct causes *causes, uint32_t node)
{
    while (causes->parents[node] != node)
        node = causes->parents[node];
    return node;
}

static uint32_t node_of(struct causes *causes, uint64_t mark)
{
    uint32_t node = map_get(&causes->nodes, mark, 0);
    if (node != MAP_ABSENT)
        return node;
    node = (uint32_t)causes->nodes.count;
    map_put(&causes->nodes, mark, 0, node);
    RESERVE(causes->parents, causes->capacity, causes->nodes.count);
    causes->parents[node] = node;
    causes->bug_count++;
    return node;
}

void causes_add(struct causes *causes, const struct cause *cause)
{
    for (size_t i = 0; i < cause->count; i++) {
        uint32_t first = root_of(causes, node_of(causes, cause->marks[0]));
        uint32_t other = root_of(causes, node_of(causes, cause->marks[i]));
        if (first < other)
            causes->parents[other] = first;
        else
            causes->parents[first] = other;
        causes->bug_count -= first != other;
    }
}

void causes_close(struct causes *causes)
{
    map_close(&causes->nodes);
    free(causes->parents);
    *causes = (struct causes){0};
}

uint32_t causes_bug(const struct causes *causes, const struct cause *cause)
{
    return root_of(causes, map_get(&causes->nodes, cause->marks[0], 0));
}

bool causes_include(const struct causes *causes, const struct cause *cause)
{
    for (size_t i = 0; i < cause->count; i++)
        if (map_get(&causes->nodes, cause->marks[i], 0) != MAP_ABSENT)
            return true;
    return false;
}

bool cause_shares_mark(const struct cause *a, const struct cause *b)
{
    for (size_t i = 0; i < a->count; i++)
        for (size_t j = 0; j < b->count; j++)
            if (a->marks[i] == b->marks[j])
                return true;
    return false;
}
