#include "fuzz/context_turns.h"

#include <stdlib.h>

#include "base/memory.h"
#include "fuzz/evaluator.h"

enum {
    BUDGET_PERCENT = 4, // of the campaign's effort
    GRANT_MICROS = 100000,
    STARTS_PER_CHANGE = 3,     // the executor, the cmplog executor and the heap checker
    MODEL_START_MICROS = 5000, // for a campaign that must repeat
    VISIT_BATCHES = 16,
};

struct context_turn {
    uint32_t context;
    uint32_t tried; // entries, from the first on
};

void context_turns_note(struct context_turns *turns, uint32_t context)
{
    for (size_t i = turns->count; i-- > 0;)
        if (turns->items[i].context == context)
            return;
    RESERVE(turns->items, turns->capacity, turns->count + 1);
    turns->items[turns->count++].context = context;
}

void context_turns_close(struct context_turns *turns)
{
    free(turns->items);
}

bool context_turns_may_change(const struct context_turns *turns, const struct runner *runner)
{
    return turns->count > 1 &&
           turns->spent < GRANT_MICROS + runner_effort(runner) * BUDGET_PERCENT / 100;
}

bool context_turns_change(struct context_turns *turns, struct evaluator *evaluator,
                          uint32_t context, struct error *error)
{
    const struct fuzzer_setup *setup = &evaluator->runner->setup;
    if (context == evaluator->runner->context)
        return true;
    turns->spent +=
        STARTS_PER_CHANGE *
        (fuzzer_must_repeat(&setup->options) ? MODEL_START_MICROS : setup->executor->start_us);
    return evaluator_select_context(evaluator, context, error);
}

static void fill_batch(struct round *round, uint32_t *tried)
{
    for (; *tried < round->corpus->count && !batch_is_full(round->batch); ++*tried) {
        round->entry = round->corpus->entries[*tried];
        if (round->entry->context == round->runner->context || !round->entry->new_edges ||
            round->entry->speed != SPEED_USUAL)
            continue;
        batch_add_copy(round->batch, entry_input(round->entry), round_origin(round));
    }
}

bool context_turns_visit(struct context_turns *turns, struct round round, struct error *error)
{
    struct runner *runner = round.runner;
    turns->visited = (turns->visited + 1) % turns->count;
    struct context_turn *turn = &turns->items[turns->visited];
    if (!context_turns_change(turns, round.evaluator, turn->context, error))
        return false;

    uint64_t began = runner_effort(runner);
    runner->stats.stage = "context";
    runner->next_import_ms = 0; // some may be waiting for this context
    bool ok = true;
    for (int i = 0; ok && i < VISIT_BATCHES && !round_is_over(&round); i++) {
        fill_batch(&round, &turn->tried);
        ok = round_flush(&round, error);
    }
    turns->spent += runner_effort(runner) - began;
    return ok;
}
