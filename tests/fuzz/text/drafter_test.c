#include <criterion/criterion.h>

#include "fuzz/text/drafter.h"

struct fixture {
    struct fuzzer_options options;
    struct runner runner;
    struct batch batch;
    struct corpus corpus;
    struct entry entry;
    struct random random;
    struct round round;
    struct fragments learnt, constants;
    struct sources sources;
    struct text_drafter drafter;
};

static struct fixture fixture;

static struct input input_of(const char *string)
{
    return (struct input){(const uint8_t *)string, (uint32_t)strlen(string)};
}

static void set_up(void)
{
    fixture.options = (struct fuzzer_options){.min_length = 1, .max_length = 1024};
    fixture.random.state = 1;
    fixture.round = (struct round){.entry = &fixture.entry,
                                   .corpus = &fixture.corpus,
                                   .batch = &fixture.batch,
                                   .random = &fixture.random,
                                   .options = &fixture.options,
                                   .runner = &fixture.runner};
    fixture.sources =
        (struct sources){&fixture.learnt, &fixture.constants, .random = &fixture.random};
    batch_open(&fixture.batch);
    text_drafter_open(&fixture.drafter);
    fragments_add(&fixture.learnt, input_of("say lower(1);"));
    fragments_add(&fixture.constants, input_of("upper lower trim"));
}

static void tear_down(void)
{
    text_drafter_close(&fixture.drafter);
    batch_close(&fixture.batch);
    fragments_close(&fixture.learnt);
    fragments_close(&fixture.constants);
}

TestSuite(text_drafter, .init = set_up, .fini = tear_down);

Test(text_drafter, every_style_keeps_to_the_lengths_allowed)
{
    size_t drafts[FORMS] = {0};
    for (int i = 0; i < 2000; i++) {
        struct text_style style = {random_below(&fixture.random, FORMS),
                                   random_one_in(&fixture.random, 2)};
        fixture.options.min_length = 1 + random_below(&fixture.random, 12);
        fixture.options.max_length = 12 + random_below(&fixture.random, 100);
        fixture.batch.count = 0;
        text_draft_batch(&fixture.drafter, &fixture.round, input_of("say trim(\xc3\xa9)"),
                         &fixture.sources, style);
        drafts[style.form] += fixture.batch.count;
        for (size_t j = 0; j < fixture.batch.count; j++) {
            uint32_t size = fixture.batch.inputs[j].size;
            if (size < fixture.options.min_length || size > fixture.options.max_length)
                cr_assert_fail("form %d gave %u bytes", style.form, size);
        }
    }
    for (size_t form = 0; form < FORMS; form++)
        cr_expect_gt(drafts[form], 1000);
}

Test(text_drafter, a_packed_input_holds_several_mutants)
{
    text_draft_batch(&fixture.drafter, &fixture.round, input_of("a b c d e f;"), &fixture.sources,
                     (struct text_style){.form = FORM_PACKED});
    cr_assert_gt(fixture.batch.count, 0);
    size_t lines = 0;
    for (uint32_t i = 0; i < fixture.batch.inputs[0].size; i++)
        lines += fixture.batch.inputs[0].data[i] == '\n';
    cr_expect_geq(lines, 7);
}

Test(text_drafter, a_word_gives_way_to_each_neighbour_that_is_not_learnt)
{
    static const char *const expected[] = {"say upper(2);", "say trim(2);"};
    struct text text = {0};
    text_set(&text, input_of("say lower(2);"));
    text_draft_neighbours(&fixture.drafter, &fixture.round, &text, 2, &fixture.sources);
    cr_assert_eq(fixture.batch.count, 2);
    for (size_t i = 0; i < 2; i++) {
        cr_assert_eq(fixture.batch.inputs[i].size, strlen(expected[i]));
        cr_expect_arr_eq(fixture.batch.inputs[i].data, expected[i], strlen(expected[i]));
    }
    text_close(&text);
}
