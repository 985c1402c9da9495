#include "coverage/novelty.h"

#include <stdlib.h>

#include "base/memory.h"
#include "coverage/bucket.h"

bool novelty_in(const struct novelty *novelty, struct edge_set edges)
{
    for (uint32_t i = 0; i < edges.count; i++) {
        struct edge_hit hit = edges.hits[i];
        if (hit.id >= novelty->capacity || !(novelty->buckets[hit.id] & bucket_of(hit.count)))
            return true;
    }
    return false;
}

static bool is_unseen(const struct novelty *novelty, uint32_t id)
{
    return id >= novelty->capacity || !novelty->buckets[id];
}

bool novelty_has_edge(const struct novelty *novelty, struct edge_set edges)
{
    for (uint32_t i = 0; i < edges.count; i++)
        if (is_unseen(novelty, edges.hits[i].id))
            return true;
    return false;
}

static void see(struct novelty *novelty, uint32_t id, uint8_t buckets)
{
    RESERVE(novelty->buckets, novelty->capacity, (size_t)id + 1);
    novelty->edges += novelty->buckets[id] == 0;
    novelty->buckets[id] |= buckets;
}

uint32_t novelty_merge(struct novelty *novelty, struct edge_set edges)
{
    uint32_t before = novelty->edges;
    for (uint32_t i = 0; i < edges.count; i++)
        see(novelty, edges.hits[i].id, bucket_of(edges.hits[i].count));
    return novelty->edges - before;
}

uint32_t novelty_merge_edges(struct novelty *novelty, struct edge_set edges)
{
    uint32_t before = novelty->edges;
    for (uint32_t i = 0; i < edges.count; i++)
        if (is_unseen(novelty, edges.hits[i].id))
            see(novelty, edges.hits[i].id, bucket_of(BUCKET_TOP_COUNT));
    return novelty->edges - before;
}

void novelty_ignore(struct novelty *novelty, uint32_t id)
{
    see(novelty, id, UINT8_MAX);
}

void novelty_close(struct novelty *novelty)
{
    free(novelty->buckets);
}
