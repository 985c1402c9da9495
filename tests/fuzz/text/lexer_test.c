#include <criterion/criterion.h>
#include <stdio.h>

#include "fuzz/printable.h"
#include "fuzz/text/lexer.h"

#define TEXT(string) ((struct input){(const uint8_t *)(string), sizeof(string) - 1})

static void expect_bytes(struct input bytes, const char *expected)
{
    cr_expect(bytes.size == strlen(expected) && memcmp(bytes.data, expected, bytes.size) == 0,
              "'%.*s' is not '%s'", (int)bytes.size, bytes.data, expected);
}

// The units of the outermost level, with a | after each.
static void expect_units(struct input input, const char *expected)
{
    struct text text = {0};
    char joined[256] = "";
    int size = 0;
    text_set(&text, input);
    for (uint32_t i = 1; i + 1 < text.count; i = text.lexemes[i].next) {
        struct input unit = text_span(&text, i, text.lexemes[i].next);
        size += sprintf(joined + size, "%.*s|", (int)unit.size, unit.data);
    }
    cr_expect_str_eq(joined, expected);
    text_close(&text);
}

Test(lexer, brackets_strings_and_elements_are_units)
{
    expect_units(TEXT("f(a, [1]) >= 2.5e3;\r\n"), "f|(a, [1])|>=|2.5e3|;|\n|");
    expect_units(TEXT("'a)\\'' \"b\n\""), "'a)\\''|\"|b|\n|\"|");
    expect_units(TEXT("(a] ) }"), "(a] )|}|");
    expect_units(TEXT("<a b='1'><c/></a><d/>x<y"), "<a b='1'><c/></a>|<d/>|x|<|y|");
}

Test(lexer, a_term_has_its_calls_and_members)
{
    struct text text = {0};
    text_set(&text, TEXT("return a.b(1)[2] + c"));
    cr_expect_not(text_starts_term(&text, 1));
    cr_expect(text_starts_term(&text, 2));
    cr_expect_not(text_starts_term(&text, 4));
    expect_bytes(text_span(&text, 2, text_term_end(&text, 2)), "a.b(1)[2]");
    text_close(&text);
}

Test(lexer, an_edit_keeps_words_apart)
{
    struct text text = {0}, edited = {0};
    text_set(&text, TEXT("a+b"));
    text_edit(&edited, &text, 1, 1, TEXT("or"));
    expect_bytes(text_input(&edited), "a or b");
    text_close(&text);
    text_close(&edited);
}

Test(lexer, binary_files_are_no_text)
{
    cr_expect(looks_like_text(TEXT("\xef\xbb\xbf"
                                   "größe = '日本語'\r\n")));
    cr_expect(looks_like_text(TEXT("select \xff from t;")));
    cr_expect_not(looks_like_text(TEXT("\x89PNG\r\n\x1a\n\0\0\0\rIHDR")));
}
