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
