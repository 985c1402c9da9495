// MOPT's pacemaker, in its "tmp" mode: after a lull the slow deterministic stages are skipped,
// until havoc alone has brought the campaign back to life.
#include <sys/param.h>

#include "fuzz/stages/gate.h"
#include "fuzz/stages/stages.h"

enum {
    MINUTE_MS = 60 * 1000,
    REVIVAL_PERCENT = 10, // of all finds, made since the pacemaker started; the value is ours
};

struct pacemaker {
    struct gate gate;
    uint64_t lull_ms;
    bool pacing;
    uint64_t finds_at_start;
};

static bool is_open(struct gate *self, const struct round *round)
{
    struct pacemaker *pacemaker = (struct pacemaker *)self;
    const struct fuzzer_stats *stats = &round->runner->stats;
    uint64_t finds = (uint64_t)stats->corpus_count + stats->crashes;
    if (pacemaker->pacing && (finds - pacemaker->finds_at_start) * 100 > finds * REVIVAL_PERCENT)
        pacemaker->pacing = false;

    uint64_t lull_ends_ms = MAX(stats->last_find_ms, stats->last_crash_ms) + pacemaker->lull_ms;
    if (!pacemaker->pacing && (pacemaker->lull_ms == 0 || stats->elapsed_ms >= lull_ends_ms)) {
        pacemaker->pacing = true;
        pacemaker->finds_at_start = finds;
    }
    return !pacemaker->pacing;
}

struct stage *pacemaker_stage(struct stage *inner, uint32_t lull_minutes)
{
    struct stage *stage = gate_stage(inner, is_open, sizeof(struct pacemaker));
    ((struct pacemaker *)stage)->lull_ms = (uint64_t)lull_minutes * MINUTE_MS;
    return stage;
}
