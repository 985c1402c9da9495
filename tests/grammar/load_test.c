#include <criterion/criterion.h>

#include "base/memory.h"
#include "grammar/generate.h"
#include "grammar/load.h"

static void expect_only(const char *json, const char *text)
{
    struct grammar grammar = {0};
    struct error error;
    cr_assert(grammar_read(&grammar, json, strlen(json), &error), "%s", error.message);
    uint8_t bytes[64] = {0};
    struct derivation out = {bytes, 0, sizeof bytes - 1};
    cr_assert(grammar_generate(&grammar, grammar.start, 0, &(struct random){1}, &out));
    cr_assert_str_eq((char *)bytes, text);
    grammar_close(&grammar);
}

Test(load, both_formats_are_read)
{
    expect_only("{\"<a>\": [[\"I \", \"<b>\"]], \"<b>\": [[\"<\", \"b>\"]]}", "I <b>");
    expect_only("{\"<a>\": [[\"x\"]], \"<start>\": [[\"<a>\", \"<a>\"]]}", "xx");
    expect_only("[[\"A\", \"\\\\{{B}{B:two}\\\\}\\\\n\"], [\"B\", \"b\"]]", "{bb}\\n");
}

Test(load, only_grammar_mutator_has_latin_1)
{
    expect_only("{\"<a>\": [[\"\\u0080\\u00ff\", \"\\u00ff\\u0100\"]]}",
                "\x80\xff\xc3\xbf\xc4\x80");
    expect_only("[[\"A\", \"\\u00ff\"]]", "\xc3\xbf");
}

Test(load, a_byte_order_mark_and_crlf_change_nothing)
{
    expect_only("\xef\xbb\xbf{\r\n\"<a>\": [[\"x\\n\"]]\r\n}\r\n", "x\n");
}

Test(load, a_fault_is_named_with_its_rule)
{
    static const char *const cases[][2] = {
        {"{\"<a>\": [[], [\"<b>\"]]}", "rule 2 of <a>: <b> is undefined"},
        {"[[\"A\", \"{B}\"]]", "rule 1, of A: {B} is undefined"},
        {"[[\"A\", \"{ }\"]]", "rule 1, of A: a { begins no"},
        {"[[\"A\", \"{B}\"], [\"B\", \"x{B}\"]]", "B has no finite derivation"},
        {"{\r\n\"<a>\": [[]],\r\n]", "line 3"},
        {"{\"<a>\": []}", "<a> has no list of rules"},
        {"{\"<a>\": [\"x\"]}", "rule 1 of <a>: it is not a list"},
        {"[[\"A\"]]", "rule 1 is not two strings"},
        {"{}", "no rules"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct grammar grammar = {0};
        struct error error;
        cr_assert_not(grammar_read(&grammar, cases[i][0], strlen(cases[i][0]), &error));
        cr_assert_not_null(strstr(error.message, cases[i][1]), "%s", error.message);
        grammar_close(&grammar);
    }
}

Test(load, a_damaged_grammar_is_refused_or_generates)
{
    static const char *const whole[] = {
        "{\"<a>\":[[\"<b>\",\"<a>\"],[]],\"<b>\":[[\"<a>\",\"x\"]]}",
        "[[\"a\",\"{b}\\\\{{a:b}\"],[\"a\",\"\"],[\"b\",\"{a}x\"]]"};
    static const char spare[] = "ab<>{}[]\\\",:";
    struct random random = {1};
    for (int i = 0; i < 4000; i++) {
        char *text = format_string("%s", whole[i % 2]);
        text[random_below(&random, (uint32_t)strlen(text))] =
            spare[random_below(&random, sizeof spare - 1)];
        struct grammar grammar = {0};
        struct error error = {""};
        uint8_t bytes[64];
        if (grammar_read(&grammar, text, strlen(text), &error))
            cr_assert(grammar_generate(&grammar, grammar.start, 0, &random,
                                       &(struct derivation){bytes, 0, sizeof bytes}));
        else
            cr_assert_not_null(strchr(error.message, ';'), "%s", error.message);
        grammar_close(&grammar);
        free(text);
    }
}
