#include "minimise/cover.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/order.h"
#include "coverage/bucket.h"

enum {
    CLASSES = 8 // of hit counts
};

struct feature {
    uint32_t holders, chosen_holders;
    struct cover_item *smallest;
};

void cover_add(struct cover *cover, size_t tag, uint32_t size, struct edge_set edges)
{
    uint32_t *features = allocate(edges.count, sizeof *features);
    for (uint32_t i = 0; i < edges.count; i++) {
        int class = cover->edges_only ? 0 : __builtin_ctz(bucket_of(edges.hits[i].count));
        features[i] = edges.hits[i].id * CLASSES + (uint32_t) class;
        cover->feature_limit = MAX(cover->feature_limit, features[i] + 1);
    }
    RESERVE(cover->items, cover->capacity, cover->count + 1);
    cover->items[cover->count++] = (struct cover_item){tag, size, features, edges.count, false};
}

void cover_close(struct cover *cover)
{
    for (size_t i = 0; i < cover->count; i++)
        free(cover->items[i].features);
    free(cover->items);
}

static void set_chosen(struct cover_item *item, bool chosen, struct feature *features)
{
    item->chosen = chosen;
    for (uint32_t i = 0; i < item->feature_count; i++)
        features[item->features[i]].chosen_holders += chosen ? 1 : UINT32_MAX;
}

static bool is_needed(const struct cover_item *item, const struct feature *features)
{
    for (uint32_t i = 0; i < item->feature_count; i++)
        if (features[item->features[i]].chosen_holders == 1)
            return true;
    return false;
}

static int by_rarity(const void *left, const void *right, void *features)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const struct feature *all = features;
    return all[a].holders != all[b].holders ? (all[a].holders < all[b].holders ? -1 : 1)
                                            : COMPARE(a, b);
}

// As afl-cmin does: from the rarest feature on, the smallest input that has one still missing. Then
// any that later choices have made needless is dropped.
size_t cover_choose(struct cover *cover)
{
    struct feature *features = allocate(cover->feature_limit, sizeof *features);
    uint32_t *order = allocate(cover->feature_limit, sizeof *order);
    size_t count = 0;
    for (size_t i = 0; i < cover->count; i++) {
        struct cover_item *item = &cover->items[i];
        for (uint32_t j = 0; j < item->feature_count; j++) {
            struct feature *feature = &features[item->features[j]];
            if (!feature->holders++)
                order[count++] = item->features[j];
            if (!feature->smallest || item->size < feature->smallest->size)
                feature->smallest = item;
        }
    }
    qsort_r(order, count, sizeof *order, by_rarity, features);
    for (size_t i = 0; i < count; i++)
        if (!features[order[i]].chosen_holders)
            set_chosen(features[order[i]].smallest, true, features);
    for (size_t i = cover->count; i-- > 0;)
        if (cover->items[i].chosen && !is_needed(&cover->items[i], features))
            set_chosen(&cover->items[i], false, features);
    free(order);
    free(features);
    return count;
}
