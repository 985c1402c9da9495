#include <criterion/criterion.h>

#include "base/random.h"
#include "fields/checksum.h"
#include "sample.h"

static uint64_t value_at(const struct mapped_input *input, uint32_t at)
{
    return field_value(field_map_at(input->map, at), input->data);
}

Test(edit, an_insertion_grows_every_span_around_it)
{
    struct mapped_input sample = sample_open();
    cr_assert(mapped_insert(&sample, insertion_at(40, 5)));
    cr_expect_eq(value_at(&sample, 33), 41 + 5);
    cr_expect_eq(value_at(&sample, 36), 13 + 5);
    cr_expect_eq(value_at(&sample, 56 + 5), 0);
    sample_close(&sample);
}

Test(edit, a_sibling_grows_the_parent_and_not_its_neighbour)
{
    struct mapped_input sample = sample_open();
    cr_assert(mapped_insert(&sample, (struct insertion){76, 7, {62, 76}}));
    cr_expect_eq(value_at(&sample, 33), 41 + 7);
    cr_expect_eq(value_at(&sample, 63), 7);
    sample_close(&sample);
}

Test(edit, an_offset_follows_its_target_unless_that_grows_at_its_start)
{
    struct mapped_input sample = sample_open();
    cr_assert(mapped_insert(&sample, (struct insertion){12, 3, {12, 20}}));
    cr_expect_eq(value_at(&sample, 2), 12);
    cr_expect_eq(value_at(&sample, 4), 8 + 3);
    cr_expect_eq(value_at(&sample, 6), 22 + 3);
    sample_close(&sample);
}

Test(edit, what_a_relation_cannot_state_is_refused)
{
    struct mapped_input sample = sample_open();
    cr_expect_not(mapped_insert(&sample, insertion_at(6, 3)), "a part of a record");
    cr_expect_not(mapped_insert(&sample, insertion_at(15, 120)), "more than 7 bits hold");
    cr_expect_not(mapped_insert(&sample, insertion_at(31, 1)), "the middle of a number");
    cr_expect_not(mapped_cut(&sample, (struct byte_range){4, 6}), "a part of a record");
    cr_expect_eq(sample.size, 100);
    cr_expect(map_is_true(sample.map, (struct input){sample.data, sample.size}));
    sample_close(&sample);
}

Test(edit, a_length_of_varying_width_gains_a_byte)
{
    uint8_t data[8] = {0x30, 3, 0x04, 1, 'x'};
    struct field_map map = {0};
    for (uint32_t at = 1; at < 4; at += 2)
        field_map_put(&map, field_relate((struct format_field){at, 1, .encoding = BER_FIELD},
                                         FIELD_LENGTH, (struct byte_range){at + 1, 5}, 1, data));
    struct mapped_input input = {data, 5, sizeof data, &map};
    cr_assert(mapped_widen(&input, map.fields[1]));
    cr_expect_arr_eq(data, ((uint8_t[]){0x30, 4, 0x04, 0x81, 1, 'x'}), 6);
    cr_expect(map_is_true(&map, (struct input){data, input.size}));
    field_map_close(&map);
}

Test(edit, any_series_of_edits_keeps_the_map_true)
{
    struct random random = {1};
    uint32_t made = 0;
    for (int trial = 0; trial < 2000; trial++) {
        struct mapped_input sample = sample_open();
        for (int i = 0; i < 8; i++) {
            uint32_t count = 1 + random_below(&random, 8),
                     at = random_below(&random, sample.size - count);
            made += random_one_in(&random, 2)
                        ? mapped_insert(&sample, insertion_at(at, count))
                        : mapped_cut(&sample, (struct byte_range){at, at + count});
            checksums_update(sample.map, sample.data);
            cr_assert(map_fits(sample.map, sample.size), "trial %d", trial);
            cr_assert(map_is_true(sample.map, (struct input){sample.data, sample.size}), "trial %d",
                      trial);
        }
        sample_close(&sample);
    }
    cr_expect_gt(made, 8000);
}
