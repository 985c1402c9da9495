// What the fuzzer does with a map: mutating, and handing it down.
#include <criterion/criterion.h>

#include "base/memory.h"
#include "fields/checksum.h"
#include "fields/inherit.h"
#include "fuzz/mutators/chunks.h"
#include "fuzz/mutators/numbers.h"
#include "sample.h"

static struct token token = {3, "tok"};
static const struct dictionary dictionary = {&token, 1, 1};

static struct mutant mutant_of(struct mapped_input *input, const struct mapped_input *donor,
                               struct random *random)
{
    return (struct mutant){.data = input->data,
                           .size = input->size,
                           .min_size = 1,
                           .max_size = input->max_size,
                           .random = random,
                           .dictionary = &dictionary,
                           .donor = {donor->data, donor->size},
                           .fields = input->map,
                           .own_fields = input->map,
                           .donor_fields = donor->map};
}

Test(mutation, chunk_operators_keep_every_relation_true)
{
    struct random random = {1};
    struct mapped_input donor = sample_open();
    uint32_t applied = 0;
    for (int trial = 0; trial < 20000; trial++) {
        struct mapped_input sample = sample_open();
        struct mutant mutant = mutant_of(&sample, &donor, &random);
        mutant.dictionary = NULL; // a token is written over whatever fields its span has
        applied += mutate_chunks(&mutant);
        checksums_update(sample.map, mutant.data);
        cr_assert(map_fits(sample.map, mutant.size), "trial %d", trial);
        cr_assert(map_is_true(sample.map, (struct input){mutant.data, mutant.size}), "trial %d",
                  trial);
        sample_close(&sample);
    }
    cr_expect_gt(applied, 10000);
    sample_close(&donor);
}

Test(mutation, a_number_operator_changes_one_field_and_nothing_else)
{
    struct random random = {2};
    struct mapped_input original = sample_open();
    uint32_t broken = 0;
    for (int trial = 0; trial < 2000; trial++) {
        struct mapped_input sample = sample_open();
        struct mutant mutant = mutant_of(&sample, &original, &random);
        bool applied = mutate_number(&mutant);
        const struct format_field *changed = NULL;
        for (uint32_t at = 0; at < original.size; at++) {
            if (sample.data[at] == original.data[at])
                continue;
            cr_assert(!changed || changed == field_map_at(sample.map, at));
            changed = field_map_at(sample.map, at);
        }
        cr_assert_eq(applied, changed != NULL);
        broken += changed && is_relation(changed);
        sample_close(&sample);
    }
    cr_expect_gt(broken, 500);
    sample_close(&original);
}

static void mutate_somehow(struct mutant *mutant)
{
    uint32_t roll = random_below(mutant->random, 4);
    if (roll == 0 || !mutant->fields)
        havoc_operators[random_below(mutant->random, (uint32_t)havoc_operator_count)].apply(mutant);
    else
        (roll == 1 ? mutate_number : mutate_chunks)(mutant);
}

// A child that has been mutated blindly takes its map by comparison with its parent.
static void next_generation(struct mapped_input *line, const struct mapped_input *donor,
                            struct random *random)
{
    struct input parent = {duplicate(line->data, line->size), line->size};
    struct mutant mutant = mutant_of(line, donor, random);
    mutant.fields = random_one_in(random, 3) ? NULL : line->map;
    for (int i = 0; i < 3; i++)
        mutate_somehow(&mutant);
    line->size = mutant.size;
    struct input child = {line->data, line->size};
    if (mutant.fields) {
        checksums_update(line->map, line->data);
        field_map_reread(line->map, child);
    } else if (!field_map_inherit(line->map, parent, child)) {
        line->map->count = 0;
    }
    free((void *)parent.data);
}

Test(mutation, a_map_fits_its_input_after_any_number_of_generations)
{
    struct random random = {3};
    for (int trial = 0; trial < 2000; trial++) {
        struct mapped_input lines[2] = {sample_open(), sample_open()};
        for (int i = 0; i < 24; i++) {
            next_generation(&lines[i % 2], &lines[1 - i % 2], &random);
            cr_assert(map_fits(lines[i % 2].map, lines[i % 2].size), "trial %d, step %d", trial, i);
        }
        sample_close(&lines[0]);
        sample_close(&lines[1]);
    }
}

Test(mutation, a_child_of_an_unknown_edit_inherits_the_fields_behind_it)
{
    struct mapped_input parent = sample_open(), child = sample_open();
    cr_assert(mapped_insert(&child, insertion_at(42, 6)));
    memset(child.data + 42, 'x', 6);
    checksums_update(child.map, child.data);
    cr_assert(field_map_inherit(parent.map, (struct input){parent.data, parent.size},
                                (struct input){child.data, child.size}));
    cr_assert_eq(parent.map->count, child.map->count);
    cr_expect(map_is_true(parent.map, (struct input){child.data, child.size}));
    cr_expect(field_map_at(parent.map, 81 + 6)->is_chunk);
    sample_close(&parent);
    sample_close(&child);
}
