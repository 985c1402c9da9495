#include <stdio.h>
#include <sys/param.h>

#include "experiment.h"
#include "fuzz/cmplog.h"
#include "fuzz/neuzz/drafts.h"

enum {
    PUSHES_PER_GROUP = 2 * UINT8_MAX,
    MAX_BARREN_ROUNDS = 1000, // in a row, on entries that give the host nothing to mutate
};

// Each step of each group, each cut and each insertion has the same chance.
static struct mutation draw_from_gradient(struct experiment *experiment)
{
    const struct byte_gradient *bytes = experiment->gradients;
    uint32_t count = experiment->gradient_count, places = MIN(count, RESIZED_BYTES), groups = 1;
    while ((uint32_t)FIRST_GROUP << (groups - 1) < count)
        groups++;
    uint32_t draw = random_below(&experiment->random, 2 * places + groups * PUSHES_PER_GROUP);
    if (draw < 2 * places)
        return (struct mutation){draw % 2 ? MUTATION_CUT : MUTATION_INSERTION,
                                 .bytes = bytes + draw / 2};

    draw -= 2 * places;
    uint32_t end = (uint32_t)FIRST_GROUP << draw / PUSHES_PER_GROUP;
    uint32_t first = end > FIRST_GROUP ? end / 2 : 0;
    int distance = 1 + (int)(draw % PUSHES_PER_GROUP / 2);
    return (struct mutation){MUTATION_PUSH, bytes + first, MIN(end, count) - first,
                             .distance = draw % 2 ? distance : -distance};
}

// One that changes the entry if nothing is protected. `taint` is NULL for NEUZZ.
static struct mutation draw_mutation(struct experiment *experiment, const struct taint *taint,
                                     const struct round *round)
{
    for (;;) {
        struct mutation mutation = taint ? (struct mutation){MUTATION_GUIDED, .taint = taint}
                                         : draw_from_gradient(experiment);
        mutation.random.state = random_next(&experiment->random);
        struct input mutant = mutant_under(RULE_NONE, &mutation, NULL, round);
        if (!inputs_are_equal(mutant, entry_input(round->entry)))
            return mutation;
    }
}

static bool compare_rules(struct experiment *experiment, const struct taint *taint,
                          struct round *round, struct error *error)
{
    struct tally *tally = &experiment->tally;
    tally->entry = entry_input(round->entry);
    tally->entry_is_valid = experiment->valid[round->entry->id];
    struct byte_report authors = {0};
    bool ok = analyse(&authors, round, error);
    for (uint32_t i = 0; ok && i < experiment->design.mutants; i++) {
        struct mutation mutation = draw_mutation(experiment, taint, round);
        for (enum rule rule = 0; ok && rule < RULE_COUNT; rule++)
            ok = tally_add(tally, rule, mutant_under(rule, &mutation, &authors, round), error);
    }
    byte_report_close(&authors);
    return ok && tally_flush(tally, error);
}

static bool follow_gradient(struct experiment *experiment, struct round *round, struct error *error)
{
    struct surrogate *surrogate = &experiment->surrogate;
    uint32_t label = random_below(round->random, surrogate->network.outputs);
    experiment->gradient_count = surrogate_gradients(surrogate, entry_input(round->entry), label,
                                                     round->random, experiment->gradients);
    return compare_rules(experiment, NULL, round, error);
}

static bool follow_taint(struct experiment *experiment, struct round *round, bool *is_barren,
                         struct error *error)
{
    uint32_t size = round->entry->size;
    uint32_t from = random_below(round->random, size) / TAINT_WINDOW * TAINT_WINDOW;
    struct byte_range window = {from, MIN(from + TAINT_WINDOW, size)};
    struct operand_log log = cmplog_of(round, entry_input(round->entry));
    struct taint *taint = taint_open(log, &experiment->met, window, round->random);
    bool ok = taint->matcher.count == 0 || taint_infer(taint, round, error);
    round->timeouts = 0; // or they would cut the analysis short
    *is_barren = taint->total_weight == 0;
    ok = ok && (*is_barren || compare_rules(experiment, taint, round, error));
    taint_close(taint);
    operand_log_free(log);
    return ok;
}

static bool run_round(struct experiment *experiment, struct error *error)
{
    for (int i = 0; i < MAX_BARREN_ROUNDS; i++) {
        struct round round =
            round_on(experiment, random_below(&experiment->random, experiment->entry_count));
        if (experiment->design.is_neuzz)
            return follow_gradient(experiment, &round, error);
        bool is_barren;
        if (!follow_taint(experiment, &round, &is_barren, error))
            return false;
        if (!is_barren)
            return true;
    }
    return fail(error, "no untouched branch depends on the corpus's bytes");
}

bool run_trial(struct experiment *experiment, struct error *error)
{
    static const char *const names[RULE_COUNT] = {"none", "equation", "ours", "lock", "authors"};
    tally_reset(&experiment->tally, &experiment->coverage);
    for (uint32_t i = 0; i < experiment->design.rounds; i++)
        if (!run_round(experiment, error))
            return false;
    for (enum rule rule = 0; rule < RULE_COUNT; rule++) {
        const struct counts *counts = &experiment->tally.counts[rule];
        printf("trial %s %u %u %u %u %u %u %u\n", names[rule], counts->changed.all,
               counts->changed.valid, counts->unchanged.all, counts->unchanged.valid,
               counts->of_valid.all, counts->of_valid.valid,
               counts->coverage.edges - experiment->coverage.edges);
    }
    return true;
}
