#include "fuzz/greyone/conformance.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "exec/comparison.h"

enum {
    CONTEST_RARITY = 2 // one choice in so many is the better of two, so that no entry starves
};

struct conformance_queue {
    struct scheduler scheduler;
    struct scheduler *inner;
};

struct conformance conformance_of(const struct operand_matcher *matcher, struct operand_log log)
{
    uint32_t *best = allocate(matcher->count, sizeof *best);
    for (const struct operands *record = log.items; record < log.items + log.count; record++) {
        uint32_t link = record->site < matcher->site_capacity ? matcher->latest[record->site] : 0;
        if (!link)
            continue;
        uint32_t bits = equal_bits(record);
        best[link - 1] = MAX(best[link - 1], bits);
    }
    struct conformance conformance = {0};
    for (size_t i = 0; i < matcher->count; i++) {
        conformance.bits += best[i];
        conformance.pattern = scramble(conformance.pattern + best[i]);
    }
    free(best);
    return conformance;
}

static void drop_peers(struct conformance_node *node)
{
    while (node->peer_count > 0)
        free(node->peers[--node->peer_count]);
}

static void add_peer(struct conformance_node *node, struct input input, uint64_t pattern,
                     struct random *random)
{
    for (uint32_t i = 0; i < node->peer_count; i++)
        if (node->peer_patterns[i] == pattern)
            return;
    uint32_t index = node->peer_count;
    if (index < MAX_PEERS)
        node->peer_count++;
    else
        free(node->peers[index = random_below(random, MAX_PEERS)]);
    node->peers[index] = duplicate(input.data, input.size);
    node->peer_patterns[index] = pattern;
}

void node_offer(struct conformance_node *node, struct entry *entry, const uint8_t *data,
                struct conformance conformance, struct random *random)
{
    if (conformance.bits > node->conformance.bits) {
        drop_peers(node);
        node->conformance = conformance;
        memcpy(entry->data, data, entry->size);
    } else if (conformance.bits == node->conformance.bits &&
               conformance.pattern != node->conformance.pattern) {
        add_peer(node, (struct input){data, entry->size}, conformance.pattern, random);
    }
}

const uint8_t *node_pick(const struct conformance_node *node, const struct entry *entry,
                         struct random *random)
{
    uint32_t index = random_below(random, node->peer_count + 1);
    return index < node->peer_count ? node->peers[index] : entry->data;
}

struct conformance_node *node_of(struct conformance_queue *queue, const struct entry *entry)
{
    return part_data(&queue->scheduler.part, entry);
}

// An entry that has not been measured gets the benefit of the doubt.
static uint32_t relevance(struct conformance_queue *queue, const struct entry *entry)
{
    const struct conformance_node *node = node_of(queue, entry);
    return node->measured ? node->conformance.bits : UINT32_MAX;
}

static struct entry *next(struct scheduler *self, struct corpus *corpus, struct random *random)
{
    struct conformance_queue *queue = (struct conformance_queue *)self;
    struct entry *entry = queue->inner->next(queue->inner, corpus, random);
    if (!random_one_in(random, CONTEST_RARITY))
        return entry;
    struct entry *rival = queue->inner->next(queue->inner, corpus, random);
    return relevance(queue, rival) > relevance(queue, entry) ? rival : entry;
}

static uint64_t order(const struct scheduler *self, const struct entry *entry)
{
    const struct scheduler *inner = ((const struct conformance_queue *)self)->inner;
    return inner->order(inner, entry);
}

static uint32_t energy(struct scheduler *self, const struct corpus *corpus, struct entry *entry)
{
    struct scheduler *inner = ((struct conformance_queue *)self)->inner;
    return inner->energy(inner, corpus, entry);
}

static void close_node(void *node)
{
    drop_peers(node);
}

static const struct entry_data_type node_type = {sizeof(struct conformance_node),
                                                 .close = close_node};

struct conformance_queue *conformance_queue_open(struct scheduler *inner)
{
    struct conformance_queue *queue = allocate(1, sizeof *queue);
    queue->scheduler = (struct scheduler){.part = {.inner = &inner->part, .data_type = &node_type},
                                          .next = next,
                                          .order = order,
                                          .energy = energy};
    queue->inner = inner;
    return queue;
}

struct scheduler *conformance_scheduler(struct conformance_queue *queue)
{
    return &queue->scheduler;
}
