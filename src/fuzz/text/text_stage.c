#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "fuzz/busy_modules.h"
#include "fuzz/mutators/bandit.h"
#include "fuzz/printable.h"
#include "fuzz/text/drafter.h"
#include "fuzz/text/generalise.h"
#include "fuzz/text/text.h"
#include "fuzz/time_budget.h"
#include "model/constants.h"

enum {
    TEXT_PERCENT = 15, // of the campaign's effort, while it finds nothing
    ROUND_RUNS = 256,  // average ones; and as many again after each discovery
    VISIT_RUNS = 64,   // likewise for a new entry, unless the target has rejected it
    MAX_ADVANTAGE = 8, // the factor for that, where the stage pays so much better than havoc
    STYLE_MEMORY_PERCENT = 33,   // of the campaign, over which what each style has paid fades
    MAX_LEARNT_BYTES = 16 << 10, // of an entry
    WHOLE_ONE_IN = 4,      // batches start from the entry, rather than from its generalised text
    MIN_MODULE_EDGES = 32, // before its strings are read
};

// What is known of an entry.
struct notes {
    struct wanted_edges edges; // some that it was the first to have
    bool has_failed;           // by its exit status
    bool is_studied;
    uint32_t at, size; // of its generalised text, among the learnt ones
};

struct text_stage {
    struct stage stage;
    const struct autodict *autodict;
    struct time_budget time_budget;
    struct mark settled;
    struct yield yield;
    struct novelty seen; // the edges of the entries so far
    size_t visited;      // entries, from the first on
    struct fragments learnt, constants;
    struct busy_modules modules;
    struct text base; // that is being studied
    struct text_drafter drafter;
    struct bandit forms;
    struct bandit last_changes; // 1 edits characters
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
    notes_on(self, evaluation->entry)->has_failed = evaluation->run->code != 0;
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

static struct sources sources_of(const struct text_stage *self, const struct round *round)
{
    return (struct sources){
        &self->learnt, &self->constants,
        autodict_draw(self->autodict, round->options->dictionary, round->random), round->random};
}

static bool can_run(const struct round *round)
{
    return round->entry->speed == SPEED_USUAL && round->entry->context == round->runner->context;
}

// The last word of the base that is among the constants, and has not been learnt.
static uint32_t new_constant(const struct text_stage *self)
{
    for (uint32_t i = self->base.count; i-- > 0;) {
        const struct lexeme *lexeme = &self->base.lexemes[i];
        if (lexeme->kind == LEXEME_WORD && !fragments_have_word(&self->learnt, lexeme->key) &&
            fragments_have_word(&self->constants, lexeme->key))
            return i;
    }
    return NO_LEXEME;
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
    bool is_generalised = !is_seed && can_run(round);
    if (is_generalised && !generalise(round, &notes.edges, &self->learnt, &self->base, error))
        return false;
    uint32_t word = is_generalised ? new_constant(self) : NO_LEXEME;
    notes.is_studied = true;
    notes.at = self->learnt.text.size;
    notes.size = input.size == entry->size ? self->base.size : 0;
    fragments_add(&self->learnt, text_input(&self->base));
    *notes_on(self, entry) = notes;
    if (word == NO_LEXEME)
        return true;
    // Where one name of a table has led to new code, the others are likely to.
    struct sources sources = sources_of(self, round);
    text_draft_neighbours(&self->drafter, round, &self->base, word, &sources);
    return round_flush_for_news(round, error);
}

// Only a generalised text is short enough to be packed.
static struct text_style choose_style(const struct text_stage *self, bool is_generalised,
                                      struct random *random)
{
    static const uint8_t forms[FORMS] = {[FORM_PLAIN] = 8, [FORM_UTF16] = 1, [FORM_PACKED] = 2};
    static const uint8_t last_changes[] = {4, 1};
    size_t form = bandit_choose(&self->forms, forms, is_generalised ? FORMS : FORM_PACKED, random);
    return (struct text_style){
        (enum text_form)form,
        bandit_choose(&self->last_changes, last_changes, COUNT_OF(last_changes), random)};
}

static struct text_style fill_batch(struct text_stage *self, struct round *round)
{
    const struct notes *notes = notes_on(self, round->entry);
    struct random *random = round->random;
    bool is_generalised = notes->size && !random_one_in(random, WHOLE_ONE_IN);
    struct input whole = is_generalised
                             ? (struct input){self->learnt.text.data + notes->at, notes->size}
                             : entry_input(round->entry);
    struct sources sources = sources_of(self, round);
    struct text_style style = choose_style(self, is_generalised, random);
    text_draft_batch(&self->drafter, round, whole, &sources, style);
    return style;
}

static bool run_batch(struct text_stage *self, struct round *round, struct text_style style,
                      struct error *error)
{
    struct mark mark = mark_now(round);
    if (!round_execute_for_news(round, error))
        return false;
    double effort = yield_since(round, mark).effort;
    if (!(style.form == FORM_PACKED ? packs_evaluate(self->drafter.packs, round, error)
                                    : round_evaluate(round, error)))
        return false;
    struct yield result = {effort, yield_since(round, mark).reward};
    double memory = (double)mark.effort * STYLE_MEMORY_PERCENT / 100;
    bandit_learn(&self->forms, style.form, result, memory);
    bandit_learn(&self->last_changes, style.edits_characters, result, memory);
    return true;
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
        struct text_style style = fill_batch(self, round);
        if (!round->batch->count)
            break;
        if (!run_batch(self, round, style, error))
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
    struct other_work work = round_begin_other_work(round);
    bool ok = true;
    while (ok && self->visited < round->corpus->count && !runner_is_done(runner) &&
           (double)(runner_effort(runner) - work.began) < length && settle(self, round)) {
        struct round visit = *round;
        visit.entry = round->corpus->entries[self->visited++];
        ok = study(self, &visit, error);
        struct notes notes = *notes_on(self, visit.entry);
        double patience = notes.has_failed ? 0 : VISIT_RUNS * runner_mean_effort(runner);
        if (ok && notes.size && can_run(&visit))
            ok = recombine(self, &visit, patience, error);
    }
    round_end_other_work(round, work);
    return ok;
}

// How many times as well as havoc the stage has lately paid.
static double advantage(const struct text_stage *self, const struct round *round)
{
    double ratio = yield_ratio(self->yield, round->evaluator->host->havoc_yield);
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
    yield_add_recent(&self->yield, yield_since(round, mark), mark.effort);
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
    text_drafter_close(&self->drafter);
}

struct stage *text_stage(const struct autodict *autodict)
{
    static const struct entry_data_type notes_type = {.size = sizeof(struct notes)};
    struct text_stage *self = allocate(1, sizeof *self);
    self->stage = (struct stage){{watch, close_stage, .data_type = &notes_type}, "text", run};
    self->autodict = autodict;
    text_drafter_open(&self->drafter);
    self->modules.min_edges = MIN_MODULE_EDGES;
    self->time_budget.percent = TEXT_PERCENT;
    return &self->stage;
}
