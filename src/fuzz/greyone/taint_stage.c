#include "fuzz/greyone/taint_stage.h"

#include <sys/param.h>

#include "base/memory.h"
#include "fuzz/cmplog.h"
#include "fuzz/greyone/taint.h"

enum {
    GUIDED_RUNS = 512,                 // for an entry with BASE_ENERGY
    MAX_GUIDED_RUNS = 8 * GUIDED_RUNS, // a round goes on while conformance rises, up to this
    MAX_CHANGES_LOG2 = 2,              // a mutant has 1, 2 or 4 changes
    STRAY_RARITY = 16,   // one change in so many is beside its byte, in case taint was missed
    TAINT_GRANT = 32768, // executions
    TAINT_PERCENT = 50,  // the rest go to havoc, which needs no cmplog executor
};

struct taint_stage {
    struct stage stage;
    struct budget budget;
    struct conformance_queue *queue;
    struct map met; // for taint_open
};

// Protection does not apply: a checked byte is protected because it has to have this very value.
static bool replace_copies(const struct taint *taint, struct round *round, struct error *error)
{
    for (size_t i = 0; i < taint->matcher.count && !round_is_over(round); i++) {
        const struct fields *copies = &taint->branches[i].copies;
        for (const struct field *copy = copies->items; copy < copies->items + copies->count;
             copy++) {
            struct edit edits[MAX_SOLUTIONS];
            uint32_t count = field_solve(copy, taint->matcher.members[i], edits);
            for (uint32_t n = 0; n < count; n++)
                if (edit_draft(round, entry_input(round->entry), &edits[n]) &&
                    batch_is_full(round->batch) && !round_flush(round, error))
                    return false;
        }
    }
    return round_flush(round, error);
}

static const struct branch *draw_branch(const struct taint *taint, struct random *random)
{
    const struct branch *branch = taint->branches;
    for (uint32_t draw = random_below(random, taint->total_weight); draw >= branch->weight;)
        draw -= branch++->weight;
    return branch;
}

static uint32_t draw_byte(const struct taint *taint, const struct branch *branch,
                          struct random *random)
{
    uint32_t draw = random_below(random, branch->weight);
    for (uint32_t i = 0;; i++) {
        uint32_t weight = branch->depends_on[i] ? taint->byte_weights[i] : 0;
        if (draw < weight)
            return taint->window.from + i;
        draw -= weight;
    }
}

static void change_byte(uint8_t *byte, struct random *random)
{
    uint32_t addend = 1 + random_below(random, MAX_ADDEND);
    if (random_one_in(random, 2))
        *byte ^= (uint8_t)(1 << random_below(random, 8));
    else
        *byte = (uint8_t)(random_one_in(random, 2) ? *byte + addend : *byte - addend);
}

// Adds nothing if protection rejects every change.
static void draft_mutant(const struct taint *taint, const struct conformance_node *node,
                         struct round *round)
{
    struct random *random = round->random;
    uint32_t size = round->entry->size;
    uint8_t *data =
        batch_draft(round->batch, (struct input){node_pick(node, round->entry, random), size});
    const struct branch *branch = draw_branch(taint, random);
    struct origin origin = round_origin(round);
    for (uint32_t n = 1U << random_below(random, MAX_CHANGES_LOG2 + 1); n > 0; n--) {
        uint32_t at = draw_byte(taint, branch, random);
        if (random_one_in(random, STRAY_RARITY))
            at = random_one_in(random, 2) ? at + 1 : at - 1;
        if (at < size && round_accepts(round, at, 1)) {
            change_byte(&data[at], random);
            origin.repeats++;
        }
    }
    if (origin.repeats > 0)
        batch_add(round->batch, size, origin);
}

// The next batch is made from whatever this one leaves in the entry: the paper's rebase.
static bool run_mutants(const struct taint *taint, struct conformance_node *node,
                        struct round *round, struct error *error)
{
    const struct batch *batch = round->batch;
    struct conformance conformances[BATCH_MAX_INPUTS] = {0};
    cmplog_execute(round, ALL_SITES);
    for (size_t i = 0; i < batch->count; i++)
        conformances[i] = conformance_of(&taint->matcher, batch->runs[i].operands);
    if (!round_execute(round, error))
        return false;
    for (size_t i = 0; i < batch->count; i++)
        if (takes_path_of(round->entry, &batch->runs[i]))
            node_offer(node, round->entry, batch->inputs[i].data, conformances[i], round->random);
    return round_evaluate(round, error);
}

static bool evolve(const struct taint *taint, struct conformance_node *node, struct round *round,
                   struct error *error)
{
    uint32_t first_bits = node->conformance.bits;
    uint32_t patience = GUIDED_RUNS * MIN(round->energy, BASE_ENERGY) / BASE_ENERGY;
    for (uint32_t drafts = 0, end = patience; drafts < end && !round_is_over(round);) {
        for (uint32_t i = 0; i < BATCH_MAX_INPUTS && !batch_is_full(round->batch); i++, drafts++)
            draft_mutant(taint, node, round);
        uint32_t bits = node->conformance.bits;
        if (!run_mutants(taint, node, round, error))
            return false;
        if (node->conformance.bits > bits)
            end = MIN(drafts + patience, MAX_GUIDED_RUNS);
    }
    const struct listener *listener = &round->runner->setup.listener;
    return node->conformance.bits == first_bits || !listener->trimmed ||
           listener->trimmed(listener->context, round->entry->id, entry_input(round->entry), error);
}

static struct byte_range next_window(struct conformance_node *node, uint32_t size)
{
    struct byte_range window = {node->cursor, MIN(node->cursor + TAINT_WINDOW, size)};
    node->cursor = window.to % size;
    return window;
}

static bool follow_taint(struct stage *self, struct round *round, struct error *error)
{
    struct taint_stage *stage = (struct taint_stage *)self;
    if (budget_left(&stage->budget, round) == 0)
        return true;

    uint64_t execs = round->runner->stats.execs;
    struct conformance_node *node = node_of(stage->queue, round->entry);
    struct operand_log log = cmplog_of(round, entry_input(round->entry));
    struct taint *taint =
        taint_open(log, &stage->met, next_window(node, round->entry->size), round->random);
    node->conformance = conformance_of(&taint->matcher, log);
    node->measured = true;
    bool ok = taint->matcher.count == 0 ||
              (taint_infer(taint, round, error) && replace_copies(taint, round, error) &&
               (taint->total_weight == 0 || evolve(taint, node, round, error)));
    taint_close(taint);
    operand_log_free(log);
    stage->budget.spent += round->runner->stats.execs - execs;
    return ok;
}

static void close_stage(struct part *self)
{
    map_close(&((struct taint_stage *)self)->met);
}

struct stage *taint_stage(struct conformance_queue *queue)
{
    struct taint_stage stage = {
        .stage = {.part.close = close_stage, .name = "taint", .run = follow_taint},
        .budget = {TAINT_GRANT, TAINT_PERCENT, 0},
        .queue = queue,
    };
    return duplicate(&stage, sizeof stage);
}
