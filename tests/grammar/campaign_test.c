#include <criterion/criterion.h>

#include "../fuzz/fixture.h"
#include "grammar/load.h"

static bool holds(const struct trial *trial, const char *text)
{
    return memmem(trial->data, trial->size, text, strlen(text));
}

static void literals(struct trial *trial)
{
    cover(trial, 0, 1U + holds(trial, "null"));
    if (holds(trial, "[true]"))
        crash(trial, SIGSEGV);
}

Test(grammar_campaign, trees_are_minimised_and_mutated)
{
    struct grammar grammar = {0};
    struct fixture *fixture = fixture_open(literals, 200000);
    cr_assert(grammar_load(&grammar, "json", &fixture->error));
    fixture->options.grammar = &grammar;
    fixture->stop_at_crash = true;
    FUZZ(fixture, "{\"key\": [1234, \"text\", {\"other\": null}], \"more\": 5678}");

    struct input seed = fixture_finding(fixture, FINDING_QUEUE, 0)->input;
    cr_assert(seed.size == 4 && memcmp(seed.data, "null", 4) == 0, "%.*s", (int)seed.size,
              seed.data);
    const struct finding *found = fixture_finding(fixture, FINDING_CRASH, 0);
    cr_assert_not_null(found);
    cr_assert_str_eq(found->origin.stage, "grammar");
    fixture_close(fixture);
    grammar_close(&grammar);
}

static void nested_null(struct trial *trial)
{
    cover(trial, 0, 1U + holds(trial, "[[[[null"));
}

Test(grammar_campaign, no_host_cuts_bytes_from_a_whole_tree)
{
    const struct recipe *const hosts[] = {&auto_host, &afl_host};
    for (size_t i = 0; i < 2; i++) {
        struct grammar grammar = {0};
        struct fixture *fixture = fixture_open(nested_null, 2000);
        cr_assert(grammar_load(&grammar, "json", &fixture->error));
        fixture->options.host = hosts[i];
        fixture->options.grammar = &grammar;
        FUZZ(fixture, "[[[[null]]]]");
        cr_expect_eq(fixture_finding(fixture, FINDING_QUEUE, 0)->input.size, 12, "%s",
                     hosts[i]->name);
        fixture_close(fixture);
        grammar_close(&grammar);
    }
}

// Has code of its own for texts with a declaration.
static void reads_markup(struct trial *trial)
{
    cover(trial, 0, holds(trial, "<?xml version=") ? 200 : 1);
    if (holds(trial, " #REQUIRED>"))
        crash(trial, SIGSEGV);
}

// As Markdown does, which takes a tag wherever it stands.
static void reads_anything(struct trial *trial)
{
    cover(trial, 0, holds(trial, "</") ? 200 : 1);
}

Test(grammar_campaign, a_built_in_grammar_is_used_where_it_reaches_code_of_its_own)
{
    struct fixture *fixture = fixture_open(reads_markup, 400000);
    fixture->options.guesses_grammar = fixture->stop_at_crash = true;
    FUZZ(fixture, "plain words");
    cr_expect_eq(fixture_noted(fixture, "built-in grammar"), 1);
    cr_expect_eq(fixture_noted(fixture, "grammar xml"), 1);
    const struct finding *found = fixture_finding(fixture, FINDING_CRASH, 0);
    cr_assert_not_null(found);
    cr_expect_str_eq(found->origin.stage, "grammar");
    fixture_close(fixture);

    fixture = fixture_open(reads_anything, 5000);
    fixture->options.guesses_grammar = true;
    FUZZ(fixture, "plain words");
    cr_expect_eq(fixture_noted(fixture, "built-in grammar"), 0);
    fixture_close(fixture);
}
