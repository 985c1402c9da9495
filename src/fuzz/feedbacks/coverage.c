#include "fuzz/feedbacks/coverage.h"
#include "base/memory.h"

static bool wants(const struct feedback *self, const struct corpus *corpus, const struct run *run)
{
    (void)self;
    return novelty_in(&corpus->coverage, run->edges);
}

static void keep(struct feedback *self, struct corpus *corpus, struct entry *entry,
                 const struct run *run)
{
    (void)self;
    // A costly entry must not keep out a cheap way to its edges.
    entry->new_edges = entry->speed == SPEED_COSTLY
                           ? novelty_merge_edges(&corpus->coverage, run->edges)
                           : novelty_merge(&corpus->coverage, run->edges);
}

struct feedback *coverage_feedback(void)
{
    struct feedback feedback = {.wants = wants, .keep = keep};
    return duplicate(&feedback, sizeof feedback);
}
