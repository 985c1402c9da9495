// Inference against targets that are functions.
#include <criterion/criterion.h>
#include <zlib.h>

#include "base/integer.h"
#include "base/memory.h"
#include "base/random.h"
#include "fields/checksum.h"
#include "fields/infer.h"
#include "fields/inherit.h"
#include "sample.h"

enum {
    MAX_EDGES = 64
};

struct toy {
    struct field_oracle oracle;
    struct random random;
    struct edge_hit hits[MAX_EDGES];
    struct operands operands[1];
    uint32_t runs;
};

static void take_steps(struct toy *toy, uint32_t steps, struct run *run)
{
    for (uint32_t i = 0; i < steps; i++)
        toy->hits[i] = (struct edge_hit){i, 1};
    *run = (struct run){.edges = {toy->hits, steps}};
    toy->runs++;
}

// "TOY", a byte, a length of 2 bytes, that many bytes, their CRC-32, and "END".
static bool parse(struct field_oracle *oracle, struct input input, bool wants_operands,
                  struct run *run)
{
    struct toy *toy = (struct toy *)oracle;
    uint32_t length = input.size < 6 ? 0 : (uint32_t)integer_load(input.data + 4, 2, true);
    take_steps(toy, 1, run);
    if (input.size < 13 + length || memcmp(input.data, "TOY", 3) != 0)
        return true;
    struct operands *check = toy->operands;
    *check = (struct operands){.left_size = 4, .right_size = 4};
    memcpy(check->left, input.data + 6 + length, 4);
    integer_store(check->right, 4, false, crc32(0, input.data + 6, length));
    bool is_intact = memcmp(check->left, check->right, 4) == 0;
    take_steps(toy,
               !is_intact                                        ? 10
               : memcmp(input.data + 10 + length, "END", 3) != 0 ? 20
                                                                 : 40,
               run);
    run->operands = (struct operand_log){check, wants_operands};
    return true;
}

static struct input toy_file(uint8_t bytes[static 33])
{
    memcpy(bytes, "TOY\1\0\24twenty bytes of text....END", 33); // NOLINT: no string
    integer_store(bytes + 26, 4, false, crc32(0, bytes + 6, 20));
    return (struct input){bytes, 33};
}

Test(infer, a_length_is_found_behind_a_checksum)
{
    uint8_t bytes[33];
    struct toy toy = {.oracle = {parse, 0.05F}};
    struct field_map map = {0};
    cr_assert(fields_infer(&map, toy_file(bytes), &toy.oracle));
    const struct format_field *length = field_map_at(&map, 5), *checksum = field_map_at(&map, 26);
    cr_assert(length && checksum);
    cr_expect(length->kind == FIELD_LENGTH && length->at == 4 && length->size == 2);
    cr_expect_eq(length->encoding, BIG_ENDIAN_FIELD);
    cr_expect(length->span.from == 6 && length->span.to == 26);
    cr_expect_str_eq(checksum_algorithms[checksum->algorithm].name, "CRC-32");
    cr_expect(checksum->span.from == 6 && checksum->span.to == 26);
    cr_expect_null(field_map_at(&map, 3), "nothing reads this byte");
    field_map_close(&map);
}

Test(infer, fields_that_are_known_are_not_probed_again)
{
    uint8_t bytes[33];
    struct toy first = {.oracle = {parse, 0.05F}}, second = first;
    struct field_map map = {0};
    cr_assert(fields_infer(&map, toy_file(bytes), &first.oracle));
    uint32_t count = map.count;
    cr_assert(fields_infer(&map, toy_file(bytes), &second.oracle));
    cr_expect_eq(map.count, count);
    cr_expect_lt(second.runs * 2, first.runs);
    field_map_close(&map);
}

// It passes half of all tests, whatever they are.
static bool answer_at_random(struct field_oracle *oracle, struct input input, bool wants_operands,
                             struct run *run)
{
    struct toy *toy = (struct toy *)oracle;
    uint32_t at = random_below(&toy->random, input.size - 3);
    take_steps(toy, toy->runs < 2 || random_one_in(&toy->random, 2) ? MAX_EDGES : 8, run);
    toy->operands[0] = (struct operands){.left_size = 4, .right_size = 4};
    memcpy(toy->operands[0].left, input.data + at, 4);
    memcpy(toy->operands[0].right, input.data + at, 4);
    run->operands = (struct operand_log){toy->operands, wants_operands};
    return true;
}

Test(infer, the_map_fits_the_input_whatever_the_target_does)
{
    struct toy toy = {.oracle = {answer_at_random, 0.05F}, .random = {1}};
    uint32_t relations = 0;
    for (int trial = 0; trial < 100; trial++) {
        struct mapped_input sample = sample_open();
        struct input input = {sample.data, 8 + random_below(&toy.random, sample.size - 8)};
        sample.map->count *= (uint32_t)trial % 2;
        for (int pass = 0; pass < 3; pass++) {
            for (uint32_t i = 0; i < input.size / 2; i++)
                sample.data[random_below(&toy.random, input.size)] =
                    (uint8_t)(random_below(&toy.random, 2) * random_below(&toy.random, 24));
            field_map_reread(sample.map, input);
            toy.runs = 0;
            cr_assert(fields_infer(sample.map, input, &toy.oracle));
            cr_assert(map_fits(sample.map, input.size), "trial %d", trial);
        }
        relations += field_map_has_relations(sample.map);
        sample_close(&sample);
    }
    cr_expect_gt(relations, 50);
}
