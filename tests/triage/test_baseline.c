// Bugs are known again in later builds of a stripped program.
#include <stdlib.h>
#include <string.h>

#include "bugs.h"

WORKSPACE_SUITE(baseline);

enum {
    NEW_BUG = 3
};

#define RELEASE(number) "--", GUEST("releases_" #number), "@@"
#define COMPARE(...)    TRUZZ("triage", "in", "--no-minimise", "--baseline", __VA_ARGS__)

static void save(const char *path, struct result result)
{
    write_text(path, result.out.bytes);
    expect_success(result);
}

static void expect_verdict(struct result result, int status, const char *verdict)
{
    expect_status(&result, status);
    cr_expect(strstr(result.out.bytes, verdict), "%s", result.out.bytes);
    result_close(&result);
}

static void replace_inputs(const char *names)
{
    expect_success(RUN("/bin/rm", "-r", "in"));
    write_inputs(names);
}

Test(baseline, ids_outlast_a_rebuild)
{
    write_inputs("a A e t T o r");
    json_t *before = TRIAGE(RELEASE(1)), *after = TRIAGE(RELEASE(2));
    cr_assert(count_of(before, "bugs") == 7 && count_of(after, "bugs") == 7);
    for (size_t i = 0; i < 7; i++) {
        const json_t *then = bug_at(before, i), *now = bug_at(after, i);
        cr_expect_str_eq(text_of(then, "id"), text_of(now, "id"), "%s", text_of(then, "title"));
        cr_expect_str_eq(text_of(then, "reproducer"), text_of(now, "reproducer"));
        cr_expect_str_neq(text_of(culprit_of(then), "address"),
                          text_of(culprit_of(now), "address"));
    }
    json_decref(before);
    json_decref(after);
}

Test(baseline, bugs_are_new_or_still_there_or_fixed)
{
    write_inputs("ax ex fx");
    save("known/bugs.json", TRUZZ("triage", "in", "--json", "-o", "known", RELEASE(1)));
    cr_assert_eq(rename("known", "moved"), 0);
    replace_inputs("ay");
    expect_verdict(COMPARE("moved/bugs.json", RELEASE(2)), 0, "0 new, 3 still there, 0 fixed\n");
    write_inputs("N");
    expect_verdict(COMPARE("moved/bugs.json", RELEASE(3)), NEW_BUG,
                   "1 new, 2 still there, 1 fixed\n");
    expect_verdict(COMPARE("moved/bugs.json", "--sarif", RELEASE(3)), NEW_BUG,
                   "\"baselineState\": \"new\"");

    // Without their inputs, bugs are known by their keys, and none can be called fixed.
    copy_file("moved/bugs.json", "alone.json");
    struct result result = COMPARE("alone.json", "--json", RELEASE(3));
    json_t *root = json_loads(result.out.bytes, 0, NULL);
    cr_expect(json_is_false(json_object_get(expect_group(root, "abort", "ay"), "new")));
    cr_expect(json_is_true(json_object_get(expect_group(root, "null dereference", "N"), "new")));
    cr_expect_eq(count_of(json_object_get(root, "baseline"), "not_seen"), 2);
    cr_expect_eq(count_of(json_object_get(root, "baseline"), "fixed"), 0);
    json_decref(root);
    result_close(&result);
}

Test(baseline, a_bug_that_a_fix_uncovers_is_new)
{
    write_inputs("g");
    save("known.json", TRUZZ("triage", "in", "--json", "--no-minimise", RELEASE(1)));
    expect_verdict(COMPARE("known.json", RELEASE(3)), NEW_BUG, "its input now shows another bug");
}

Test(baseline, a_list_without_keys_or_a_folder_will_do)
{
    write_inputs("a f");
    json_t *root = TRIAGE(RELEASE(1));
    for (size_t i = 0; i < 2; i++)
        json_object_del(bug_at(root, i), "keys");
    json_object_set_new(expect_group(root, "abort", "a"), "id", json_string("0123abcd"));
    cr_assert_eq(json_dump_file(root, "old.json", 0), 0);
    json_decref(root);
    expect_verdict(COMPARE("old.json", RELEASE(3)), 0, "(0123abcd): abort");

    cr_assert_eq(rename("in", "earlier"), 0);
    write_inputs("ay");
    expect_verdict(COMPARE("old.json", RELEASE(1)), 0, "0 new, 1 still there, 0 fixed, 1 not seen");
    write_inputs("A");
    expect_verdict(COMPARE("earlier", RELEASE(3)), NEW_BUG, "1 new, 1 still there, 1 fixed");
}

Test(baseline, a_campaign_stops_only_at_a_new_bug)
{
    write_inputs("a A e t T o r f");
    save("known.json", TRUZZ("triage", "in", "--json", "--no-minimise", RELEASE(1)));
    write_text("seeds/seed", "x");
#define FUZZ(out, ...)                                                                             \
    TRUZZ("-i", "seeds", "-o", out, "-s", "1", "-E", "3000", "--stop-on-crash", __VA_ARGS__)
    expect_ending(FUZZ("out", "--baseline", "known.json", RELEASE(2)), 0, "8 distinct");
    expect_ending(FUZZ("out", "--baseline", "known.json", RELEASE(2)), 0, "resuming");
    expect_ending(FUZZ("out", RELEASE(2)), NEW_BUG, "is saved in");
    expect_ending(FUZZ("later", "--baseline", "known.json", RELEASE(3)), NEW_BUG,
                  "is not in the baseline: null dereference");
    expect_ending(TRUZZ("--baseline", "known.json", RELEASE(3)), 2, "--stop-on-crash");
}
