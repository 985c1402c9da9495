#include <criterion/criterion.h>
#include <fnmatch.h>
#include <stdio.h>

#include "../fixture.h"
#include "fuzz/evaluator.h"
#include "fuzz/text/generalise.h"

static struct input input_of(const char *string)
{
    return (struct input){(const uint8_t *)string, (uint32_t)strlen(string)};
}

// Edge 1 needs the text to match a pattern.
static void matcher(struct trial *trial)
{
    char text[64];
    snprintf(text, sizeof text, "%.*s", (int)trial->size, trial->data);
    cover(trial, 0, 1U + (fnmatch(trial->context, text, 0) == 0));
}

// Of the words in these texts, only `show` and `x` have been learnt.
static void expect_generalised(const char *entry, const char *pattern, uint32_t min_length,
                               const char *expected)
{
    struct fixture *fixture = fixture_open(matcher, 1000);
    fixture->traced.context = (void *)pattern;
    struct fuzzer_setup setup = {
        .executor = &fixture->traced.executor, .log = &silent_log, .options = fixture->options};
    setup.options.min_length = min_length;
    struct runner runner;
    runner_open(&runner, &setup);
    struct batch batch;
    batch_open(&batch);
    struct corpus corpus = {.stats = &runner.stats};
    struct evaluator evaluator = {&runner, &corpus, .host = &(struct host){0}}; // it keeps nothing
    struct round round = {.entry = &(struct entry){0},
                          .corpus = &corpus,
                          .batch = &batch,
                          .options = &setup.options,
                          .runner = &runner,
                          .evaluator = &evaluator};

    struct fragments known = {0};
    fragments_add(&known, input_of("show x"));
    struct text text = {0};
    text_set(&text, input_of(entry));
    cr_assert(generalise(&round, &(struct wanted_edges){{1}, 1}, &known, &text, &fixture->error));
    cr_expect(text.size == strlen(expected) && memcmp(text.data, expected, text.size) == 0,
              "%s became %.*s", entry, (int)text.size, text.data);

    text_close(&text);
    fragments_close(&known);
    batch_close(&batch);
    evaluator_close(&evaluator);
    runner_close(&runner);
    fixture_close(fixture);
}

Test(generalise, statements_items_and_operands_go_unless_the_edges_need_them)
{
    expect_generalised("x;x;x;show(1+2,3,4);x;", "*show(1*,4)*", 1, "show(1,4);");
}

Test(generalise, a_new_word_gives_way_to_the_shortest_known_one)
{
    expect_generalised("show(x,qwzk)", "show(x,?*)", 1, "show(x,x)");
}

Test(generalise, a_stray_character_goes)
{
    expect_generalised("show(1\x01)", "show(1*)", 1, "show(1)");
}

Test(generalise, a_new_word_stays_if_the_edges_need_it)
{
    expect_generalised("show(x,upper)", "show(x,upper)", 1, "show(x,upper)");
}

Test(generalise, the_text_keeps_the_least_length)
{
    expect_generalised("show(x,qwzk)", "show(x,?*)", 10, "show(x,qwzk)");
}
