#include <criterion/criterion.h>

#include "fuzz/text/drafter.h"

struct bench {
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

static struct bench bench;

static struct input input_of(const char *string)
{
    return (struct input){(const uint8_t *)string, (uint32_t)strlen(string)};
}

static void set_up(void)
{
    bench.options = (struct fuzzer_options){.min_length = 1, .max_length = 1024};
    bench.random.state = 1;
    bench.round = (struct round){.entry = &bench.entry, .corpus = &bench.corpus, .batch = &bench.batch,
                                 .random = &bench.random, .options = &bench.options, .runner = &bench.runner};
    bench.sources = (struct sources){&bench.learnt, &bench.constants, .random = &bench.random};
    batch_open(&bench.batch);
    text_drafter_open(&bench.drafter);
    fragments_add(&bench.learnt, input_of("say lower(1);"));
    fragments_add(&bench.constants, input_of("upper lower trim"));
}

static void tear_down(void)
{
    text_drafter_close(&bench.drafter);
    batch_close(&bench.batch);
    fragments_close(&bench.learnt);
    fragments_close(&bench.constants);
}

TestSuite(text_drafter, .init = set_up, .fini = tear_down);

Test(text_drafter, every_style_keeps_to_the_lengths_allowed)
{
    size_t drafts[FORMS] = {0};
    for (int i = 0; i < 2000; i++) {
        struct text_style style = {random_below(&bench.random, FORMS), random_one_in(&bench.random, 2)};
        bench.options.min_length = 1 + random_below(&bench.random, 12);
        bench.options.max_length = 12 + random_below(&bench.random, 100);
        bench.batch.count = 0;
        text_draft_batch(&bench.drafter, &bench.round, input_of("say trim(\xc3\xa9)"), &bench.sources, style);
        drafts[style.form] += bench.batch.count;
        for (size_t j = 0; j < bench.batch.count; j++) {
            uint32_t size = bench.batch.inputs[j].size;
            if (size < bench.options.min_length || size > bench.options.max_length)
                cr_assert_fail("form %d gave %u bytes", style.form, size);
        }
    }
    for (size_t form = 0; form < FORMS; form++)
        cr_expect_gt(drafts[form], 1000);
}

Test(text_drafter, a_packed_input_holds_several_mutants)
{
    text_draft_batch(&bench.drafter, &bench.round, input_of("a b c d e f;"), &bench.sources,
                     (struct text_style){.form = FORM_PACKED});
    cr_assert_gt(bench.batch.count, 0);
    size_t lines = 0;
    for (uint32_t i = 0; i < bench.batch.inputs[0].size; i++)
        lines += bench.batch.inputs[0].data[i] == '\n';
    cr_expect_geq(lines, 7);
}

Test(text_drafter, a_word_gives_way_to_each_neighbour_that_is_not_learnt)
{
    static const char *const expected[] = {"say upper(2);", "say trim(2);"};
    struct text text = {0};
    text_set(&text, input_of("say lower(2);"));
    text_draft_neighbours(&bench.drafter, &bench.round, &text, 2, &bench.sources);
    cr_assert_eq(bench.batch.count, 2);
    for (size_t i = 0; i < 2; i++) {
        cr_assert_eq(bench.batch.inputs[i].size, strlen(expected[i]));
        cr_expect_arr_eq(bench.batch.inputs[i].data, expected[i], strlen(expected[i]));
    }
    text_close(&text);
}
