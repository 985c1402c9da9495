// NEUZZ (She et al., S&P 2019). A round asks the network how one edge depends on the entry's bytes,
// pushes the bytes that matter most along that gradient and against it, and then cuts and inserts
// blocks at them.
#include <sys/param.h>

#include "base/memory.h"
#include "fuzz/neuzz/drafts.h"
#include "fuzz/neuzz/neuzz.h"
#include "fuzz/stages/gate.h"

// The authors' figures.
enum {
    ENTRIES_PER_EDGE = 2,
    GRADIENTS_PER_NETWORK = 500 * ENTRIES_PER_EDGE,
};

enum {
    // Pushing a size field makes hundreds of slow runs in a row. A group is given up once it has
    // cost as much as this many runs of an average entry.
    GROUP_ALLOWANCE = 4096,
    // While the queue is small, havoc has a head start and then half of the executions.
    WARM_UP_EXECS = 32768,
    WARM_UP_PERCENT = 50,
    // A queue that has doubled gets a new network early, but not before the last one has had
    // about as much time in use as in training.
    MIN_GRADIENTS_PER_NETWORK = 32,
};

struct gradient_stage {
    struct stage stage;
    struct surrogate surrogate;
    struct budget warm_up;
    size_t entries_at_training; // 0 before the first
    uint32_t taken;             // gradients, from this network
    uint32_t output;            // the edge in question
    struct byte_gradient gradients[MAX_GRADIENTS];
};

// The count of the round's branches at which a group that starts now is given up.
static uint64_t group_limit(const struct round *round)
{
    return round->branches + GROUP_ALLOWANCE * (round->corpus->total_cost / round->corpus->count);
}

static bool may_go_on(const struct round *round, uint64_t limit)
{
    return round->branches < limit && !round_is_over(round);
}

static bool make_room(struct round *round, struct error *error)
{
    return !batch_is_full(round->batch) || round_flush(round, error);
}

static bool push_group(struct round *round, const struct byte_gradient *group, uint32_t count,
                       struct error *error)
{
    uint64_t limit = group_limit(round);
    for (int distance = 1; distance <= UINT8_MAX && may_go_on(round, limit); distance++) {
        for (int sign = 1; sign >= -1; sign -= 2) {
            draft_push(round, group, count, sign * distance);
            if (!make_room(round, error))
                return false;
        }
    }
    return true;
}

static bool follow_gradient(struct gradient_stage *neuzz, struct round *round, struct error *error)
{
    if (neuzz->taken++ % ENTRIES_PER_EDGE == 0)
        neuzz->output = random_below(round->random, neuzz->surrogate.network.outputs);
    const struct byte_gradient *gradients = neuzz->gradients;
    uint32_t count = surrogate_gradients(&neuzz->surrogate, entry_input(round->entry),
                                         neuzz->output, round->random, neuzz->gradients);
    for (uint32_t first = 0, end = FIRST_GROUP; first < count; first = end, end *= 2)
        if (!push_group(round, gradients + first, MIN(end, count) - first, error))
            return false;
    uint64_t limit = group_limit(round);
    for (uint32_t i = 0; i < MIN(count, RESIZED_BYTES) && may_go_on(round, limit); i++) {
        draft_cut(round, gradients[i].offset);
        if (!make_room(round, error))
            return false;
        draft_insertion(round, gradients[i].offset);
        if (!make_room(round, error))
            return false;
    }
    return round_flush(round, error);
}

static bool needs_training(const struct gradient_stage *neuzz, size_t entries)
{
    if (!neuzz->surrogate.network.outputs)
        return entries > neuzz->entries_at_training;
    return neuzz->taken >= GRADIENTS_PER_NETWORK ||
           (neuzz->taken >= MIN_GRADIENTS_PER_NETWORK && entries >= 2 * neuzz->entries_at_training);
}

static bool train(struct gradient_stage *neuzz, struct round *round, struct error *error)
{
    neuzz->entries_at_training = round->corpus->count;
    neuzz->taken = 0;
    round->runner->stats.stage = "training";
    bool ok = surrogate_train(&neuzz->surrogate, round, error);
    round->runner->stats.stage = neuzz->stage.name;
    return ok;
}

static bool run(struct stage *self, struct round *round, struct error *error)
{
    struct gradient_stage *neuzz = (struct gradient_stage *)self;
    // A missing library is reported in the first round, not after the warm-up.
    if (!neuzz->surrogate.blas.library && !blas_open(&neuzz->surrogate.blas, error))
        return false;

    uint64_t execs = round->runner->stats.execs;
    if (round->corpus->count < WARM_QUEUE &&
        (execs < WARM_UP_EXECS || budget_left(&neuzz->warm_up, round) == 0))
        return true;
    if (needs_training(neuzz, round->corpus->count) && !train(neuzz, round, error))
        return false;
    if (!neuzz->surrogate.network.outputs)
        return true;
    bool ok = follow_gradient(neuzz, round, error);
    neuzz->warm_up.spent += round->runner->stats.execs - execs;
    return ok;
}

static void close_stage(struct part *self)
{
    surrogate_close(&((struct gradient_stage *)self)->surrogate);
}

struct stage *gradient_stage(uint32_t units, uint32_t epochs)
{
    struct gradient_stage *neuzz = allocate(1, sizeof *neuzz);
    neuzz->stage = (struct stage){{.close = close_stage}, "gradient", run};
    neuzz->surrogate.units = units;
    neuzz->surrogate.epochs = epochs;
    neuzz->warm_up.percent = WARM_UP_PERCENT;
    return &neuzz->stage;
}

struct warm_up_gate {
    struct gate gate;
    const struct gradient_stage *neuzz;
};

// A queue of any size may teach nothing, as when its entries differ only in their hit counts.
static bool is_warming_up(struct gate *self, const struct round *round)
{
    const struct gradient_stage *neuzz = ((struct warm_up_gate *)self)->neuzz;
    return round->corpus->count < WARM_QUEUE || !neuzz->surrogate.network.outputs;
}

struct stage *warm_up_stage(struct stage *inner, const struct stage *gradients)
{
    struct stage *stage = gate_stage(inner, is_warming_up, sizeof(struct warm_up_gate));
    ((struct warm_up_gate *)stage)->neuzz = (const struct gradient_stage *)gradients;
    return stage;
}
