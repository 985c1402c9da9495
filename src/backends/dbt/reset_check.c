#include "backends/dbt/reset_check.h"

#include "backends/dbt/translated.h"
#include "base/random.h"

enum {
    // Forks that must all agree on an input before restoring is blamed for a difference.
    CONFIRMATIONS = 24,
};

// Independent of the order of the edges.
static uint64_t fingerprint(const struct run *run)
{
    uint64_t sum = (uint64_t)run->outcome << 32 | (uint32_t)run->code;
    for (uint32_t i = 0; i < run->edges.count; i++)
        sum += scramble((uint64_t)run->edges.hits[i].id << 32 | run->edges.hits[i].count);
    return sum;
}

struct sample {
    struct input inputs[BATCH_MAX_INPUTS];
    uint64_t expected[BATCH_MAX_INPUTS];
    size_t count;
};

static void add(struct sample *sample, struct input input, uint64_t expected)
{
    sample->inputs[sample->count] = input;
    sample->expected[sample->count++] = expected;
}

// Runs the sample, and keeps the inputs that exit. Given `dissenters`, they must also do as they
// did before, and the rest go there.
static bool sift(struct executor *executor, struct request request, struct sample *sample,
                 struct sample *dissenters, struct error *error)
{
    struct run runs[BATCH_MAX_INPUTS];
    size_t count = sample->count;
    if (count && !executor_run(executor, request, sample->inputs, count, runs, error))
        return false;
    sample->count = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t seen = fingerprint(&runs[i]);
        if (dissenters && seen != sample->expected[i])
            add(dissenters, sample->inputs[i], sample->expected[i]);
        else if (runs[i].outcome == OUTCOME_EXIT)
            add(sample, sample->inputs[i], seen);
    }
    return true;
}

// An erratic target can agree with itself a few times by chance. `*found` says whether forks are
// steady on any of the inputs.
static bool find_steady(struct executor *executor, struct request request,
                        const struct sample *inputs, bool *found, struct error *error)
{
    *found = false;
    translated_set_restore(executor, false);
    for (size_t i = 0; i < inputs->count && !*found; i++) {
        struct sample one = {.count = 0}, erratic = {.count = 0};
        add(&one, inputs->inputs[i], inputs->expected[i]);
        for (int pass = 1; pass <= CONFIRMATIONS; pass++)
            if (!sift(executor, request, &one, &erratic, error))
                return false;
        *found = one.count;
    }
    translated_set_restore(executor, true);
    return true;
}

bool reset_check(struct executor *executor, struct request request, const struct input *inputs,
                 size_t count, struct error *error)
{
    struct sample sample = {.count = count < BATCH_MAX_INPUTS ? count : BATCH_MAX_INPUTS};
    for (size_t i = 0; i < sample.count; i++)
        sample.inputs[i] = inputs[i * count / sample.count];

    request.raw_exits = true;

    // The first pass brings out late libraries, and the second is the reference.
    translated_set_restore(executor, false);
    for (int pass = 1; pass <= 2; pass++)
        if (!sift(executor, request, &sample, NULL, error))
            return false;

    // Twice, so that every input follows another.
    struct sample dissenters = {.count = 0};
    bool has_reference = sample.count, differs;
    uint64_t restores = translated_restores(executor);
    translated_set_restore(executor, true);
    for (int pass = 1; pass <= 2; pass++)
        if (!sift(executor, request, &sample, &dissenters, error))
            return false;
    if (!find_steady(executor, request, &dissenters, &differs, error))
        return false;

    bool never_possible = has_reference && translated_restores(executor) == restores;
    if (request_is_stopped(&request) || !(differs || never_possible))
        return true;
    if (differs)
        log_note(translated_log(executor),
                 "restoring in place and forking disagree on the seeds, so "
                 "falling back to --reset fork, which is slower");
    translated_set_restore(executor, false);
    return true;
}
