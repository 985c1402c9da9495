// NEUZZ draws its entries at random: by turns from those found since the warm-up, and from all.
#include "base/memory.h"
#include "fuzz/neuzz/neuzz.h"
#include "fuzz/schedulers/afl.h"
#include "fuzz/schedulers/schedulers.h"

struct draw_scheduler {
    struct scheduler scheduler;
    struct scheduler *afl; // for the warm-up
    size_t warm_count;     // entries at the first draw
    size_t draws;
};

static struct entry *next(struct scheduler *self, struct corpus *corpus, struct random *random)
{
    struct draw_scheduler *drawer = (struct draw_scheduler *)self;
    if (corpus->count < WARM_QUEUE)
        return drawer->afl->next(drawer->afl, corpus, random);

    if (drawer->warm_count == 0)
        drawer->warm_count = corpus->count;
    afl_count_draw(corpus);
    bool recent = drawer->draws++ % 2 == 0 && corpus->count > drawer->warm_count;
    size_t first = recent ? drawer->warm_count : 0;
    return corpus->entries[first + random_below(random, (uint32_t)(corpus->count - first))];
}

static uint32_t energy(struct scheduler *self, const struct corpus *corpus, struct entry *entry)
{
    struct scheduler *afl = ((struct draw_scheduler *)self)->afl;
    return afl->energy(afl, corpus, entry);
}

struct scheduler *draw_scheduler(void)
{
    struct draw_scheduler *drawer = allocate(1, sizeof *drawer);
    drawer->afl = afl_scheduler();

    drawer->scheduler =
        (struct scheduler){{.inner = &drawer->afl->part}, next, afl_order, energy, .review = NULL};
    return &drawer->scheduler;
}
