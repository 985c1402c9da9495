#include "fuzz/schedulers/distances.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <xxhash.h>

#include "base/memory.h"
#include "base/order.h"
#include "model/cfg/pointers.h"

enum {
    MEASURED_MAX = 1 << 18, // nodes; it bounds an update, and those beyond are the furthest
    // A branch on a function's result is turned by another path through that function. That is a
    // guess, and the poorer the larger the function is.
    DECIDER_DISTANCE = 2,
    DECIDER_MAX_BLOCKS = 128,
};

struct node {
    uint32_t first_link; // of those that lead to it
    uint32_t distance;
    uint32_t decider, decider_blocks; // the nodes of the function whose result it may test
    bool ran;
    bool is_one_way;    // it ends in a branch that has gone one way only
    bool takes_pointer; // it has run, and so has what follows it up to such a link
};

struct link {
    uint32_t from, to;
    enum {
        LINK_CERTAIN,
        LINK_CHOSEN, // by a branch or a switch
        LINK_POINTER,
    } kind;
};

// The graph.

struct builder {
    struct distances *distances;
    struct map exports; // by the hash of a name: the node, once the modules have been numbered
    const struct cfg *cfg;
    uint32_t first_node;
};

static uint64_t hash_name(const char *name)
{
    return XXH3_64bits(name, strcspn(name, "@"));
}

static void add_exports(struct builder *builder, const struct cfg *cfg, uint32_t first_node)
{
    for (uint32_t i = 0; i < cfg->function_count; i++)
        if (cfg->functions[i].name)
            map_put(&builder->exports, hash_name(cfg->functions[i].name), 0,
                    first_node + cfg->functions[i].first_block);
}

static uint32_t node_of_import(const struct builder *builder, const struct imported *import)
{
    return import->definition ? MAP_ABSENT : map_get(&builder->exports, hash_name(import->name), 0);
}

static bool calls_known_code(const struct builder *builder, const struct module *module)
{
    struct imports imports;
    imports_open(&imports, &module->image);
    bool calls = false;
    for (size_t i = 0; i < imports.count && !calls; i++)
        calls = node_of_import(builder, &imports.items[i]) != MAP_ABSENT;
    imports_close(&imports);
    return calls;
}

// A module comes before the libraries that it needs, so the last is looked at first.
static void disassemble_callers(struct builder *builder, struct places *changes)
{
    struct error ignored;
    for (size_t i = 0; i < changes->count; i++)
        add_exports(builder, &changes->by_module[i].cfg, 0);
    for (size_t i = changes->count; i-- > 0;) {
        const struct module *module = changes->modules->items[i];
        if (module->traced && calls_known_code(builder, module) &&
            places_in(changes, module, &ignored))
            add_exports(builder, &changes->by_module[i].cfg, 0);
    }
}

static void add_link(struct distances *distances, struct link link)
{
    RESERVE(distances->links, distances->link_capacity, distances->link_count + 1);
    distances->links[distances->link_count++] = link;
}

static void link_within(const struct builder *builder, struct link link)
{
    if (link.to != NO_BLOCK)
        add_link(builder->distances, (struct link){builder->first_node + link.from,
                                                   builder->first_node + link.to, link.kind});
}

static void link_pointer(void *builder, uint32_t block, uint32_t entry)
{
    link_within(builder, (struct link){block, entry, LINK_POINTER});
}

static void link_module(struct builder *builder)
{
    const struct cfg *cfg = builder->cfg;
    for (uint32_t i = 0; i < cfg->block_count; i++) {
        const struct cfg_block *block = &cfg->blocks[i];
        bool branches = block->exit == EXIT_BRANCH;
        link_within(builder, (struct link){i, block->next, branches ? LINK_CHOSEN : LINK_CERTAIN});
        link_within(builder,
                    (struct link){i, block->target, branches ? LINK_CHOSEN : LINK_CERTAIN});
        for (uint32_t k = 0; k < block->case_count; k++)
            link_within(builder, (struct link){i, cfg->cases[block->first_case + k], LINK_CHOSEN});
        uint32_t callee = block->import ? node_of_import(builder, block->import) : MAP_ABSENT;
        if (callee != MAP_ABSENT)
            add_link(builder->distances,
                     (struct link){builder->first_node + i, callee, LINK_CERTAIN});
    }
    pointers_visit(cfg, link_pointer, builder);
}

static int by_end(const void *left, const void *right)
{
    const struct link *a = left, *b = right;
    return a->to != b->to ? COMPARE(a->to, b->to) : COMPARE(a->from, b->from);
}

static void index_links(struct distances *distances, uint32_t node_count)
{
    if (distances->link_count)
        qsort(distances->links, distances->link_count, sizeof *distances->links, by_end);
    distances->nodes = allocate((size_t)node_count + 1, sizeof *distances->nodes);
    for (uint32_t node = 0, link = 0; node <= node_count; node++) {
        while (link < distances->link_count && distances->links[link].to < node)
            link++;
        distances->nodes[node] = (struct node){link, .distance = FAR_AWAY};
    }
}

// The function that was called just before a branch, or before the range check of a switch.
static const struct function *find_decider(const struct cfg *cfg, uint32_t index)
{
    const struct cfg_block *block = &cfg->blocks[index];
    if (block->case_count && index > 0 && block[-1].next == index)
        block--, index--;
    if (block->exit != EXIT_BRANCH || index == 0 || block[-1].exit != EXIT_CALL ||
        block[-1].next != index)
        return NULL;
    uint32_t callee =
        block[-1].import ? cfg_block_at(cfg, block[-1].import->definition) : block[-1].target;
    return callee == NO_BLOCK ? NULL : &cfg->functions[cfg->blocks[callee].function];
}

static void note_deciders(struct node *nodes, uint32_t first_node, const struct cfg *cfg)
{
    for (uint32_t i = 0; i < cfg->block_count; i++) {
        const struct function *decider = find_decider(cfg, i);
        if (decider && decider->block_count <= DECIDER_MAX_BLOCKS) {
            nodes[first_node + i].decider = first_node + decider->first_block;
            nodes[first_node + i].decider_blocks = decider->block_count;
        }
    }
}

void distances_open(struct distances *distances, struct places *changes)
{
    *distances = (struct distances){changes, allocate(changes->count + 1, sizeof(uint32_t)),
                                    .revision = UINT64_MAX};
    struct builder builder = {.distances = distances};
    disassemble_callers(&builder, changes);
    for (size_t i = 0; i < changes->count; i++) {
        const struct cfg *cfg = &changes->by_module[i].cfg;
        add_exports(&builder, cfg, distances->first_nodes[i]);
        distances->first_nodes[i + 1] = distances->first_nodes[i] + cfg->block_count;
    }
    for (size_t i = 0; i < changes->count; i++) {
        builder.cfg = &changes->by_module[i].cfg;
        builder.first_node = distances->first_nodes[i];
        link_module(&builder);
    }
    map_close(&builder.exports);
    index_links(distances, distances->first_nodes[changes->count]);
    for (size_t i = 0; i < changes->count; i++)
        note_deciders(distances->nodes, distances->first_nodes[i], &changes->by_module[i].cfg);
    distances->measured = allocate(MEASURED_MAX, sizeof *distances->measured);
}

void distances_close(struct distances *distances)
{
    free(distances->first_nodes);
    free(distances->nodes);
    free(distances->links);
    free(distances->measured);
}

// The search goes backwards from the changed blocks, and ends at those that have run.

static void measure(struct distances *distances, uint32_t index, uint32_t distance,
                    bool takes_pointer)
{
    struct node *node = &distances->nodes[index];
    if (node->distance != FAR_AWAY || distances->measured_count == MEASURED_MAX)
        return;
    node->distance = distance;
    node->takes_pointer = takes_pointer && node->ran;
    distances->measured[distances->measured_count++] = index;
}

static void note_reach(struct node *nodes, const struct module_places *module)
{
    for (uint32_t i = 0; i < module->cfg.block_count; i++) {
        unsigned ways = module->reach.marks[i] & (REACH_TAKEN | REACH_FELL);
        nodes[i].ran = reach_ran(&module->reach, i);
        nodes[i].is_one_way = module->cfg.blocks[i].exit == EXIT_BRANCH &&
                              (ways == REACH_TAKEN || ways == REACH_FELL);
    }
}

static void forget(struct distances *distances)
{
    while (distances->measured_count > 0)
        distances->nodes[distances->measured[--distances->measured_count]].distance = FAR_AWAY;
    const struct places *changes = distances->changes;
    for (size_t m = 0; distances->revision != changes->revision && m < changes->count; m++)
        note_reach(distances->nodes + distances->first_nodes[m], &changes->by_module[m]);
    distances->revision = changes->revision;
}

static void add_goals(struct distances *distances, size_t module, uint32_t first, uint32_t count)
{
    for (uint32_t i = first; i < first + count; i++) {
        uint32_t node = distances->first_nodes[module] + i;
        if (distances->changes->by_module[module].listed[i] && !distances->nodes[node].ran)
            measure(distances, node, 0, false);
    }
}

static void search(struct distances *distances)
{
    for (uint32_t i = 0; i < distances->measured_count; i++) {
        const struct node *node = &distances->nodes[distances->measured[i]];
        for (uint32_t k = 0; node->ran && k < node->decider_blocks; k++)
            if (!distances->nodes[node->decider + k].ran ||
                distances->nodes[node->decider + k].is_one_way)
                measure(distances, node->decider + k, node->distance + DECIDER_DISTANCE, false);
        for (uint32_t k = node->first_link; k < node[1].first_link; k++) {
            const struct link *link = &distances->links[k];
            // Taking an address makes no edge, so the search goes on to the last edge before it.
            if (!node->ran)
                measure(distances, link->from, node->distance + 1, link->kind == LINK_POINTER);
            else if (node->takes_pointer && link->kind == LINK_CERTAIN &&
                     distances->nodes[link->from].ran)
                measure(distances, link->from, node->distance, true);
        }
    }
}

bool distances_update(struct distances *distances)
{
    const struct places *changes = distances->changes;
    if (distances->revision == changes->revision)
        return false;
    forget(distances);
    for (size_t m = 0; m < changes->count; m++)
        add_goals(distances, m, 0, changes->by_module[m].cfg.block_count);
    search(distances);
    return true;
}

void distances_narrow(struct distances *distances, const struct module *module,
                      const struct function *function)
{
    forget(distances);
    add_goals(distances, module->index, function->first_block, function->block_count);
    search(distances);
}

static const struct node *node_at(const struct distances *distances, struct location location)
{
    static const struct node nowhere = {.distance = FAR_AWAY};
    const struct places *changes = distances->changes;
    uint32_t block = location.module < changes->count
                         ? cfg_block_at(&changes->by_module[location.module].cfg, location.address)
                         : NO_BLOCK;
    return block == NO_BLOCK ? &nowhere
                             : &distances->nodes[distances->first_nodes[location.module] + block];
}

uint32_t distances_beside(const struct distances *distances, struct edge edge)
{
    const struct node *to = node_at(distances, edge.to);
    const struct node *from = node_at(distances, edge.from);
    return MIN(from->distance, to->takes_pointer ? to->distance : FAR_AWAY);
}

uint32_t distances_ahead(const struct distances *distances, struct edge edge)
{
    const struct node *to = node_at(distances, edge.to);
    return to->ran ? FAR_AWAY : to->distance;
}
