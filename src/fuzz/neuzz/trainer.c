#include "fuzz/neuzz/trainer.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"

enum {
    // Parameters times steps. The largest network gets six epochs of a full set of examples.
    MAX_UPDATES = 2000 * 1000 * 1000,
    MAX_STEPS = 512,   // by 700, the momentum of a unit that is always off would be denormal
    DECAY_EPOCHS = 10, // NEUZZ's schedule, with the two figures below
};
static const float first_rate = 0.001F, rate_decay = 0.7F;

// Adam's customary figures.
static const float momentum_decay = 0.9F, variance_decay = 0.999F, epsilon = 1e-7F;

// Most labels are rare. Starting from their odds saves the epochs that learning those would take.
static void guess_biases(struct network *network, const struct examples *examples)
{
    for (uint32_t label = 0; label < examples->label_count; label++) {
        uint32_t hits = 0;
        for (uint32_t i = 0; i < examples->count; i++)
            hits += examples_label(examples, i, label);
        network->output.biases[label] = logf((float)hits / (float)(examples->count - hits));
    }
}

void trainer_open(struct trainer *trainer, struct network *network, const struct examples *examples,
                  const struct features *features, uint32_t epochs, struct random *random)
{
    size_t count = network->parameter_count;
    uint32_t wanted = epochs * howmany(examples->count, NETWORK_MAX_ROWS);
    uint32_t affordable = (uint32_t)MIN(MAX_UPDATES / count, MAX_STEPS);
    *trainer = (struct trainer){
        .network = network,
        .examples = examples,
        .features = features,
        .random = random,
        .step_limit = MIN(wanted, affordable),
        .batch_features = allocate((size_t)NETWORK_MAX_ROWS * network->inputs, sizeof(float)),
        .batch_labels = allocate((size_t)NETWORK_MAX_ROWS * network->outputs, sizeof(float)),
        .gradient = allocate(count, sizeof(float)),
        .momentum = allocate(count, sizeof(float)),
        .variance = allocate(count, sizeof(float)),
    };
    for (uint32_t i = 0; i < examples->count; i++)
        trainer->order[i] = i;
    guess_biases(network, examples);
}

void trainer_close(struct trainer *trainer)
{
    free(trainer->batch_features);
    free(trainer->batch_labels);
    free(trainer->gradient);
    free(trainer->momentum);
    free(trainer->variance);
}

// One of the examples that this epoch has not had yet.
static uint32_t draw_example(struct trainer *trainer)
{
    uint32_t count = trainer->examples->count;
    uint32_t *next = &trainer->order[trainer->cursor];
    uint32_t *drawn = next + random_below(trainer->random, count - trainer->cursor);
    uint32_t example = *drawn;
    *drawn = *next;
    *next = example;
    if (++trainer->cursor == count) {
        trainer->cursor = 0;
        trainer->epochs++;
    }
    return example;
}

static struct matrix fill_batch(struct trainer *trainer)
{
    const struct examples *examples = trainer->examples;
    struct matrix batch = {trainer->batch_features, MIN(examples->count, NETWORK_MAX_ROWS),
                           trainer->features->count, false};
    float *labels = trainer->batch_labels;
    for (size_t row = 0; row < batch.rows; row++) {
        uint32_t example = draw_example(trainer);
        features_extract(trainer->features, examples->items[example],
                         batch.cells + row * batch.columns);
        for (uint32_t label = 0; label < examples->label_count; label++)
            *labels++ = examples_label(examples, example, label);
    }
    return batch;
}

static void descend(struct trainer *trainer, float rate)
{
    float *restrict parameters = trainer->network->parameters;
    float *restrict momentum = trainer->momentum;
    float *restrict variance = trainer->variance;
    const float *restrict gradient = trainer->gradient;
    size_t count = trainer->network->parameter_count;
    for (size_t i = 0; i < count; i++) {
        momentum[i] += (1 - momentum_decay) * (gradient[i] - momentum[i]);
        variance[i] += (1 - variance_decay) * (gradient[i] * gradient[i] - variance[i]);
        parameters[i] -= rate * momentum[i] / (sqrtf(variance[i]) + epsilon);
    }
}

double trainer_step(struct trainer *trainer)
{
    uint32_t decays = trainer->epochs / DECAY_EPOCHS;
    struct matrix batch = fill_batch(trainer);
    double loss =
        network_backpropagate(trainer->network, batch, trainer->batch_labels, trainer->gradient);

    // Both averages start at 0, and this makes up for it.
    float step = (float)++trainer->steps;
    float correction = sqrtf(1 - powf(variance_decay, step)) / (1 - powf(momentum_decay, step));
    descend(trainer, first_rate * powf(rate_decay, (float)decays) * correction);
    return loss;
}
