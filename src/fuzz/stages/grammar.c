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

    SAMPLE_BATCHES = 8,
    SAMPLE_BYTES = 1024,
    MAX_EXTRA_HEIGHT = 8, // of a sample, above the lowest tree's
    // In edges. A target rejects all foreign languages in much the same way, and one that takes any
    // text makes as much of a shuffled sample as of a whole one.
    MIN_LEAD = 100,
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
    uint8_t *reached_by; // by edge id: a bit for each kind of sample
    size_t capacity;
};

static uint8_t kind_bit(size_t grammar, bool is_shuffled)
{
    _Static_assert(2 * BUILT_IN_GRAMMARS <= 8, "in a byte");
    return (uint8_t)(1U << (2 * grammar + is_shuffled));
}

static void shuffle(uint32_t *pieces, uint32_t count, struct random *random)
{
    while (count > 1) {
        uint32_t *other = &pieces[random_below(random, count--)], piece = *other;
        *other = pieces[count];
        pieces[count] = piece;
    }
}

// Each sample is followed by a control: the same text, shuffled in pieces of four bytes.
static void offer_samples(const struct candidates *candidates, struct round *round, uint8_t *kinds)
{
    uint32_t pieces[SAMPLE_BYTES / sizeof(uint32_t)];
    for (size_t i = 0; i < BATCH_MAX_INPUTS / 2; i++) {
        const struct grammar *grammar = &candidates->grammars[i % BUILT_IN_GRAMMARS];
        uint32_t height = grammar->symbols[grammar->start].height + 1 +
                          random_below(round->random, MAX_EXTRA_HEIGHT);
        struct derivation sample = {(uint8_t *)pieces, 0, sizeof pieces};
        if (!grammar_generate(grammar, grammar->start, height, round->random, &sample))
            continue;
        struct input input = {sample.data, sample.size};
        kinds[round->batch->count] = kind_bit(i % BUILT_IN_GRAMMARS, false);
        round_offer(round, input, round_origin(round));
        shuffle(pieces, sample.size / sizeof *pieces, round->random);
        kinds[round->batch->count] = kind_bit(i % BUILT_IN_GRAMMARS, true);
        round_offer(round, input, round_origin(round));
    }
}

static bool run_samples(struct candidates *candidates, struct round *round, struct error *error)
{
    uint8_t kinds[BATCH_MAX_INPUTS];
    offer_samples(candidates, round, kinds);
    if (!round_execute(round, error))
        return false;
    for (size_t i = 0; i < round->batch->count; i++) {
        struct edge_set edges = round->batch->runs[i].edges;
        for (const struct edge_hit *hit = edges.hits; hit < edges.hits + edges.count; hit++) {
            RESERVE(candidates->reached_by, candidates->capacity, (size_t)hit->id + 1);
            candidates->reached_by[hit->id] |= kinds[i];
        }
    }
    return round_evaluate(round, error);
}

// The edges that only the grammar's samples reach, less those that only their controls do.
static int lead_of(const struct candidates *candidates, size_t grammar)
{
    int lead = 0;
    for (size_t id = 0; id < candidates->capacity; id++)
        lead += (candidates->reached_by[id] == kind_bit(grammar, false)) -
                (candidates->reached_by[id] == kind_bit(grammar, true));
    return lead;
}

// An index, or BUILT_IN_GRAMMARS.
static size_t find_leader(const struct candidates *candidates)
{
    size_t leader = BUILT_IN_GRAMMARS;
    int needed = MIN_LEAD;
    for (size_t i = 0; i < BUILT_IN_GRAMMARS; i++) {
        int lead = lead_of(candidates, i);
        leader = lead >= needed ? i : leader;
        needed = MAX(needed, lead);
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
