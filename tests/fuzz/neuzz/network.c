#include <criterion/criterion.h>
#include <glob.h>
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "fuzz/neuzz/trainer.h"

enum {
    INPUTS = 7,
    UNITS = 19,
    OUTPUTS = 5,
    ROWS = 3,
};

// Small, so that few nudges cross the kink of a unit, yet far above a float's rounding.
static const float nudge = 1e-3F, tolerance = 2e-3F;

struct fixture {
    struct blas blas;
    struct network network;
    float values[ROWS * INPUTS], labels[ROWS * OUTPUTS];
};

static void open_blas(struct blas *blas)
{
    struct error error;
    if (!blas_open(blas, &error))
        cr_skip_test("%s", error.message);
}

static void fixture_open(struct fixture *fixture, uint64_t seed)
{
    struct random random = {seed};
    open_blas(&fixture->blas);
    network_open(&fixture->network, &fixture->blas, INPUTS, UNITS, OUTPUTS, &random);
    for (size_t i = 0; i < UNITS; i++)
        fixture->network.hidden.biases[i] = (float)random_fraction(&random) - 0.5F;
    for (size_t i = 0; i < COUNT_OF(fixture->values); i++)
        fixture->values[i] = 2 * (float)random_fraction(&random) - 1;
    for (size_t i = 0; i < COUNT_OF(fixture->labels); i++)
        fixture->labels[i] = random_one_in(&random, 2);
}

static void fixture_close(struct fixture *fixture)
{
    network_close(&fixture->network);
    blas_close(&fixture->blas);
}

// A bit for each unit that the last pass turned on. Where this changes there is no derivative.
static uint64_t lit_units(const struct network *network, uint32_t rows)
{
    uint64_t lit = 0;
    for (size_t i = 0; i < (size_t)rows * UNITS; i++)
        lit |= (uint64_t)(network->activations[i] > 0) << i;
    return lit;
}

// Compares a derivative with the central difference. Returns whether that was a real check.
static bool check_slope(double slope, const double values[2], const uint64_t lit[2])
{
    if (lit[0] != lit[1])
        return false;
    cr_assert_float_eq(slope, (values[1] - values[0]) / (2 * nudge), tolerance);
    return fabs(slope) > 10 * tolerance;
}

Test(network, the_gradient_by_the_input_matches_finite_differences)
{
    size_t checked = 0;
    for (uint64_t seed = 0; seed < 50; seed++) {
        struct fixture fixture;
        fixture_open(&fixture, seed);
        struct matrix example = {fixture.values, 1, INPUTS, false};
        uint32_t output = (uint32_t)(seed % OUTPUTS);
        float gradient[INPUTS];
        network_gradient(&fixture.network, example, output, gradient);
        for (size_t i = 0; i < INPUTS; i++) {
            float value = fixture.values[i];
            double logits[2];
            uint64_t lit[2];
            for (size_t side = 0; side < 2; side++) {
                fixture.values[i] = value + (side ? nudge : -nudge);
                network_predict(&fixture.network, example);
                logits[side] = fixture.network.logits[output];
                lit[side] = lit_units(&fixture.network, 1);
            }
            fixture.values[i] = value;
            checked += check_slope(gradient[i], logits, lit);
        }
        fixture_close(&fixture);
    }
    cr_assert_gt(checked, 250);
}

Test(network, the_gradient_by_the_weights_matches_finite_differences)
{
    struct fixture fixture;
    fixture_open(&fixture, 1);
    struct network *network = &fixture.network;
    struct matrix batch = {fixture.values, ROWS, INPUTS, false};
    float *gradient = allocate(network->parameter_count, sizeof *gradient);
    float *unused = allocate(network->parameter_count, sizeof *unused);
    network_backpropagate(network, batch, fixture.labels, gradient);

    size_t checked = 0;
    for (size_t i = 0; i < network->parameter_count; i++) {
        float value = network->parameters[i];
        double losses[2];
        uint64_t lit[2];
        for (size_t side = 0; side < 2; side++) {
            network->parameters[i] = value + (side ? nudge : -nudge);
            losses[side] = network_backpropagate(network, batch, fixture.labels, unused);
            lit[side] = lit_units(network, ROWS);
        }
        network->parameters[i] = value;
        checked += check_slope(gradient[i], losses, lit);
    }
    cr_assert_gt(checked, network->parameter_count / 3);
    free(gradient);
    free(unused);
    fixture_close(&fixture);
}

enum {
    LESSON_EXAMPLES = 256,
    LESSON_SIZE = 32,
    TELLING_BYTE = 21,
};

// Random inputs, of which those with a low TELLING_BYTE hit the one edge.
static struct examples *make_lesson(uint8_t data[][LESSON_SIZE], struct random *random)
{
    struct examples *examples = allocate(1, sizeof *examples);
    struct edge_hit hit = {3, 1};
    for (size_t i = 0; i < LESSON_EXAMPLES; i++) {
        for (size_t at = 0; at < LESSON_SIZE; at++)
            data[i][at] = (uint8_t)random_next(random);
        examples_add(examples, (struct example){data[i], LESSON_SIZE},
                     (struct edge_set){&hit, data[i][TELLING_BYTE] < 100});
    }
    examples_choose_labels(examples, random);
    return examples;
}

Test(network, training_finds_the_byte_that_decides_an_edge_and_its_direction)
{
    struct random random = {1};
    struct blas blas;
    open_blas(&blas);
    uint8_t data[LESSON_EXAMPLES][LESSON_SIZE];
    struct examples *examples = make_lesson(data, &random);
    struct features features;
    features_choose(&features, examples);
    struct network network;
    network_open(&network, &blas, features.count, 256, examples->label_count, &random);

    struct trainer trainer;
    trainer_open(&trainer, &network, examples, &features, 30, &random);
    double first_loss = trainer_step(&trainer);
    double loss = first_loss;
    while (!trainer_is_done(&trainer))
        loss = trainer_step(&trainer);
    cr_expect_eq(trainer.epochs, 30);
    cr_expect_lt(loss, first_loss / 2);

    float values[LESSON_SIZE];
    float gradient[LESSON_SIZE];
    features_extract(&features, examples->items[0], values);
    network_gradient(&network, (struct matrix){values, 1, LESSON_SIZE, false}, 0, gradient);
    size_t steepest = 0;
    for (size_t i = 0; i < LESSON_SIZE; i++)
        if (fabsf(gradient[i]) > fabsf(gradient[steepest]))
            steepest = i;
    cr_expect_eq(features.offsets[steepest], TELLING_BYTE);
    cr_expect_lt(gradient[steepest], 0);

    trainer_close(&trainer);
    network_close(&network);
    examples_close(examples);
    free(examples);
    blas_close(&blas);
}

static size_t count_threads(void)
{
    glob_t tasks;
    cr_assert_eq(glob("/proc/self/task/*", 0, NULL, &tasks), 0);
    size_t count = tasks.gl_pathc;
    globfree(&tasks);
    return count;
}

Test(blas, starts_no_threads_and_leaves_the_environment_as_it_was)
{
    setenv("OPENBLAS_NUM_THREADS", "4", true);
    unsetenv("OPENBLAS_CORETYPE");
    size_t threads = count_threads();
    struct blas blas;
    open_blas(&blas);
    cr_expect_leq(count_threads(), threads);
    cr_expect_str_eq(getenv("OPENBLAS_NUM_THREADS"), "4");
    cr_expect_null(getenv("OPENBLAS_CORETYPE"));
    blas_close(&blas);
}
