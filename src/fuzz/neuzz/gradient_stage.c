// NEUZZ (She et al., S&P 2019). A round asks the network how one edge depends on the entry's bytes,
// pushes the bytes that matter most along that gradient and against it, and then cuts and inserts
// blocks at them.
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "fuzz/neuzz/neuzz.h"
#include "fuzz/neuzz/surrogate.h"
#include "fuzz/stages/gate.h"
#include "truzz/protection.h"

// The authors' figures.
enum {
    ENTRIES_PER_EDGE = 2,
    GRADIENTS_PER_NETWORK = 500 * ENTRIES_PER_EDGE,
    FIRST_GROUP = 2, // bytes that move together; each later group doubles the total
    RESIZE_LEVERS = 1024,
};

enum {
    MAX_BLOCK_LOG2 = 10,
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

static bool submit(struct round *round, uint32_t size, struct origin origin, struct error *error)
{
    batch_add(round->batch, size, origin);
    return !batch_is_full(round->batch) || round_flush(round, error);
}

// Moves each byte by `distance` along its slope, and says whether this last step moved any. One
// draw judges them all, so that most mutants leave every protected byte alone.
static bool push(struct round *round, uint8_t *draft, const struct byte_gradient *group,
                 uint32_t count, int distance)
{
    const uint8_t *protection = round->entry->protection;
    uint8_t draw = (uint8_t)random_below(round->random, 256);
    bool moved = false;
    for (const struct byte_gradient *byte_gradient = group; byte_gradient < group + count;
         byte_gradient++) {
        if (protection && !truzz_accepts(protection + byte_gradient->offset, 1, draw))
            continue;
        int value =
            draft[byte_gradient->offset] + (byte_gradient->slope > 0 ? distance : -distance);
        moved |= value >= 0 && value <= UINT8_MAX;
        draft[byte_gradient->offset] = (uint8_t)MAX(0, MIN(value, UINT8_MAX));
    }
    return moved;
}

static bool push_group(struct round *round, const struct byte_gradient *group, uint32_t count,
                       struct error *error)
{
    struct input input = entry_input(round->entry);
    struct origin origin = round_origin(round);
    origin.position = group->offset;
    origin.has_value = true;
    uint64_t limit = group_limit(round);
    for (int distance = 1; distance <= UINT8_MAX && may_go_on(round, limit); distance++) {
        for (int sign = 1; sign >= -1; sign -= 2) {
            origin.value = sign * distance;
            if (push(round, batch_draft(round->batch, input), group, count, origin.value) &&
                !submit(round, input.size, origin, error))
                return false;
        }
    }
    return true;
}

// From 1 to `limit`, and mostly short.
static uint32_t draw_block_size(struct random *random, uint32_t limit)
{
    uint32_t longest = 2U << random_below(random, MAX_BLOCK_LOG2);
    return 1 + random_below(random, MIN(longest, limit));
}

static struct origin block_origin(const struct round *round, const char *name, uint32_t at)
{
    struct origin origin = round_origin(round);
    origin.stage = name;
    origin.position = at;
    return origin;
}

static bool cut_block(struct round *round, uint32_t at, struct error *error)
{
    struct input input = entry_input(round->entry);
    if (input.size <= round->options->min_length)
        return true;
    uint32_t spare = MIN(input.size - at, input.size - round->options->min_length);
    uint32_t count = draw_block_size(round->random, spare);
    if (!round_accepts(round, at, count))
        return true;
    uint8_t *draft = batch_draft(round->batch, input);
    memcpy(draft + at, input.data + at + count, input.size - at - count);
    return submit(round, input.size - count, block_origin(round, "gradient_cut", at), error);
}

static bool insert_block(struct round *round, uint32_t at, struct error *error)
{
    struct input input = entry_input(round->entry);
    uint32_t limit = round_size_limit(round);
    if (input.size >= limit || !round_accepts(round, at, 1))
        return true;
    uint32_t count =
        draw_block_size(round->random, MIN(MIN(input.size, DRAFT_GROWTH), limit - input.size));
    uint8_t *draft = batch_draft(round->batch, input);
    memcpy(draft + at, input.data + random_below(round->random, input.size - count + 1), count);
    memcpy(draft + at + count, input.data + at, input.size - at);
    return submit(round, input.size + count, block_origin(round, "gradient_insert", at), error);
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
    for (uint32_t i = 0; i < MIN(count, RESIZE_LEVERS) && may_go_on(round, limit); i++)
        if (!cut_block(round, gradients[i].offset, error) ||
            !insert_block(round, gradients[i].offset, error))
            return false;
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
