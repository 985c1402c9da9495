#include <string.h>

#include "base/memory.h"
#include "fuzz/entry_fields.h"
#include "fuzz/probes.h"
#include "fuzz/stages/stages.h"
#include "fuzz/time_budget.h"
#include "truzz/protection.h"

enum {
    // For one entry. That isolates a few dozen checked bytes in kilobytes; where nearly every byte
    // matters, as in compressed data, more probes would only repeat the coarse answer.
    MAX_PROBES = 512,
    ANALYSIS_GRANT = 16384, // executions; an entry that finds the budget spent waits a round
    ANALYSIS_PERCENT = 10,
};

enum {
    THRIFTY_PERCENT = 4,    // of the campaign's effort
    OWN_ANALYSIS_EDGES = 8, // an entry with so many new ones may have new checks as well
    // A size or a count that is inverted can make a run take a thousand times as long.
    SLOW_FACTOR = 8,
    SLOW_MARGIN = 20000, // branches
};

struct analysis_stage {
    struct stage stage;
    struct budget budget;
    struct time_budget time_budget; // of a thrifty one
};

static void protect(struct round *round, const float *fitness)
{
    const struct analysis_options *options = &round->options->analysis;
    struct entry *entry = round->entry;
    uint8_t *protection = allocate(entry->size, 1);
    uint32_t protected_bytes = 0;
    for (uint32_t i = 0; i < entry->size; i++) {
        protection[i] = truzz_odds(truzz_probability(fitness[i], options->floor));
        protected_bytes += fitness[i] > options->threshold;
    }
    corpus_protect(round->corpus, entry, protection, protected_bytes);
}

static bool run_probes(struct round *round, struct probes *probes, struct budget *budget,
                       struct error *error)
{
    uint64_t limit = budget->spent + MAX_PROBES;
    while (budget->spent < limit && !round_is_over(round) &&
           probes_fill(probes, round->batch, round_origin(round))) {
        budget->spent += round->batch->count;
        if (!round_execute(round, error))
            return false;
        probes_digest(probes, round->batch);
        if (!round_evaluate(round, error))
            return false;
    }
    return true;
}

static bool probe(struct round *round, struct budget *budget, bool shuns_slow, struct error *error)
{
    if (budget_left(budget, round) == 0)
        return true;

    struct run run;
    if (!round_run_entry(round, &run, error))
        return false;
    if (run.outcome != OUTCOME_EXIT)
        return true;

    struct probes probes;
    probes_open(&probes, entry_input(round->entry), run.edges, &round->options->analysis);
    probes.is_session = round_has_sessions(round);
    probes.too_slow = shuns_slow ? run.branches * SLOW_FACTOR + SLOW_MARGIN : 0;
    bool ok = run_probes(round, &probes, budget, error);
    if (ok)
        protect(round, probes.dichotomy.fitness);
    probes_close(&probes);
    return ok;
}

// A mutant of a large entry seldom touches a checked byte anyway, and protection would double both
// the entry's memory and the copying for each mutant.
static bool needs_analysis(const struct entry *entry)
{
    return !entry->analysed && !is_large(entry->size);
}

static bool analyse(struct stage *self, struct round *round, struct error *error)
{
    struct analysis_stage *analyser = (struct analysis_stage *)self;
    return !needs_analysis(round->entry) || probe(round, &analyser->budget, false, error);
}

// The parent, if it has been analysed and the entry is likely to have the same layout.
static const struct entry *find_lender(const struct corpus *corpus, const struct entry *entry)
{
    const struct entry *parent = entry->parent == NO_ENTRY ? NULL : corpus->entries[entry->parent];
    return parent && parent->protection && parent->size == entry->size ? parent : NULL;
}

static void protect_by_fields(struct round *round)
{
    struct entry *entry = round->entry;
    uint8_t limit = truzz_odds(1 - round->options->analysis.threshold);
    uint8_t *protection = memset(allocate(entry->size, 1), TRUZZ_UNPROTECTED, entry->size);
    uint32_t protected_bytes = 0;
    FOR_EACH_FIELD (field, entry_fields(entry)) {
        memset(protection + field->at, field->odds, field->size);
        protected_bytes += field->odds < limit ? field->size : 0U;
    }
    corpus_protect(round->corpus, entry, protection, protected_bytes);
}

static bool analyse_thriftily(struct stage *self, struct round *round, struct error *error)
{
    struct analysis_stage *analyser = (struct analysis_stage *)self;
    struct entry *entry = round->entry;
    if (needs_analysis(entry) && entry->fields)
        protect_by_fields(round);
    if (!needs_analysis(entry))
        return true;
    bool affordable = time_budget_has_credit(&analyser->time_budget, round);
    const struct entry *lender = find_lender(round->corpus, entry);
    if (lender && (!affordable || entry->new_edges < OWN_ANALYSIS_EDGES))
        corpus_protect(round->corpus, entry, duplicate(lender->protection, entry->size),
                       lender->protected_bytes);
    if (entry->analysed || !affordable)
        return true;

    struct mark mark = mark_now(round);
    bool ok = probe(round, &analyser->budget, true, error);
    round->timeouts = 0; // the time budget pays for them, and protection keeps havoc from more
    time_budget_settle(&analyser->time_budget, round, mark);
    return ok;
}

static struct stage *make_stage(struct stage stage)
{
    struct analysis_stage analyser = {
        stage, {ANALYSIS_GRANT, ANALYSIS_PERCENT, 0}, {THRIFTY_PERCENT, 0}};
    return duplicate(&analyser, sizeof analyser);
}

struct stage *analysis_stage(void)
{
    return make_stage((struct stage){.name = "analysis", .run = analyse});
}

struct stage *thrifty_analysis_stage(void)
{
    return make_stage((struct stage){.name = "analysis", .run = analyse_thriftily});
}
