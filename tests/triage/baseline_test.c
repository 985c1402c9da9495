// Reading a baseline.
#include <criterion/criterion.h>
#include <string.h>

#include "base/random.h"
#include "playground.h"
#include "triage/baseline.h"

TestSuite(baseline_file, .init = playground_enter, .fini = playground_leave);

#define LIST                                                                                       \
    "{\"version\": 1,\r\n\"bugs\": [{\"id\": \"0123abcd\", \"kind\": \"abort\", \"title\": "       \
    "\"a\\u001b[2J\", \"inputs\": [\"far/away/input\"], \"original_size\": 2, \"keys\": "          \
    "{\"place\": "                                                                                 \
    "[\"ff\"]}, \"backtrace\": [{\"address\": \"0x12\", \"culprit\": true}]}]}\r\n\r\n"

static void expect_refusal(const char *text, const char *words)
{
    struct known_bugs baseline;
    struct error error;
    put_file("list", text);
    cr_assert_not(baseline_open(&baseline, "list", &error), "%s", text);
    expect_mention(error.message, words);
    baseline_close(&baseline);
}

Test(baseline_file, is_read_as_an_editor_leaves_it_and_finds_inputs_beside_it)
{
    shell("mkdir -p known/away");
    put_file("known/list", "\xef\xbb\xbf" LIST);
    put_file("known/away/input", "of another size");
    put_file("known/input", "ab");
    struct known_bugs baseline;
    struct error error;
    cr_assert(baseline_open(&baseline, "known/list", &error), "%s", error.message);
    const struct known_bug *known = baseline.bugs;
    cr_assert(baseline.count == 1 && known->input_count == 1);
    cr_expect_str_eq(known->inputs[0].path, "known/input");
    cr_expect_str_eq(known->title, "a\\x1b[2J");
    cr_expect(known->keys.place.items[0] == 0xff && known->culprit.address == 0x12);
    baseline_close(&baseline);
}

Test(baseline_file, anything_else_is_named)
{
    expect_refusal("", "is empty");
    expect_refusal("Bug 1 (0123abcd)", "not JSON");
    expect_refusal("\xff\xfe{", "UTF-16");
    expect_refusal("{\"version\": \"2.1.0\", \"runs\": []}", "SARIF");
    expect_refusal("{\"version\": 2, \"bugs\": []}", "later truzz-pt");
    expect_refusal("{\"version\": 1.0, \"bugs\": []}", "`version` with a point");
    expect_refusal("{\"version\": \"1\", \"bugs\": []}", "`version` in quotes");
    expect_refusal("{\"version\": 1, \"bugs\": [{\"schedule\": 7.0}]}", "`schedule` with a point");
    expect_refusal("{\"version\": 1, \"bugs\": [{\"id\": \"../../ab\", \"kind\": \"abort\"}]}",
                   "entry 1");
}

Test(baseline_file, a_damaged_one_is_refused_or_whole)
{
    static const char spare[] = "019af{}[]\",:/ ";
    struct random random = {1};
    for (int i = 0; i < 2000; i++) {
        char text[] = LIST;
        text[random_below(&random, sizeof text - 1)] =
            spare[random_below(&random, sizeof spare - 1)];
        put_file("list", text);
        struct known_bugs baseline;
        struct error error;
        if (!baseline_open(&baseline, "list", &error))
            expect_mention(error.message, "; ");
        else if (baseline.count)
            cr_assert(strlen(baseline.bugs->id) == 8 && baseline.bugs->kind &&
                      baseline.bugs->title);
        baseline_close(&baseline);
    }
}
