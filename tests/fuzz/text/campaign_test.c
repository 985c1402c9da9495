#include <criterion/criterion.h>

#include "../fixture.h"

static bool holds(const struct trial *trial, const char *text)
{
    return memmem(trial->data, trial->size, text, strlen(text));
}

static void calls(struct trial *trial)
{
    cover(trial, 0, 1);
    cover(trial, 1, holds(trial, "outer("));
    cover(trial, 2, holds(trial, "inner(second)"));
    cover(trial, 3, holds(trial, "outer(inner(second))"));
    if (holds(trial, "outer(inner(second),outer("))
        crash(trial, SIGSEGV);
}

Test(text_campaign, fragments_of_entries_are_recombined)
{
    struct fixture *fixture = fixture_open(calls, 400000);
    fixture->stop_at_crash = true;
    FUZZ(fixture, "show outer(first);", "keep inner(second);");
    const struct finding *found = fixture_finding(fixture, FINDING_CRASH, 0);
    cr_assert_not_null(found);
    cr_assert_str_eq(found->origin.stage, "text");
    fixture_close(fixture);
}

// A reader of UTF-16 alone, for which no single change of the seed makes progress.
static void wide_reader(struct trial *trial)
{
    cover(trial, 0, 1);
    if (trial->size >= 10 && memcmp(trial->data, "\xfe\xff\0s\0h\0o\0w", 10) == 0)
        crash(trial, SIGSEGV);
}

// Only a whole character of four bytes will do, within the brackets.
static void astral_reader(struct trial *trial)
{
    cover(trial, 0, 1 + holds(trial, "(a)"));
    if (holds(trial, "(\xf0\x90\x80\x80"))
        crash(trial, SIGSEGV);
}

static void expect_crash_by_text(void (*target)(struct trial *))
{
    struct fixture *fixture = fixture_open(target, 1000000);
    fixture->stop_at_crash = true;
    FUZZ(fixture, "show (a);");
    const struct finding *found = fixture_finding(fixture, FINDING_CRASH, 0);
    cr_assert_not_null(found);
    cr_expect_str_eq(found->origin.stage, "text");
    fixture_close(fixture);
}

Test(text_campaign, text_is_tried_in_utf16_and_with_wide_characters)
{
    expect_crash_by_text(wide_reader);
    expect_crash_by_text(astral_reader);
}

static void shell(struct trial *trial)
{
    static const char *const statements[] = {"f(a)", "f(b)", "g(a)", "g(b)",
                                             "f(g(", "g(f(", "f(f(", "g(g("};
    for (uint32_t i = 0; i < sizeof statements / sizeof *statements; i++)
        cover(trial, i, holds(trial, statements[i]));
}

Test(text_campaign, a_pack_is_not_queued_for_what_one_of_its_mutants_has)
{
    size_t finds = 0;
    for (uint64_t seed = 1; seed <= 20; seed++) {
        struct fixture *fixture = fixture_open(shell, 3000);
        fixture->options.random_seed = seed;
        fixture->options.deterministic = DETERMINISTIC_OFF;
        FUZZ(fixture, "f(a);", "g(b);");
        for (size_t i = 0; i < fixture->finding_count; i++) {
            const struct finding *found = &fixture->findings[i];
            if (!found->origin.stage || strcmp(found->origin.stage, "text") != 0)
                continue;
            size_t lines = 1;
            for (uint32_t at = 0; at < found->input.size; at++)
                lines += found->input.data[at] == '\n';
            cr_expect_lt(lines, 8);
            finds++;
        }
        fixture_close(fixture);
    }
    cr_expect_gt(finds, 20);
}

// Each byte has an edge for its highest bit, so any stage that runs finds some.
static void bits(struct trial *trial)
{
    for (uint32_t i = 0; i < trial->size && i < FAKE_EDGES / 2; i++)
        cover(trial, 2 * i + (trial->data[i] >> 7), 1);
}

static size_t finds_of_text(const char *seed)
{
    struct fixture *fixture = fixture_open(bits, 3000);
    fixture->options.deterministic = DETERMINISTIC_OFF;
    FUZZ(fixture, seed);
    size_t count = 0;
    for (const struct finding *finding = fixture->findings;
         finding < fixture->findings + fixture->finding_count; finding++)
        count += finding->origin.parent == 0 && finding->origin.stage &&
                 strcmp(finding->origin.stage, "text") == 0;
    fixture_close(fixture);
    return count;
}

Test(text_campaign, binary_entries_are_left_alone)
{
    cr_expect_gt(finds_of_text("a(b, c); d(e, f); "), 0);
    cr_expect_eq(finds_of_text("a(\1, \2); d(\3, \4); "), 0);
}
