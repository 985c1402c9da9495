#include "fuzz/neuzz/surrogate.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "fuzz/neuzz/trainer.h"

// Entries do not keep their edges, so they run again. They are old news, and are not judged.
static bool add_examples(struct examples *examples, struct round *round, const struct input *inputs,
                         size_t count, struct error *error)
{
    struct run runs[BATCH_MAX_INPUTS];
    if (!runner_run(round->runner, inputs, count, runs, error))
        return false;
    for (size_t i = 0; i < count; i++)
        if (runs[i].outcome == OUTCOME_EXIT)
            examples_add(examples, (struct example){inputs[i].data, inputs[i].size}, runs[i].edges);
    return true;
}

// Every entry has the same chance.
static bool sample_queue(struct examples *examples, struct round *round, struct error *error)
{
    const struct corpus *corpus = round->corpus;
    struct input inputs[BATCH_MAX_INPUTS];
    size_t count = 0;
    size_t wanted = MIN(corpus->count, MAX_EXAMPLES);
    for (size_t id = 0; wanted > 0 && !runner_is_done(round->runner); id++) {
        if (random_below(round->random, (uint32_t)(corpus->count - id)) >= wanted)
            continue;
        inputs[count++] = entry_input(corpus->entries[id]);
        if (--wanted > 0 && count < BATCH_MAX_INPUTS)
            continue;
        if (!add_examples(examples, round, inputs, count, error))
            return false;
        count = 0;
    }
    return true;
}

static bool fit(struct surrogate *surrogate, const struct examples *examples, struct round *round,
                struct error *error)
{
    struct runner *runner = round->runner;
    uint64_t started_us = clock_micros();
    network_open(&surrogate->network, &surrogate->blas, surrogate->features.count, surrogate->units,
                 examples->label_count, round->random);
    struct trainer trainer;
    trainer_open(&trainer, &surrogate->network, examples, &surrogate->features, surrogate->epochs,
                 round->random);
    bool ok = true;
    while (ok && !trainer_is_done(&trainer) && !runner_is_done(runner)) {
        trainer_step(&trainer);
        ok = runner_tick(runner, error);
    }
    if (trainer_is_done(&trainer))
        log_note(runner->setup.log,
                 "trained the network on %u entries in %.1f s: %u bytes, %u labels",
                 examples->count, (double)(clock_micros() - started_us) / 1e6,
                 surrogate->features.count, examples->label_count);
    trainer_close(&trainer);
    return ok;
}

bool surrogate_train(struct surrogate *surrogate, struct round *round, struct error *error)
{
    network_close(&surrogate->network);
    struct examples examples = {0};
    bool ok = sample_queue(&examples, round, error);
    if (ok) {
        examples_choose_labels(&examples, round->random);
        features_choose(&surrogate->features, &examples);
        if (examples.label_count > 0 && surrogate->features.count > 0)
            ok = fit(surrogate, &examples, round, error);
    }
    examples_close(&examples);
    return ok;
}

void surrogate_close(struct surrogate *surrogate)
{
    network_close(&surrogate->network);
    blas_close(&surrogate->blas);
}

static int by_steepness(const void *left, const void *right)
{
    const struct byte_gradient *a = left;
    const struct byte_gradient *b = right;
    float difference = fabsf(a->slope) - fabsf(b->slope);
    bool first = difference != 0 ? difference > 0 : a->offset < b->offset;
    return first ? -1 : 1;
}

// The bytes of which the network knows nothing come last, in any order and with any sign.
static uint32_t add_unknown_bytes(struct byte_gradient *gradients, uint32_t count, uint32_t size,
                                  struct random *random)
{
    bool *listed = allocate(size, sizeof *listed);
    for (uint32_t i = 0; i < count; i++)
        listed[gradients[i].offset] = true;
    while (count < MIN(size, MAX_GRADIENTS)) {
        uint32_t at = random_below(random, size);
        if (!listed[at])
            gradients[count++] =
                (struct byte_gradient){at, random_one_in(random, 2) ? FLT_MIN : -FLT_MIN};
        listed[at] = true;
    }
    free(listed);
    return count;
}

uint32_t surrogate_gradients(struct surrogate *surrogate, struct input input, uint32_t output,
                             struct random *random, struct byte_gradient *gradients)
{
    const struct features *features = &surrogate->features;
    float values[MAX_FEATURES];
    float gradient[MAX_FEATURES];
    features_extract(features, (struct example){input.data, input.size}, values);
    network_gradient(&surrogate->network, (struct matrix){values, 1, features->count, false},
                     output, gradient);

    uint32_t count = 0;
    for (uint32_t i = 0; i < features->count; i++)
        if (features->offsets[i] < input.size && gradient[i] != 0)
            gradients[count++] = (struct byte_gradient){features->offsets[i], gradient[i]};
    qsort(gradients, count, sizeof *gradients, by_steepness);
    return add_unknown_bytes(gradients, count, input.size, random);
}
