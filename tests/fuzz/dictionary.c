#include <criterion/criterion.h>
#include <stdio.h>
#include <unistd.h>
#include <zlib.h>

#include "base/draft.h"
#include "base/memory.h"
#include "base/random.h"
#include "fuzz/dictionary.h"

struct notes {
    size_t count;
    char last[256];
};

static void note(void *context, const char *line)
{
    struct notes *notes = context;
    notes->count++;
    snprintf(notes->last, sizeof notes->last, "%s", line);
}

// Parses an exact-size copy, so that ASan sees a read past the end.
static struct dictionary parse(const char *text, size_t size, unsigned level, struct notes *notes)
{
    struct dictionary dictionary = {0};
    uint8_t *copy = duplicate(text, size);
    dictionary_parse(&dictionary, "words", copy, size, level, &(struct log){note, notes});
    free(copy);
    return dictionary;
}

static bool holds(const struct dictionary *dictionary, size_t index, const void *bytes, size_t size)
{
    return index < dictionary->count && dictionary->tokens[index].size == size &&
           memcmp(dictionary->tokens[index].bytes, bytes, size) == 0;
}

Test(dictionary, reads_afls_format_as_editors_save_it)
{
    const char text[] = "\xef\xbb\xbf\"abc\"\r\n\r\n  # comment\r\n kw_1 = \"a\"b\" \r\n"
                        "deep@2=\"no\"\nnear@1[3]=\"\\x00\\\\\\\"\"\n\"\xc3\xa9\"";
    struct notes notes = {0};
    struct dictionary dictionary = parse(text, sizeof text - 1, 1, &notes);
    cr_assert(notes.count == 0 && dictionary.count == 4);
    cr_assert(holds(&dictionary, 0, "abc", 3) && holds(&dictionary, 1, "a\"b", 3));
    cr_assert(holds(&dictionary, 2, "\0\\\"", 3) && holds(&dictionary, 3, "\xc3\xa9", 2));
    dictionary_close(&dictionary);
}

Test(dictionary, tells_a_comment_from_a_token)
{
    static const char *const cases[][2] = {{"b=\"x\" # the \"x\"", "x"},
                                           {"\"x\"# the \"x\"", "x"},
                                           {"\"x\"#c", "x"},
                                           {"\"a # b\"\t#", "a # b"},
                                           {"\"a\\\" # b\"", "a\" # b"},
                                           {"\"a\\\\\" # b\"", "a\\"},
                                           {"\"+--+\"\"", "+--+\""},
                                           {"\"\"#\"", "\"#"},
                                           {"\"\\r\\n\\t\\\\n\"", "\r\n\t\\n"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct notes notes = {0};
        struct dictionary dictionary = parse(cases[i][0], strlen(cases[i][0]), 0, &notes);
        cr_expect(holds(&dictionary, 0, cases[i][1], strlen(cases[i][1])), "%s", cases[i][0]);
        dictionary_close(&dictionary);
    }
}

static void spell(FILE *out, uint8_t byte, bool in_hex)
{
    static const char meanings[] = "\\\"\r\n\t", letters[] = "\\\"rnt";
    const char *special = byte ? strchr(meanings, byte) : NULL;
    if (special && !in_hex)
        fprintf(out, "\\%c", letters[special - meanings]);
    else
        fprintf(out, in_hex ? "\\x%02x" : "%c", byte);
}

Test(dictionary, any_token_survives_any_spelling)
{
    static const char bytes[] = "\\\"\r\n\t #=@xn\xff";
    static const char *const labels[] = {"", "a=", " k_1@0 = ", "\xef\xbb\xbf"};
    static const char *const ends[] = {"", "\r\n", " # \"c\"\n", "\t#\\", "# c \"\r"};
    struct random random = {16};
    for (int trial = 0; trial < 5000; trial++) {
        struct token token = {.size = 1 + random_below(&random, 12)};
        struct draft line;
        FILE *out = draft_open(&line);
        fprintf(out, "%s\"", labels[random_below(&random, COUNT_OF(labels))]);
        for (size_t i = 0; i < token.size; i++) {
            token.bytes[i] = (uint8_t)bytes[random_below(&random, sizeof bytes)];
            spell(out, token.bytes[i], random_below(&random, 4) == 0);
        }
        fprintf(out, "\"%s", ends[random_below(&random, COUNT_OF(ends))]);
        char *text = draft_finish(&line);
        struct dictionary dictionary = parse(text, line.size, 0, &(struct notes){0});
        if (dictionary.count != 1 || !holds(&dictionary, 0, token.bytes, token.size))
            cr_assert_fail("%s", text);
        dictionary_close(&dictionary);
        free(text);
    }
}

Test(dictionary, counts_lines_whatever_ends_them)
{
    const char text[] = "\"a\"\r\"b\"\r\n\"c\"\nbad\r";
    struct notes notes = {0};
    struct dictionary dictionary = parse(text, sizeof text - 1, 0, &notes);
    cr_expect(dictionary.count == 3 && holds(&dictionary, 1, "b", 1));
    cr_expect(notes.count == 1 && strchr(notes.last, '4'), "%s", notes.last);
    dictionary_close(&dictionary);
}

Test(dictionary, names_and_skips_a_bad_line)
{
    char *too_long = format_string("\"%0129d\"", 0);
    const char *lines[] = {"bare",    "\"",       "\"\"",    "\"a\" b", "\"a\"#\"b\"",
                           "\"\\q\"", "\"\\x4\"", "\"a\\\"", too_long};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct notes notes = {0};
        char *text = format_string("\"a\"\n%s\n\"b\"\n", lines[i]);
        struct dictionary dictionary = parse(text, strlen(text), 0, &notes);
        cr_assert(dictionary.count == 2 && notes.count == 1, "%s", lines[i]);
        cr_assert_not_null(strstr(notes.last, "line 2 of words"));
        dictionary_close(&dictionary);
        free(text);
    }
    free(too_long);
}

Test(dictionary, survives_random_text)
{
    const char alphabet[] = "\"\"\"\"\\\\x4f@9[]= \r\n\n#\xef\0";
    struct random random = {6};
    size_t tokens = 0;
    size_t misshapen = 0;
    for (int trial = 0; trial < 30000; trial++) {
        char text[48];
        size_t size = random_below(&random, sizeof text);
        for (size_t i = 0; i < size; i++)
            text[i] = alphabet[random_below(&random, sizeof alphabet - 1)];
        struct dictionary dictionary = parse(text, size, 9, &(struct notes){0});
        for (size_t i = 0; i < dictionary.count; i++, tokens++)
            misshapen += dictionary.tokens[i].size == 0 || dictionary.tokens[i].size + 2 > size;
        dictionary_close(&dictionary);
    }
    cr_assert(tokens > 500 && misshapen == 0);
}

static void put(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    cr_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

Test(dictionary, loads_files_levels_and_folders)
{
    char folder[] = "/tmp/truzz-dictionary-XXXXXX";
    cr_assert(mkdtemp(folder) && chdir(folder) == 0);
    put("a@b", "k@3=\"x\"");
    put("empty", "");

    struct notes notes = {0};
    struct log log = {note, &notes};
    struct dictionary dictionary = {0};
    struct error error;
    cr_assert_not(dictionary_load(&dictionary, "missing", &log, &error));
    cr_assert_not(dictionary_load(&dictionary, "a@b", &log, &error));
    cr_assert_not(dictionary_load(&dictionary, ".@1", &log, &error));
    cr_assert(dictionary_load(&dictionary, "a@b@3", &log, &error));
    cr_assert(dictionary_load(&dictionary, ".", &log, &error));
    cr_assert(dictionary.count == 2 && notes.count == 1);
    cr_assert(holds(&dictionary, 0, "x", 1) && holds(&dictionary, 1, "k@3=\"x\"", 7));
    dictionary_close(&dictionary);
    cr_assert(unlink("a@b") == 0 && unlink("empty") == 0 && rmdir(folder) == 0);
}

static void put_compressed(const char *path, const char *text, unsigned times)
{
    gzFile file = gzopen(path, "wb1");
    while (times--)
        gzputs(file, text);
    cr_assert_eq(gzclose(file), Z_OK);
}

static void expect_refusal(const char *path, const char *words)
{
    struct dictionary dictionary = {0};
    struct error error;
    cr_assert_not(dictionary_load(&dictionary, path, &(struct log){0}, &error));
    cr_expect(strstr(error.message, words), "%s", error.message);
    dictionary_close(&dictionary);
    cr_assert_eq(unlink(path), 0);
}

Test(dictionary, loads_compressed_files_and_names_what_is_wrong_with_others)
{
    char folder[] = "/tmp/truzz-dictionary-XXXXXX";
    cr_assert(mkdtemp(folder) && chdir(folder) == 0);
    put_compressed("a.dict.gz", "\"x\"\nk@2=\"y\"\n", 1);
    put_compressed("b.gz", "token", 1);
    put("magic", "\x1f\x8b\x08");

    struct dictionary dictionary = {0};
    struct error error;
    cr_assert(dictionary_load(&dictionary, "a.dict.gz@2", &(struct log){0}, &error));
    cr_assert(dictionary_load(&dictionary, ".@1", &(struct log){0}, &error));
    cr_expect(dictionary.count == 5 && holds(&dictionary, 1, "y", 1));
    cr_expect(holds(&dictionary, 2, "x", 1) && holds(&dictionary, 3, "token", 5));
    cr_expect(holds(&dictionary, 4, "\x1f\x8b\x08", 3));
    dictionary_close(&dictionary);

    cr_assert_eq(truncate("a.dict.gz", 25), 0);
    expect_refusal("a.dict.gz", "unexpected end of file");
    char *comment = format_string("#%01023d", 0);
    put_compressed("b.gz", comment, 17 << 10);
    free(comment);
    expect_refusal("b.gz", "more than the limit");
    put("magic", "\xff\xfe\"");
    expect_refusal("magic", "UTF-16");
    cr_assert_eq(rmdir(folder), 0);
}
