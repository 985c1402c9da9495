#include "rules.h"

#include "fuzz/greyone/guided.h"
#include "fuzz/neuzz/drafts.h"
#include "fuzz/stages/stages.h"
#include "truzz/protection.h"

enum {
    AUTHORS_MIN_INTERVAL = 3 // bytes
};

// A stage of its own has a full budget, so that no entry goes without.
bool analyse(struct byte_report *authors, struct round *round, struct error *error)
{
    struct stage *stage = analysis_stage();
    bool ok = stage->run(stage, round, error);
    part_free(&stage->part);

    struct analysis_options options = round->options->analysis;
    options.min_interval = AUTHORS_MIN_INTERVAL;
    struct request request = {.timeout_ms = runner_timeout_ms(round->runner)};
    return ok && byte_report_open(authors, round->runner->setup.executor, request,
                                  entry_input(round->entry), &options, error);
}

static void draft(const struct mutation *mutation, struct round *round)
{
    switch (mutation->kind) {
    case MUTATION_PUSH:
        draft_push(round, mutation->bytes, mutation->count, mutation->distance);
        break;
    case MUTATION_CUT:
        draft_cut(round, mutation->bytes->offset);
        break;
    case MUTATION_INSERTION:
        draft_insertion(round, mutation->bytes->offset);
        break;
    case MUTATION_GUIDED:
        draft_guided(round, mutation->taint, round->entry->data);
        break;
    }
}

// Undoes the changes that protection rejects at this draw. False if the mutant is to be dropped.
static bool protect(uint8_t *data, uint32_t size, const struct mutation *mutation,
                    const struct entry *entry, uint8_t draw)
{
    if (!entry->protection)
        return true;
    if (size != entry->size)
        return truzz_accepts(entry->protection + mutation->bytes->offset,
                             size < entry->size ? entry->size - size : 1, draw);
    for (uint32_t at = 0; at < size; at++)
        if (!truzz_accepts(entry->protection + at, 1, draw))
            data[at] = entry->data[at];
    return true;
}

// On a step along the gradient, a validation byte stays with its fitness as the probability, and
// otherwise gets a random value. On a step against it, the authors' code writes that value to the
// buffer of the other direction, so that the byte always stays.
static void judge_as_authors(uint8_t *data, uint32_t at, bool is_against, const float *fitness,
                             const struct round *round)
{
    if (fitness[at] <= round->options->analysis.threshold)
        return;
    bool stays = is_against || random_fraction(round->random) < fitness[at];
    data[at] = stays ? round->entry->data[at] : (uint8_t)random_below(round->random, 256);
}

// They protect nothing from cuts and insertions. Their GreyOne is not published, and its changes
// have no direction, so each counts as a step along the gradient.
static void protect_as_authors(uint8_t *data, const struct mutation *mutation, const float *fitness,
                               const struct round *round)
{
    if (mutation->kind == MUTATION_PUSH)
        for (uint32_t i = 0; i < mutation->count; i++)
            judge_as_authors(data, mutation->bytes[i].offset, mutation->distance < 0, fitness,
                             round);
    else if (mutation->kind == MUTATION_GUIDED)
        for (uint32_t at = 0; at < round->entry->size; at++)
            if (data[at] != round->entry->data[at])
                judge_as_authors(data, at, false, fitness, round);
}

struct input mutant_under(enum rule rule, const struct mutation *mutation,
                          const struct byte_report *authors, const struct round *round)
{
    struct entry entry = *round->entry;
    struct random random = mutation->random;
    struct round replay = *round;
    replay.entry = &entry;
    replay.random = &random;
    if (rule != RULE_OURS)
        entry.protection = NULL;
    draft(mutation, &replay);

    struct batch *batch = round->batch;
    if (batch->count == 0)
        return entry_input(&entry);
    struct input mutant = batch->inputs[--batch->count];
    uint8_t draw = rule == RULE_LOCK ? truzz_odds(1 - round->options->analysis.threshold)
                                     : (uint8_t)random_below(&random, 256);
    if ((rule == RULE_LOCK || rule == RULE_EQUATION) &&
        !protect(batch->arena, mutant.size, mutation, round->entry, draw))
        return entry_input(&entry);
    if (rule == RULE_AUTHORS)
        protect_as_authors(batch->arena, mutation, authors->fitness, &replay);
    return mutant;
}
