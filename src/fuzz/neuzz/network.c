#include "fuzz/neuzz/network.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

// Beyond this a sigmoid is as good as 0 or 1, and going on would breed slow denormal numbers.
static const float max_logit = 15;

static size_t layer_size(uint32_t inputs, uint32_t units)
{
    return ((size_t)inputs + 1) * units;
}

static struct layer make_layer(float *parameters, uint32_t inputs, uint32_t units,
                               struct random *random)
{
    size_t weights = (size_t)inputs * units;
    double limit = sqrt(6.0 / (inputs + units));
    for (size_t i = 0; i < weights; i++)
        parameters[i] = (float)((2 * random_fraction(random) - 1) * limit);
    return (struct layer){{parameters, units, inputs, false}, parameters + weights};
}

void network_open(struct network *network, const struct blas *blas, uint32_t inputs, uint32_t units,
                  uint32_t outputs, struct random *random)
{
    size_t count = layer_size(inputs, units) + layer_size(units, outputs);
    *network = (struct network){
        .blas = blas,
        .inputs = inputs,
        .units = units,
        .outputs = outputs,
        .parameters = allocate(count, sizeof(float)),
        .parameter_count = count,
        .activations = allocate((size_t)NETWORK_MAX_ROWS * units, sizeof(float)),
        .logits = allocate((size_t)NETWORK_MAX_ROWS * outputs, sizeof(float)),
        .slopes = allocate((size_t)NETWORK_MAX_ROWS * units, sizeof(float)),
    };
    network->hidden = make_layer(network->parameters, inputs, units, random);
    network->output =
        make_layer(network->parameters + layer_size(inputs, units), units, outputs, random);
}

void network_close(struct network *network)
{
    free(network->parameters);
    free(network->activations);
    free(network->logits);
    free(network->slopes);
    *network = (struct network){0};
}

static void apply_layer(const struct blas *blas, struct layer layer, struct matrix in, float *out)
{
    blas_multiply(blas, in, transpose(layer.weights), out);
    for (uint32_t row = 0; row < in.rows; row++)
        for (uint32_t unit = 0; unit < layer.weights.rows; unit++)
            *out++ += layer.biases[unit];
}

static struct matrix by_unit(const struct network *network, float *cells, uint32_t rows)
{
    return (struct matrix){cells, rows, network->units, false};
}

void network_predict(struct network *network, struct matrix features)
{
    float *activations = network->activations;
    apply_layer(network->blas, network->hidden, features, activations);
    for (size_t i = 0; i < (size_t)features.rows * network->units; i++)
        activations[i] = activations[i] > 0 ? activations[i] : 0;
    apply_layer(network->blas, network->output, by_unit(network, activations, features.rows),
                network->logits);
}

// Nothing flows back through a unit that was off.
static struct matrix rectify_slopes(struct network *network, uint32_t rows)
{
    for (size_t i = 0; i < (size_t)rows * network->units; i++)
        network->slopes[i] = network->activations[i] > 0 ? network->slopes[i] : 0;
    return by_unit(network, network->slopes, rows);
}

void network_gradient(struct network *network, struct matrix example, uint32_t output,
                      float *gradient)
{
    network_predict(network, example);
    memcpy(network->slopes, network->output.weights.cells + (size_t)output * network->units,
           network->units * sizeof(float));
    blas_multiply(network->blas, rectify_slopes(network, 1), network->hidden.weights, gradient);
}

// Writes the derivatives by a layer's weights and then by its biases, and returns their end.
static float *differentiate_layer(const struct blas *blas, struct matrix in, struct matrix slopes,
                                  float *gradient)
{
    blas_multiply(blas, transpose(slopes), in, gradient);
    float *by_bias = gradient + (size_t)slopes.columns * in.columns;
    memset(by_bias, 0, slopes.columns * sizeof(float));
    for (size_t row = 0; row < slopes.rows; row++)
        for (size_t unit = 0; unit < slopes.columns; unit++)
            by_bias[unit] += slopes.cells[row * slopes.columns + unit];
    return by_bias + slopes.columns;
}

// Turns the logits into the loss's derivatives by them, and returns the loss.
static double score_logits(struct matrix logits, const float *labels)
{
    double loss = 0;
    for (size_t i = 0; i < (size_t)logits.rows * logits.columns; i++) {
        float logit = fminf(fmaxf(logits.cells[i], -max_logit), max_logit);
        float odds_against = expf(-logit);
        loss += log1pf(odds_against) + (1 - labels[i]) * logit;
        logits.cells[i] = (1 / (1 + odds_against) - labels[i]) / (float)logits.rows;
    }
    return loss / logits.rows;
}

double network_backpropagate(struct network *network, struct matrix features, const float *labels,
                             float *gradient)
{
    const struct blas *blas = network->blas;
    uint32_t rows = features.rows;
    network_predict(network, features);
    struct matrix errors = {network->logits, rows, network->outputs, false};
    double loss = score_logits(errors, labels);

    blas_multiply(blas, errors, network->output.weights, network->slopes);
    gradient = differentiate_layer(blas, features, rectify_slopes(network, rows), gradient);
    differentiate_layer(blas, by_unit(network, network->activations, rows), errors, gradient);
    return loss;
}
