#include "fuzz/neuzz/examples.h"

#include <criterion/criterion.h>
#include <stdlib.h>

#include "base/memory.h"

#define EDGES(...)                                                                                 \
    (struct edge_set)                                                                              \
    {                                                                                              \
        (struct edge_hit[]){__VA_ARGS__}, COUNT_OF(((struct edge_hit[]){__VA_ARGS__}))             \
    }

static struct example text(const char *string)
{
    return (struct example){(const uint8_t *)string, (uint32_t)strlen(string)};
}

Test(examples, equal_edges_share_a_label_and_constant_ones_get_none)
{
    struct examples examples = {0};
    examples_add(&examples, text("a"), EDGES({0, 1}, {2, 1}, {5, 9}));
    examples_add(&examples, text("b"), EDGES({0, 1}, {7, 1}));
    examples_add(&examples, text("c"), EDGES({0, 1}, {2, 1}, {5, 1}, {7, 1}));
    examples_choose_labels(&examples, &(struct random){0});
    cr_assert_eq(examples.label_count, 2);
    for (uint32_t i = 0; i < 3; i++) {
        cr_expect_eq(examples_label(&examples, i, 0), i != 1);
        cr_expect_eq(examples_label(&examples, i, 1), i != 0);
    }
    examples_close(&examples);
}

Test(examples, features_are_the_varying_bytes_centred_and_padded_with_zeros)
{
    struct examples examples = {0};
    examples_add(&examples, text("Ma="), (struct edge_set){0});
    examples_add(&examples, text("Mc=\xff"), (struct edge_set){0});
    struct features features;
    features_choose(&features, &examples);
    cr_assert_eq(features.count, 2);
    cr_expect(features.offsets[0] == 3 && features.offsets[1] == 1);

    float values[2];
    features_extract(&features, examples.items[0], values);
    cr_expect_float_eq(values[0], -0.5, 1e-6);
    cr_expect_float_eq(values[1], -1.0 / 255, 1e-6);
    examples_close(&examples);
}

Test(examples, long_inputs_and_many_edges_stay_within_the_limits)
{
    enum {
        SIZE = 1 << 20,
        COUNT = 64,
        EDGE_COUNT = 5000,
    };
    struct random random = {1};
    uint8_t *noise = allocate(SIZE + COUNT, 1);
    for (size_t i = 0; i < SIZE + COUNT; i++)
        noise[i] = (uint8_t)random_next(&random);
    struct examples examples = {0};
    for (size_t i = 0; i < COUNT; i++) {
        struct edge_hit hits[EDGE_COUNT];
        uint32_t count = 0;
        for (uint32_t id = 0; id < EDGE_COUNT; id++)
            if (random_one_in(&random, 2))
                hits[count++] = (struct edge_hit){id, 1};
        examples_add(&examples, (struct example){noise + i, SIZE}, (struct edge_set){hits, count});
    }
    examples_choose_labels(&examples, &random);
    struct features features;
    features_choose(&features, &examples);
    cr_expect_eq(examples.label_count, MAX_LABELS);
    cr_expect_eq(features.count, MAX_FEATURES);
    examples_close(&examples);
    free(noise);
}
