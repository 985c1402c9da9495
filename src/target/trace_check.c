#include "target/trace_check.h"

#include "base/random.h"

enum {
    // Inputs. Each is run five times, and a broken capture shows on the first.
    SAMPLE_SIZE = 16
};

_Static_assert((int)SAMPLE_SIZE <= (int)BATCH_MAX_INPUTS, "a sample is one batch");

// A whole run, from the entry point on. The sums are the same wherever the snapshot divides it.
struct summary {
    struct run run;
    uint64_t branches, fingerprint;
};

static uint64_t mix(uint64_t state, struct location location)
{
    return scramble(state ^ ((uint64_t)location.module << 48 | location.address));
}

static void add_edges(struct summary *summary, const struct edge_table *table, struct edge_set set)
{
    for (uint32_t i = 0; i < set.count; i++) {
        struct edge edge = table->edges[set.hits[i].id];
        summary->fingerprint += mix(mix(0, edge.from), edge.to) * set.hits[i].count;
        summary->branches += set.hits[i].count;
    }
}

static bool summarise(struct edge_source source, struct request request, const struct input *inputs,
                      size_t count, struct summary *summaries, struct error *error)
{
    struct run runs[SAMPLE_SIZE];
    if (!executor_run(source.executor, request, inputs, count, runs, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        summaries[i] = (struct summary){.run = runs[i]};
        add_edges(&summaries[i], source.edges, source.executor->startup_edges);
        add_edges(&summaries[i], source.edges, runs[i].edges);
    }
    return true;
}

static bool same(const struct summary *a, const struct summary *b)
{
    return a->run.outcome == b->run.outcome && a->run.code == b->run.code &&
           a->fingerprint == b->fingerprint;
}

static bool explain(const struct summary *wanted, const struct summary *seen, struct error *why)
{
    if (seen->run.outcome == OUTCOME_LOST)
        return fail(why, "a run was lost: %s",
                    seen->run.why_lost ? seen->run.why_lost : "interrupted");
    if (seen->run.outcome != wanted->run.outcome || seen->run.code != wanted->run.code)
        return fail(why, "a run ends differently");
    return fail(why, "a run's edges differ (%lu branches against %lu)", seen->branches,
                wanted->branches);
}

bool trace_check(struct edge_source reference, struct edge_source candidate, struct request request,
                 const struct input *inputs, size_t count, struct agreement *agreement,
                 struct error *why_not)
{
    struct input sample[SAMPLE_SIZE];
    size_t size = count < SAMPLE_SIZE ? count : SAMPLE_SIZE;
    for (size_t i = 0; i < size; i++)
        sample[i] = inputs[i * count / size];

    request.raw_exits = true;

    // Each back end's first pass brings out late libraries.
    struct summary wanted[SAMPLE_SIZE] = {0}, seen[SAMPLE_SIZE] = {0};
    for (int pass = 1; size && pass <= 3; pass++)
        if (!summarise(reference, request, sample, size, pass == 3 ? seen : wanted, why_not))
            return false;
    *agreement = (struct agreement){0};
    for (size_t i = 0; i < size; i++) {
        if (wanted[i].run.outcome != OUTCOME_EXIT || !same(&wanted[i], &seen[i]))
            continue;
        agreement->branches += wanted[i].branches;
        sample[agreement->inputs] = sample[i];
        wanted[agreement->inputs++] = wanted[i];
    }
    if (!agreement->branches)
        return fail(why_not, "no input gives the same edges twice, so there is nothing to compare");

    for (int pass = 1; pass <= 2; pass++)
        if (!summarise(candidate, request, sample, agreement->inputs, seen, why_not))
            return false;
    for (size_t i = 0; i < agreement->inputs; i++)
        if (!same(&wanted[i], &seen[i]))
            return explain(&wanted[i], &seen[i], why_not);
    return true;
}
