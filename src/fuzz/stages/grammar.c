// The stages that mutate by a grammar: the user's, or the built-in one that the target understands.
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "fuzz/mutators/mutators.h"
#include "fuzz/printable.h"
#include "fuzz/round.h"
#include "fuzz/stages/stages.h"
#include "grammar/generate.h"
#include "grammar/load.h"

enum {
    // Of the campaign's effort, while the stage finds nothing.
    GIVEN_PERCENT = 30,
    GUESSED_PERCENT = 5,

    SAMPLE_BATCHES = 4,
    SAMPLE_BYTES = 1024,
    MAX_EXTRA_HEIGHT = 8, // of a sample, above the lowest tree's
    // That no other grammar's samples reach. A target rejects all foreign languages in much the
    // same way.
    MIN_OWN_EDGES = 100,
};

static struct stage *grammar_stage(const struct grammar *grammar, uint32_t percent)
{
    struct stage *stage = open_ended_stage(grammar_mutator(grammar));
    stage->name = "grammar";
    return budgeted_stage(stage, percent);
}

struct stage *given_grammar_stage(const struct grammar *grammar)
{
    return grammar_stage(grammar, GIVEN_PERCENT);
}

struct guessing_stage {
    struct stage stage;
    struct stage *inner;
    struct grammar grammar; // the inner stage's; empty if none fits
    bool has_guessed;
};

struct candidates {
    struct grammar grammars[BUILT_IN_GRAMMARS];
    uint8_t *reached_by; // by edge id: a bit for each grammar
    size_t capacity;
};

static bool run_samples(struct candidates *candidates, struct round *round, struct error *error)
{
    struct batch *batch = round->batch;
    uint8_t bits[BATCH_MAX_INPUTS], text[SAMPLE_BYTES];
    for (size_t i = 0; i < BATCH_MAX_INPUTS; i++) {
        const struct grammar *grammar = &candidates->grammars[i % BUILT_IN_GRAMMARS];
        uint32_t height = grammar->symbols[grammar->start].height + 1 +
                          random_below(round->random, MAX_EXTRA_HEIGHT);
        struct derivation sample = {text, 0, sizeof text};
        bits[batch->count] = (uint8_t)(1U << i % BUILT_IN_GRAMMARS);
        if (grammar_generate(grammar, grammar->start, height, round->random, &sample))
            round_offer(round, (struct input){text, sample.size}, round_origin(round));
    }
    if (!round_execute(round, error))
        return false;
    for (size_t i = 0; i < batch->count; i++) {
        struct edge_set edges = batch->runs[i].edges;
        for (const struct edge_hit *hit = edges.hits; hit < edges.hits + edges.count; hit++) {
            RESERVE(candidates->reached_by, candidates->capacity, (size_t)hit->id + 1);
            candidates->reached_by[hit->id] |= bits[i];
        }
    }
    return round_evaluate(round, error);
}

// An index, or BUILT_IN_GRAMMARS. The larger grammars come later, and more of their samples fail.
// So they need only half the edges of an earlier one.
static size_t find_leader(const struct candidates *candidates)
{
    uint32_t own[BUILT_IN_GRAMMARS] = {0};
    for (size_t id = 0; id < candidates->capacity; id++)
        if (__builtin_popcount(candidates->reached_by[id]) == 1)
            own[__builtin_ctz(candidates->reached_by[id])]++;
    size_t leader = BUILT_IN_GRAMMARS;
    uint32_t needed = MIN_OWN_EDGES;
    for (size_t i = 0; i < BUILT_IN_GRAMMARS; i++) {
        leader = own[i] >= needed ? i : leader;
        needed = MAX(needed, own[i] / 2);
    }
    return leader;
}

static bool guess(struct guessing_stage *self, struct round *round, struct error *error)
{
    struct candidates candidates = {0};
    struct other_work work = round_begin_other_work(round);
    bool ok = true;
    for (size_t i = 0; ok && i < BUILT_IN_GRAMMARS; i++)
        ok = grammar_load(&candidates.grammars[i], built_in_grammars[i].name, error);
    for (int i = 0; ok && i < SAMPLE_BATCHES && !round_is_over(round); i++)
        ok = run_samples(&candidates, round, error);
    round_end_other_work(round, work);

    size_t leader = find_leader(&candidates);
    for (size_t i = 0; i < BUILT_IN_GRAMMARS; i++)
        if (i != leader)
            grammar_close(&candidates.grammars[i]);
    free(candidates.reached_by);
    if (leader < BUILT_IN_GRAMMARS) {
        self->grammar = candidates.grammars[leader];
        log_note(round->runner->setup.log,
                 "using the built-in grammar %s, whose samples reach code that the others' do not",
                 built_in_grammars[leader].name);
    }
    self->has_guessed = true;
    return ok;
}

static bool run(struct stage *stage, struct round *round, struct error *error)
{
    struct guessing_stage *self = (struct guessing_stage *)stage;
    if (round_has_sessions(round) || is_large(round->entry->size))
        return true;
    if (!self->has_guessed && !guess(self, round, error))
        return false;
    return !self->grammar.symbol_count || !looks_like_text(entry_input(round->entry)) ||
           self->inner->run(self->inner, round, error);
}

static void close_stage(struct part *self)
{
    grammar_close(&((struct guessing_stage *)self)->grammar);
}

struct stage *guessed_grammar_stage(void)
{
    struct guessing_stage *self = allocate(1, sizeof *self);
    self->inner = grammar_stage(&self->grammar, GUESSED_PERCENT);
    self->stage =
        (struct stage){{.close = close_stage, .inner = &self->inner->part}, self->inner->name, run};
    return &self->stage;
}
