#include <criterion/criterion.h>

#include "base/memory.h"
#include "fuzz/mutant.h"
#include "truzz/protection.h"

enum {
    TRIALS = 4000
};

static struct token token = {3, "tok"};
static const struct dictionary dictionary = {&token, 1, 1};

// Bytes count up from 128 and are their own protection. The buffers end at `max_size`, for ASan's
// sake.
static struct mutant make_mutant(struct random *random, uint32_t min, uint32_t size, uint32_t max)
{
    struct mutant mutant = {.data = allocate(max, 1),
                            .protection = allocate(max, 1),
                            .size = size,
                            .min_size = min,
                            .max_size = max,
                            .random = random,
                            .dictionary = &dictionary,
                            .donor = {(const uint8_t *)"donor", 5}};
    for (uint32_t i = 0; i < size; i++)
        mutant.data[i] = mutant.protection[i] = (uint8_t)(128 + i);
    return mutant;
}

static void free_mutant(struct mutant *mutant)
{
    free(mutant->data);
    free(mutant->protection);
}

static bool is_untouched(const struct mutant *mutant, uint32_t size)
{
    for (uint32_t i = 0; i < mutant->size; i++)
        if (mutant->data[i] != 128 + i || mutant->protection[i] != 128 + i)
            return false;
    return mutant->size == size;
}

// After a change of size, each old byte still has its protection and each new one has no
// protection.
static bool protection_followed(const struct mutant *mutant, uint32_t size)
{
    uint32_t fresh = 0;
    for (uint32_t i = 0; i < mutant->size; i++) {
        if (mutant->protection[i] == TRUZZ_UNPROTECTED)
            fresh++;
        else if (mutant->protection[i] != mutant->data[i])
            return false;
    }
    return fresh == (mutant->size > size ? mutant->size - size : 0);
}

static bool is_one_slice_of_the_original(const struct mutant *mutant)
{
    for (uint32_t i = 1; i < mutant->size; i++)
        if (mutant->protection[i] == TRUZZ_UNPROTECTED &&
            mutant->protection[i - 1] == TRUZZ_UNPROTECTED &&
            mutant->data[i] != mutant->data[i - 1] + 1)
            return false;
    return true;
}

Test(mutant, operators_keep_the_bounds_and_move_the_protection)
{
    struct random random = {3};
    for (size_t op = 0; op < havoc_operator_count; op++) {
        const char *name = havoc_operators[op].name;
        size_t changed = 0;
        size_t broken = 0;
        for (int trial = 0; trial < TRIALS; trial++) {
            uint32_t min = 1 + random_below(&random, 4);
            uint32_t size = min + random_below(&random, 30);
            struct mutant mutant =
                make_mutant(&random, min, size, size + random_below(&random, 40));
            bool applied = havoc_operators[op].apply(&mutant);
            changed += !is_untouched(&mutant, size);
            broken += !applied && !is_untouched(&mutant, size);
            broken += mutant.size < min || mutant.size > mutant.max_size;
            broken += mutant.size != size && !protection_followed(&mutant, size);
            broken += strcmp(name, "clone block") == 0 && !is_one_slice_of_the_original(&mutant);
            free_mutant(&mutant);
        }
        cr_assert_eq(broken, 0, "%s", name);
        cr_assert_gt(changed, TRIALS / 5, "%s", name);
    }
}

// How often one operator changes or deletes the middle byte of nine, which has this protection.
static double hit_rate(size_t op, uint8_t protection, struct random *random)
{
    int hits = 0;
    for (int trial = 0; trial < 5 * TRIALS; trial++) {
        struct mutant mutant = make_mutant(random, 1, 9, 9);
        memset(mutant.protection, TRUZZ_UNPROTECTED, 9);
        mutant.protection[4] = protection;
        havoc_operators[op].apply(&mutant);
        hits += mutant.size == 9 ? mutant.data[4] != 132 : !memchr(mutant.data, 132, mutant.size);
        free_mutant(&mutant);
    }
    return hits / (5.0 * TRIALS);
}

Test(mutant, every_operator_spares_a_byte_in_proportion_to_its_protection)
{
    struct random random = {4};
    for (size_t op = 0; op < havoc_operator_count; op++) {
        double plain = hit_rate(op, TRUZZ_UNPROTECTED, &random);
        double guarded = hit_rate(op, truzz_odds(0.25F), &random);
        cr_assert_float_eq(guarded, plain / 4, plain / 20 + 1e-9, "%s", havoc_operators[op].name);
    }
}

Test(mutant, operators_start_within_the_radius_and_resize_only_if_they_say_so)
{
    struct random random = {1};
    for (size_t i = 0; i < havoc_operator_count * TRIALS / 8; i++) {
        const struct havoc_operator *op = &havoc_operators[i % havoc_operator_count];
        struct mutant mutant = make_mutant(&random, 1, 100, 120);
        mutant.focus = 14;
        mutant.radius = 4;
        uint32_t first = 0;
        bool applied = op->apply(&mutant);
        while (first < mutant.size && first < 100 && mutant.data[first] == 128 + first)
            first++;
        // A block too long to start in the window goes anywhere.
        bool is_long = op->traits & OPERATOR_ON_BLOCKS;
        if ((!is_long && first < 100 && (first < 10 || first >= 18 + 8)) ||
            (applied && (mutant.size != 100) != (op->traits & OPERATOR_RESIZES)))
            cr_assert_fail("%s changed byte %u", op->name, first);
        free_mutant(&mutant);
    }
}
