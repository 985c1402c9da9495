// Default campaigns against each kind of comparison, compiled with and without optimisation.
#include "base/memory.h"
#include "system/command.h"

WORKSPACE_SUITE(solving);

enum {
    FOUND_A_CRASH = 3 // the exit status of --stop-on-crash
};

static void expect_solved(const char *const *checks)
{
    const char *guests[] = {GUEST("operands_plain"), GUEST("operands_optimised")};
    write_text("seeds/seed", "a line of text, and 12.5 more words\n");
    for (; *checks; checks++) {
        for (size_t i = 0; i < COUNT_OF(guests); i++) {
            expect_success(RUN("/bin/rm", "-rf", "out"));
            struct result result = RUN(TRUZZ_PT, "-i", "seeds", "-o", "out", "-s", "1", "-E",
                                       "50000", "--stop-on-crash", "--", guests[i], *checks);
            cr_expect_eq(result.status, FOUND_A_CRASH, "%s %s", guests[i], *checks);
            result_close(&result);
        }
    }
}

#define EXPECT_SOLVED(...) expect_solved((const char *[]){__VA_ARGS__, NULL})

Test(solving, strings_longer_than_a_record)
{
    EXPECT_SOLVED("long_string", "long_block", "long_token");
}

Test(solving, strings_whose_characters_change_size)
{
    EXPECT_SOLVED("wide_from_bytes", "wide_from_utf16", "wide_from_utf16be", "wide_from_utf32",
                  "narrow_from_utf16");
}

Test(solving, loops_with_more_turns_than_are_logged)
{
    EXPECT_SOLVED("loop_of_bytes", "loop_of_words");
}

Test(solving, floats_in_binary_and_as_decimals)
{
    EXPECT_SOLVED("float_equal", "float_widened", "double_equal", "double_range", "decimal_equal",
                  "decimal_range");
}

Test(solving, bit_fields_in_either_byte_order)
{
    EXPECT_SOLVED("bits_little", "bits_big", "bits_adjacent");
}

Test(solving, linear_and_monotonic_functions)
{
    EXPECT_SOLVED("linear", "quotient", "square", "float_scaled", "numeral_scaled");
}

Test(solving, keywords_that_a_function_of_the_target_is_given)
{
    const char *ways[] = {"struct", "range", "length"};
    write_text("seed", "a b c d e f g h i j k l m");
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        expect_success(RUN("/bin/rm", "-rf", "out"));
        expect_ending(TRUZZ("-i", "seed", "-o", "out", "-s", "1", "-E", "1000", "--stop-on-crash",
                            "--", GUEST("keywords"), ways[i]),
                      FOUND_A_CRASH, "crash");
        cr_expect_eq(count_files("out/default/crashes/*op:its*"), 1, "%s", ways[i]);
    }
}
