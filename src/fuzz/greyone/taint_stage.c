#include "fuzz/greyone/taint_stage.h"

#include <sys/param.h>

#include "base/memory.h"
#include "fuzz/cmplog.h"
#include "fuzz/greyone/guided.h"

enum {
    GUIDED_RUNS = 512,                 // for an entry with BASE_ENERGY
    MAX_GUIDED_RUNS = 8 * GUIDED_RUNS, // a round goes on while conformance rises, up to this
    TAINT_GRANT = 32768,               // executions
    TAINT_PERCENT = 50,                // the rest go to havoc, which needs no cmplog executor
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
            draft_guided(round, taint, node_pick(node, round->entry, round->random));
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
