#include "translate/links.h"

#include "base/memory.h"

uint32_t links_add_point(struct translator *translator, uint64_t guest, uint32_t marked,
                         unsigned borrowed)
{
    struct cache *cache = &translator->shared->cache;
    uint32_t index = atomic_load_explicit(&cache->point_count, memory_order_relaxed);
    cache->points[index] =
        (struct point){guest, translator->hot.at, (uint16_t)marked, (uint8_t)borrowed};
    // Pairs with the load in the runtime's signal handler.
    atomic_store_explicit(&cache->point_count, index + 1, memory_order_release);
    return index;
}

const struct point *links_find(const struct translator *translator, uint64_t address)
{
    return entries_find(&translator->entries, translator->shared->cache.points, address);
}

uint32_t links_shortcut(const struct translator *translator, uint64_t target, uint32_t slot,
                        uint32_t marked)
{
    const struct point *point = links_find(translator, target);
    bool ready = point && (point->marked == NO_GROUP || point->marked == marked);
    return ready && slot == NO_SLOT ? point->host : 0;
}

void links_add_exit(struct translator *translator, struct exit exit)
{
    emit_leave(&translator->cold, (uint32_t)translator->exit_count + EXIT_FIRST_FREE);
    RESERVE(translator->exits, translator->exit_capacity, translator->exit_count + 1);
    translator->exits[translator->exit_count++] = exit;
}

bool links_reopen(struct translator *translator, size_t index)
{
    struct exit *exit = &translator->exits[index];
    uint32_t last_link = translator->hot.at - (uint32_t)sizeof last_link;
    bool inverts = exit->can_invert && exit->link == last_link - JUMP_BYTES;
    if (translator->target_has_threads || (exit->link != last_link && !inverts))
        return false;
    if (inverts) {
        link_invert(translator->shared, exit->link, link_target(translator->shared, last_link));
        if (index + 1 < translator->exit_count && exit[1].link == last_link)
            exit[1].link = exit->link;
    }
    exit->link = 0;
    translator->hot.at -= JUMP_BYTES;
    return true;
}

void links_emit_displacement(struct translator *translator, uint64_t target, uint32_t slot,
                             uint32_t marked)
{
    uint32_t host = links_shortcut(translator, target, slot, marked);
    if (host) {
        emit_link(&translator->hot, host);
        return;
    }
    uint32_t stub = translator->cold.at, link = emit_link(&translator->hot, stub);
    emit_set(&translator->cold, GS_TARGET, target);
    links_add_exit(translator, (struct exit){EXIT_DIRECT, .target = target, .stub = stub,
                                             .link = link, .slot = slot, .marked = marked});
}

void links_emit_jump(struct translator *translator, uint64_t target, uint32_t marked)
{
    const struct point *point = links_find(translator, target);
    if (point)
        emit_mark(&translator->hot, point->marked, &marked);
    EMIT(&translator->hot, 0xe9);
    links_emit_displacement(translator, target, NO_SLOT, marked);
}

void links_emit_count(struct translator *translator, uint32_t slot, uint64_t target,
                      uint32_t *marked)
{
    if (slot == NO_SLOT)
        return;
    bool dead = flags_are_dead(translator->space, target, FLAGS_OF_INC);
    translator->counter->emit_count(&translator->hot, slot, dead ? MAY_USE_FLAGS : MAY_USE_NOTHING,
                                    marked);
}
