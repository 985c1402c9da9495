#include "cli/options.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "base/draft.h"
#include "base/memory.h"
#include "cli/option_table.h"

#define ALL_GROUPS (~(unsigned)(OPTIONS_OF_OPERANDS | OPTIONS_COMPARE))
#define WORDS(...) ((char *[]){__VA_ARGS__, NULL})

static struct options parse(char *const *words)
{
    struct options options = {0};
    struct error error;
    cr_assert(options_parse(&options, words, ALL_GROUPS, &error), "%s", error.message);
    return options;
}

Test(options, values_are_separate_or_attached)
{
    struct options options =
        parse(WORDS("-i", "in", "-V60", "-s", "0", "-t", "50+", "-m", "none", "-e", ".png",
                    "--reset=fork", "--trace", "translate", "--host", "afl", "--module", "a*",
                    "--module=b", "-D", "-z", "--no-seed-rank"));
    cr_expect_str_eq(options.input, "in");
    cr_expect_eq(options.seconds.value, 60);
    cr_expect(options.random_seed.given && !options.executions.given);
    cr_expect(options.timeout.ms == 50 && options.timeout.is_ceiling);
    cr_expect(options.memory_mb.given && options.memory_mb.value == 0);
    cr_expect_str_eq(options.extension, "png");
    cr_expect(options.reset == RESET_FORK && options.trace == &translate_back_end);
    cr_expect_str_eq(options.host, "afl");
    cr_expect_str_eq(options.modules.items[1], "b");
    cr_expect_null(options.modules.items[2]);
    cr_expect_eq(options.deterministic, TOGGLE_OFF);
    cr_expect(options.no_seed_rank && !options.no_byte_analysis);
    cr_expect_null(options.target);
    options_close(&options);
}

Test(options, the_target_begins_at_two_dashes_or_the_first_plain_word)
{
    struct options options = parse(WORDS("-D", "readelf", "-i", "--", "@@"));
    cr_expect_str_eq(options.target[0], "readelf");
    cr_expect_str_eq(options.target[2], "--");
    cr_expect_null(options.input);
    cr_expect_str_eq(parse(WORDS("--", "-odd")).target[0], "-odd");
    cr_expect_null(parse(WORDS("--")).target);
}

Test(options, analysis_keeps_the_defaults_that_are_not_named)
{
    struct options options = parse(WORDS("--threshold", "0", "--min-interval", "3"));
    struct analysis_options analysis = options_analysis(&options);
    cr_expect(analysis.threshold == 0 && analysis.min_interval == 3);
    cr_expect_eq(analysis.floor, ANALYSIS_DEFAULTS.floor);
}

Test(options, mistakes_are_refused_by_name)
{
    static char *const mistakes[][7] = {
        {"-V", "10s"},
        {"-V", "0"},
        {"-V", "-1"},
        {"-V", " 1"},
        {"-V", ""},
        {"-V", "0x10"},
        {"-V", "1e3"},
        {"-V"},
        {"-i", "--", "a"},
        {"-E", "18446744073709551616"},
        {"-t", "5++"},
        {"-t", "+5"},
        {"-t", "4294967297"},
        {"-m", "1G"},
        {"-G", "67108865"},
        {"-g", "9", "-G", "8"},
        {"--lp", "0"},
        {"--lp", "nan"},
        {"--threshold", "1.5"},
        {"--threshold", "0.1.2"},
        {"--reset", "for"},
        {"--reset", "restore|fork"},
        {"--trace", ""},
        {"--host", "none"},
        {"-e", "a/b"},
        {"-o", ""},
        {"-i", "a", "-i", "b"},
        {"-x", "a", "-xb", "-xc", "-xd", "-xe"},
        {"-Q"},
        {"--res"},
    };
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        struct options options = {0};
        struct error error = {0};
        cr_expect_not(options_parse(&options, mistakes[i], ALL_GROUPS, &error), "case %zu", i);
        cr_expect(strstr(error.message, mistakes[i][0]), "case %zu: %s", i, error.message);
        options_close(&options);
    }
}

Test(options, a_command_takes_and_lists_only_its_groups)
{
    struct options options = {0};
    struct error error;
    cr_expect_not(options_parse(&options, WORDS("-V", "1"), OPTIONS_INPUT, &error));
    cr_expect(options_parse(&options, WORDS("--help"), OPTIONS_INPUT, &error) && options.help);

    struct draft draft;
    options_explain(draft_open(&draft), OPTIONS_INPUT);
    char *help = draft_finish(&draft);
    cr_expect(strstr(help, "-i PATH") && !strstr(help, "-V"));
    free(help);
}

Test(options, every_option_is_listed_under_a_heading)
{
    struct option_help *options = options_list_all();
    size_t count = 0;
    while (options[count].name)
        count++;
    cr_expect_eq(count, option_count());
    free(options);
}

Test(options, help_fits_eighty_columns)
{
    struct draft draft;
    FILE *out = draft_open(&draft);
    options_explain(out, ALL_GROUPS);
    options_explain(out, OPTIONS_RUN | OPTIONS_TARGET);
    char *help = draft_finish(&draft);
    for (char *rest = help, *line; (line = strsep(&rest, "\n"));)
        cr_expect_leq(strlen(line), 80, "%s", line);
    free(help);
}

Test(options, random_words_give_options_in_range_or_a_message)
{
    static char *const pieces[] = {
        "-t", "-G", "-x", "-e", "-m", "--lp", "--reset", "--module",    "-D",   "-",    "--",  "=",
        "",   "",   "",   "+",  ".",  "0",    "7",       "99999999999", "fork", "none", "\xff"};
    unsigned seed = 1, accepted = 0;
    for (int round = 0; round < 20000; round++) {
        char *words[5] = {0};
        for (int w = rand_r(&seed) % 4; w >= 0; w--) {
            const char *head = pieces[(size_t)rand_r(&seed) % COUNT_OF(pieces)];
            words[w] =
                format_string("%s%s", head, pieces[(size_t)rand_r(&seed) % COUNT_OF(pieces)]);
        }
        struct options options = {0};
        struct error error = {0};
        bool ok = options_parse(&options, words, ALL_GROUPS, &error);
        accepted += ok;
        if (ok ? options.max_length.value > INPUT_MAX_SIZE || options.floor.value > 1
               : !*error.message)
            cr_assert_fail("round %d", round);
        options_close(&options);
        for (char **word = words; *word; word++)
            free(*word);
    }
    cr_expect(accepted > 0 && accepted < 20000);
}

Test(options, an_operand_stands_among_options_and_before_the_target)
{
    unsigned groups = OPTIONS_OPERAND | OPTIONS_JSON | OPTIONS_TARGET;
    struct options options = {0}, bare = {0}, dashless = {0}, dashed = {0};
    struct error error;
    char *const *words = WORDS("-t5", "out", "--json", "--", "nm", "-C");
    cr_assert(options_parse(&options, words, groups, &error));
    cr_expect_str_eq(options.operand, "out");
    cr_expect(options.json && options.timeout.ms == 5);
    cr_expect_str_eq(options.target[1], "-C");

    cr_assert(options_parse(&bare, WORDS("--", "nm"), groups, &error));
    cr_expect(!bare.operand && bare.target);
    cr_expect_not(options_parse(&dashless, WORDS("out", "nm"), groups, &error));
    cr_expect(strstr(error.message, "put -- before a target"));
    cr_assert(options_parse(&dashed, WORDS("--", "-out"), OPTIONS_OPERAND, &error));
    cr_expect_str_eq(dashed.operand, "-out");
}

Test(options, the_value_of_a_misspelt_option_is_not_shown)
{
    struct options options = {0};
    struct error error;
    cr_assert_not(options_parse(&options, WORDS("--clustr=nats://a:secret@b"), ALL_GROUPS, &error));
    cr_expect_str_eq(error.message, "unknown option '--clustr'");
}

static bool is_accepted(char *const *words)
{
    struct options options = {0};
    struct error error;
    return options_parse(&options, words, ALL_GROUPS, &error);
}

Test(options, a_port_is_a_number_or_a_path)
{
    char *good[] = {"1", "65535", "tcp:21", "udp:53", "ctl.sock", "/run/a:b", "@name"};
    char *bad[] = {"", "0", "65536", "-1", "tcp:", "udp:dns", "sctp:9", "localhost:80"};
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        struct options options = parse(WORDS("--port", good[i]));
        cr_expect_str_eq(options_target(&options).port, good[i]);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        cr_expect_not(is_accepted(WORDS("--port", bad[i])), "%s", bad[i]);
    cr_expect_not(is_accepted(WORDS("--port", "21", "-f", "file")));
}
