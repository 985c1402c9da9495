#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "fuzz/busy_modules.h"
#include "fuzz/text/edits.h"
#include "fuzz/text/generalise.h"
#include "fuzz/text/text.h"
#include "fuzz/time_budget.h"
#include "model/constants.h"

enum {
    TEXT_PERCENT = 15,   // of the campaign's effort, while it finds nothing
    ROUND_RUNS = 256,    // average ones; and as many again after each discovery
    MAX_ADVANTAGE = 8,   // the factor for that, where the stage pays so much better than havoc
    MEMORY_PERCENT = 10, // of the campaign, over which the stage's yield fades
    WINDOW_BYTES = 1024, // of an entry, that a batch edits
    MAX_LEARNT_BYTES = 16 << 10, // of an entry
    MAX_DEPTH = 3,               // changes in a mutant
    MAX_DRAWS = 32,              // to get them
    WHOLE_ONE_IN = 4,      // batches start from the entry, rather than from its generalised text
    MIN_MODULE_EDGES = 32, // before its strings are read
};

// What is known of an entry.
struct notes {
    struct wanted_edges edges; // some that it was the first to have
    bool is_studied;
    uint32_t at, size; // of its generalised text, among the learnt ones
};

struct text_stage {
    struct stage stage;
    const struct autodict *autodict;
    struct time_budget time_budget;
    struct mark settled;
    struct yield yield;
    struct novelty seen; // by entries
    size_t studied;      // the entries before this one have been
    struct fragments learnt, constants;
    struct busy_modules modules;
    struct text base, drafts[2];
};

static struct notes *notes_on(struct text_stage *self, const struct entry *entry)
{
    return part_data(&self->stage.part, entry);
}

static void watch(struct part *part, const struct evaluation *evaluation)
{
    struct text_stage *self = (struct text_stage *)part;
    if (!evaluation->entry || !evaluation->entry->new_edges)
        return;
    struct edge_set edges = evaluation->run->edges;
    struct wanted_edges *wanted = &notes_on(self, evaluation->entry)->edges;
    for (uint32_t i = 0; i < edges.count && wanted->count < MAX_WANTED_EDGES; i++)
        if (novelty_has_edge(&self->seen, (struct edge_set){&edges.hits[i], 1}))
            wanted->ids[wanted->count++] = edges.hits[i].id;
    novelty_merge(&self->seen, edges);
}

static void add_constant(void *fragments, const uint8_t *bytes, size_t size)
{
    fragments_add(fragments, (struct input){bytes, (uint32_t)MIN(size, MAX_LEARNT_BYTES)});
}

static void read_busy_modules(struct text_stage *self, const struct round *round)
{
    for (const struct module *module;
         (module =
              busy_modules_take(&self->modules, &round->runner->setup, &round->corpus->coverage));)
        image_strings(&module->image, add_constant, &self->constants);
}

// Seeds are somebody's examples of the language, and are learnt whole.
static bool study(struct text_stage *self, struct round *round, struct error *error)
{
    const struct entry *entry = round->entry;
    struct notes notes = *notes_on(self, entry);
    struct input input = {entry->data, MIN(entry->size, MAX_LEARNT_BYTES)};
    bool is_seed = entry->parent == NO_ENTRY;
    if (notes.is_studied || !(is_seed || notes.edges.count) || !looks_like_text(input) ||
        fragments_are_full(&self->learnt))
        return true;
    text_set(&self->base, input);
    round_set_deadline(round);
    if (!is_seed && entry->speed == SPEED_USUAL && entry->context == round->runner->context &&
        !generalise(round, &notes.edges, &self->base, error))
        return false;
    notes.is_studied = true;
    notes.at = self->learnt.text.size;
    notes.size = input.size == entry->size ? self->base.size : 0;
    fragments_add(&self->learnt, text_input(&self->base));
    *notes_on(self, entry) = notes;
    return true;
}

// Whole lines, if there are any.
static struct input draw_window(struct input input, struct random *random)
{
    if (input.size <= WINDOW_BYTES)
        return input;
    uint32_t middle = random_below(random, input.size), at = middle - MIN(middle, WINDOW_BYTES / 2);
    uint32_t end = MIN(middle + WINDOW_BYTES / 2, input.size);
    const uint8_t *first = at ? memchr(input.data + at, '\n', middle - at) : NULL;
    const uint8_t *last =
        end < input.size ? memrchr(input.data + middle, '\n', end - middle) : NULL;
    first = first ? first + 1 : input.data + at;
    last = last ? last + 1 : input.data + end;
    return (struct input){first, (uint32_t)(last - first)};
}

static const struct text *stack_changes(struct text_stage *self, const struct round *round,
                                        struct origin *origin)
{
    struct random *random = round->random;
    struct sources sources = {&self->learnt, &self->constants,
                              autodict_draw(self->autodict, round->options->dictionary, random),
                              random};
    const struct text *text = &self->base;
    uint32_t depth = 1 + random_below(random, MAX_DEPTH);
    for (int i = 0; i < MAX_DRAWS && origin->repeats < depth; i++) {
        struct text_change change;
        if (!text_draw_change(text, &sources, &change))
            continue;
        struct text *draft = &self->drafts[origin->repeats++ % COUNT_OF(self->drafts)];
        text_edit(draft, text, change.at, change.size,
                  (struct input){change.with, change.with_size});
        text = draft;
    }
    return text;
}

static void fill_batch(struct text_stage *self, struct round *round)
{
    const struct notes *notes = notes_on(self, round->entry);
    struct input whole = notes->size && !random_one_in(round->random, WHOLE_ONE_IN)
                             ? (struct input){self->learnt.text.data + notes->at, notes->size}
                             : entry_input(round->entry);
    struct input window = draw_window(whole, round->random);
    uint32_t at = (uint32_t)(window.data - whole.data), rest = whole.size - at - window.size;
    uint32_t max_size = MIN(MAX(round_size_limit(round), whole.size), whole.size + DRAFT_GROWTH);
    text_set(&self->base, window);
    for (int i = 0; i < BATCH_MAX_INPUTS && !batch_is_full(round->batch); i++) {
        struct origin origin = round_origin(round);
        const struct text *text = stack_changes(self, round, &origin);
        uint32_t size = at + text->size + rest;
        if (!origin.repeats || size < round->options->min_length || size > max_size)
            continue;
        uint8_t *draft = batch_draft(round->batch, whole);
        memcpy(draft + at, text->data, text->size);
        memcpy(draft + at + text->size, window.data + window.size, rest);
        batch_add(round->batch, size, origin);
    }
}

// Pays as it goes, so that no debt builds up at the low prices of a campaign's start.
static bool settle(struct text_stage *self, const struct round *round)
{
    time_budget_settle(&self->time_budget, round, self->settled);
    self->settled = mark_now(round);
    return time_budget_has_credit(&self->time_budget, round);
}

// Runs batches until they have found nothing for `length`, an effort.
static bool recombine(struct text_stage *self, struct round *round, double length,
                      struct error *error)
{
    round_set_deadline(round);
    for (struct mark latest = mark_now(round); !round_is_over(round) && settle(self, round);) {
        fill_batch(self, round);
        if (!round->batch->count)
            break;
        if (!round_execute_for_news(round, error) || !round_evaluate(round, error))
            return false;
        if (has_run_dry(round, &latest, length))
            break;
    }
    return true;
}

// Most entries wait long for a round of their own, and their first mutants find the most.
static bool visit_new_entries(struct text_stage *self, struct round *round, double length,
                              struct error *error)
{
    struct runner *runner = round->runner;
    uint32_t edges = round->corpus->coverage.edges - runner->unearned_edges;
    struct mark mark = mark_now(round);
    bool ok = true;
    while (ok && self->studied < round->corpus->count && !runner_is_done(runner) &&
           yield_since(round, mark).effort < length && settle(self, round)) {
        struct round visit = *round;
        visit.entry = round->corpus->entries[self->studied++];
        ok = study(self, &visit, error);
        if (ok && notes_on(self, visit.entry)->size && visit.entry->speed == SPEED_USUAL &&
            visit.entry->context == runner->context)
            ok = recombine(self, &visit, 0, error);
    }
    // None of this is the doing of the round's own entry.
    runner->unearned_edges = round->corpus->coverage.edges - edges;
    round->began += runner_effort(runner) - mark.effort;
    return ok;
}

// How many times as well as havoc the stage has lately paid.
static double advantage(const struct text_stage *self, const struct round *round)
{
    struct yield own = self->yield, havoc = round->evaluator->host->havoc_yield;
    double ratio = (own.reward + 1) * havoc.effort / ((havoc.reward + 1) * (own.effort + 1));
    return MIN(MAX(ratio, 1), MAX_ADVANTAGE);
}

static bool run(struct stage *stage, struct round *round, struct error *error)
{
    struct text_stage *self = (struct text_stage *)stage;
    const struct entry *entry = round->entry;
    if (round_has_sessions(round) || is_large(entry->size) ||
        !time_budget_has_credit(&self->time_budget, round) || !looks_like_text(entry_input(entry)))
        return true;
    struct mark mark = self->settled = mark_now(round);
    double length = ROUND_RUNS * runner_mean_effort(round->runner) * advantage(self, round);
    read_busy_modules(self, round);
    bool ok = study(self, round, error) && recombine(self, round, length, error) &&
              (entry->speed != SPEED_USUAL || visit_new_entries(self, round, 2 * length, error));
    settle(self, round);
    struct yield result = yield_since(round, mark);
    yield_fade(&self->yield, result.effort, (double)mark.effort * MEMORY_PERCENT / 100);
    yield_add(&self->yield, result);
    return ok;
}

static void close_stage(struct part *part)
{
    struct text_stage *self = (struct text_stage *)part;
    novelty_close(&self->seen);
    fragments_close(&self->learnt);
    fragments_close(&self->constants);
    busy_modules_close(&self->modules);
    text_close(&self->base);
    for (size_t i = 0; i < COUNT_OF(self->drafts); i++)
        text_close(&self->drafts[i]);
}

struct stage *text_stage(const struct autodict *autodict)
{
    static const struct entry_data_type notes_type = {.size = sizeof(struct notes)};
    struct text_stage *self = allocate(1, sizeof *self);
    self->stage = (struct stage){{watch, close_stage, .data_type = &notes_type}, "text", run};
    self->autodict = autodict;
    self->modules.min_edges = MIN_MODULE_EDGES;
    self->time_budget.percent = TEXT_PERCENT;
    return &self->stage;
}
