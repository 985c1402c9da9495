#include "store/names.h"

#include <criterion/criterion.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static void expect_name(struct finding finding, const char *extension, const char *expected)
{
    char *name =
        finding_name(&finding, &(struct input_context){.extension = (char *)extension}, extension);
    cr_expect_str_eq(name, expected);
    free(name);
}

Test(names, finds_are_named_as_afl_names_them)
{
    struct finding find = {
        .id = 42,
        .origin = {.parent = 7, .partner = NO_ENTRY, .stage = "havoc", .repeats = 4},
        .time_ms = 1234,
        .execs = 56789,
        .new_edges = true,
        .signal = 6,
    };
    expect_name(find, NULL, "id:000042,src:000007,time:1234,execs:56789,op:havoc,rep:4,+cov");

    find.kind = FINDING_CRASH;
    find.origin.partner = 19;
    expect_name(find, "png",
                "id:000042,sig:06,src:000007+000019,time:1234,execs:56789,op:havoc,rep:4.png");

    find.kind = FINDING_HANG;
    find.origin = (struct origin){.partner = NO_ENTRY,
                                  .stage = "arith16",
                                  .position = 3,
                                  .has_value = true,
                                  .big_endian = true,
                                  .value = -5};
    expect_name(find, NULL,
                "id:000042,src:000000,time:1234,execs:56789,op:arith16,pos:3,val:be:-5");
}

static struct finding seed(const char *name)
{
    return (struct finding){.origin.seed_name = name, .new_edges = true};
}

Test(names, seeds_keep_a_clean_form_of_their_name)
{
    expect_name(seed("in/a.png"), "png", "id:000000,time:0,execs:0,orig:a.png");
    expect_name(seed("a"), "png", "id:000000,time:0,execs:0,orig:a.png");
    expect_name(seed("$(a),b\n\033.c"), NULL, "id:000000,time:0,execs:0,orig:__a__b__.c");
    expect_name(seed("id:000003,time:0,execs:0,orig:a"), NULL, "id:000000,time:0,execs:0,orig:a");
}

Test(names, a_long_name_fits_and_keeps_its_extension)
{
    char longest[NAME_MAX + 1] = {0};
    memset(longest, 'x', NAME_MAX);
    memcpy(longest + NAME_MAX - 4, ".png", 5);
    struct finding finding = seed(longest);
    char *name = finding_name(&finding, &(struct input_context){0}, NULL);
    cr_expect_leq(strlen(name), NAME_MAX);
    cr_expect_str_eq(strrchr(name, '.'), ".png");
    free(name);
}
