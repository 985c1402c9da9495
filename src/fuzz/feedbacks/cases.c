#include "fuzz/feedbacks/cases.h"

#include "base/memory.h"

static bool wants(const struct feedback *self, const struct corpus *corpus, const struct run *run)
{
    (void)self, (void)corpus;
    return run->has_new_case;
}

// Trimming goes by the path, which would not show that the case is lost.
static void keep(struct feedback *self, struct corpus *corpus, struct entry *entry,
                 const struct run *run)
{
    (void)self, (void)corpus;
    entry->stays_whole = run->has_new_case && !entry->new_edges;
}

struct feedback *case_feedback(void)
{
    struct feedback feedback = {.wants = wants, .keep = keep};
    return duplicate(&feedback, sizeof feedback);
}
