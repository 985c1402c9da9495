#include <criterion/criterion.h>

#include "fuzz/i2s/field.h"
#include "records.h"

static void expect_solution(struct input input, struct operands operands, uint32_t index,
                            struct input expected)
{
    struct fields fields = {0};
    fields_by_value(&fields, input, (struct byte_range){0, input.size}, &operands,
                    &(struct random){1});
    cr_assert_gt(fields.count, 0);
    struct edit edits[MAX_SOLUTIONS];
    cr_assert_gt(field_solve(&fields.items[0], &operands, edits), index);

    uint8_t data[128];
    memcpy(data, input.data, input.size);
    cr_assert_eq(edit_apply(data, input.size, &edits[index]), expected.size);
    cr_expect_arr_eq(data, expected.data, expected.size);
}

Test(field, numbers_are_replaced_in_their_own_order_and_width)
{
    expect_solution(TEXT("..abcd."), numbers(0, 4, 0x64636261, 0x31323334), 0, TEXT("..4321."));
    expect_solution(TEXT("..abcd."), numbers(0, 4, 0x61626364, 0x31323334), 0, TEXT("..1234."));
    expect_solution(TEXT("..abc."), numbers(0, 8, 0x616263, 0x313233), 0, TEXT("..123."));
    expect_solution(TEXT(".\xfe\x80."), numbers(0, 4, 0xffff80fe, 0xffffff00), 0, TEXT(".\0\xff."));
}

Test(field, neighbours_serve_for_inequalities)
{
    expect_solution(TEXT(".ab."), numbers(0, 2, 0x6162, 0x3135), 1, TEXT(".16."));
    expect_solution(TEXT(".ab."), numbers(0, 2, 0x6162, 0x3135), 2, TEXT(".14."));
}

Test(field, a_value_too_wide_for_its_field_has_no_solution)
{
    struct operands operands = numbers(0, 4, 'a', 0x12345);
    struct edit edits[MAX_SOLUTIONS];
    cr_expect_eq(field_solve(&(struct field){.size = 1}, &operands, edits), 0);
}

Test(field, numerals_keep_their_radix_and_grow_as_needed)
{
    expect_solution(TEXT("w=12;"), numbers(0, 4, 12, 40000), 0, TEXT("w=40000;"));
    expect_solution(TEXT("w=12;"), numbers(0, 4, 12, (uint32_t)-70), 0, TEXT("w=-70;"));
    expect_solution(TEXT("w=1f;"), numbers(0, 4, 0x1f, 0xbeef), 0, TEXT("w=beef;"));
    expect_solution(TEXT(" 000644 "), numbers(0, 8, 0644, 0755), 0, TEXT(" 000755 "));
}

Test(field, strings_are_terminated_or_spliced_or_overwritten)
{
    struct operands operands = strings("cat", "horse");
    expect_solution(TEXT("<CAT> on mat"), operands, 0, TEXT("<horse\0n mat"));
    expect_solution(TEXT("<CAT> on mat"), operands, 1, TEXT("<horse> on mat"));
    expect_solution(TEXT("<CAT> on mat"), operands, 2, TEXT("<horseon mat"));
    expect_solution(TEXT("a cat"), operands, 2, TEXT("a horse"));
}

Test(field, an_operand_that_grows_with_the_input_is_its_length)
{
    struct operands before = numbers(0, 8, 1, 5);
    struct operands after = numbers(0, 8, 3, 5);
    struct fields fields = {0};
    fields_by_change(&fields, &(struct change){TEXT("abc"), TEXT("abcde"), {3, 5}}, &before,
                     &after);
    struct edit edits[MAX_SOLUTIONS];
    cr_assert_eq(fields.count, 1);
    cr_assert_eq(field_solve(&fields.items[0], &before, edits), 3);
    cr_expect_eq(edited_size(3, &edits[0]), 7);
}

static uint64_t read_as(const struct field *field, const uint8_t *data, bool with_sign)
{
    uint64_t value = integer_load(data + field->at, field->size, field->encoding == ENCODING_BIG);
    return (with_sign ? integer_extend(value, field->size) : value) + field->bias;
}

static bool is_solved(const struct fields *fields, const struct field *truth, bool with_sign,
                      const struct operands *operands, struct input input)
{
    for (uint32_t i = 0; i < fields->count; i++) {
        struct edit edits[MAX_SOLUTIONS];
        uint8_t data[64];
        memcpy(data, input.data, input.size);
        if (field_solve(&fields->items[i], operands, edits) > 0 &&
            edit_apply(data, input.size, edits) == input.size &&
            read_as(truth, data, with_sign) == side_value(operands, SIDE_RIGHT))
            return true;
    }
    return false;
}

Test(field, any_binary_field_among_zeros_is_found_by_its_change)
{
    struct random random = {7};
    for (int trial = 0; trial < 2000; trial++) {
        struct field truth = {
            .at = 8 + random_below(&random, 16),
            .size = 2U << random_below(&random, 3),
            .encoding = random_one_in(&random, 2) ? ENCODING_BIG : ENCODING_LITTLE,
            .bias = random_one_in(&random, 2) ? 0 : random_next(&random),
        };
        bool with_sign = random_one_in(&random, 2);
        uint8_t plain[40] = {0};
        uint8_t coloured[40];
        uint8_t wanted[40];
        for (size_t i = 0; i < sizeof plain; i++) {
            coloured[i] = (uint8_t)(1 + random_below(&random, 254));
            wanted[i] = (uint8_t)random_next(&random);
        }
        uint64_t right = read_as(&truth, wanted, with_sign);
        struct operands before = numbers(0, 8, read_as(&truth, plain, with_sign), right);
        struct operands after = numbers(0, 8, read_as(&truth, coloured, with_sign), right);
        struct change change = {{plain, sizeof plain}, {coloured, sizeof plain}, {0, sizeof plain}};
        struct fields fields = {0};
        fields_by_change(&fields, &change, &before, &after);
        cr_assert(is_solved(&fields, &truth, with_sign, &before, change.before), "trial %d", trial);
    }
}

static struct operands any_operands(struct random *random, uint8_t kind, uint8_t width)
{
    struct operands operands = {.kind = kind, .left_size = width, .right_size = width};
    if (compares_bytes(&operands)) {
        operands.left_size = (uint8_t)random_below(random, OPERAND_MAX_BYTES + 1);
        operands.right_size = (uint8_t)random_below(random, OPERAND_MAX_BYTES + 1);
    }
    for (size_t i = 0; i < OPERAND_MAX_BYTES; i++) {
        operands.left[i] = (uint8_t) "\0\0\1"
                                     "01"[random_below(random, 5)];
        operands.right[i] = (uint8_t)random_next(random);
    }
    return operands;
}

// The target can write what it likes into its log.
Test(field, edits_stay_in_bounds_whatever_the_operands)
{
    struct random random = {11};
    static uint8_t data[USUAL_MAX_SIZE];
    uint32_t solved = 0;
    for (int trial = 0; trial < 5000; trial++) {
        uint8_t kind = (uint8_t)random_below(&random, OPERANDS_ALLOCATION);
        uint8_t width = (uint8_t)(1 << random_below(&random, 4));
        struct operands before = any_operands(&random, kind, width);
        struct operands after = any_operands(&random, kind, width);
        uint32_t size = 1 + random_below(&random, 16);
        struct change change = {{before.left, size}, {after.left, size + 8}, {size / 2, size + 8}};
        struct fields fields = {0};
        fields_by_change(&fields, &change, &before, &after);
        fields_by_value(&fields, change.before, change.range, &before, &random);
        for (uint32_t i = 0; i < fields.count; i++) {
            struct edit edits[MAX_SOLUTIONS];
            for (uint32_t n = field_solve(&fields.items[i], &before, edits); n-- > 0; solved++) {
                cr_assert_lt(edited_size(size, &edits[n]), sizeof data);
                edit_apply(data, size, &edits[n]);
            }
        }
    }
    cr_expect_gt(solved, 1000);
}
