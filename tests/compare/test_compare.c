// truzz-pt compare, mostly judged by its JSON.
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "system/command.h"

WORKSPACE_SUITE(compare);

#define STOCK        GUEST("afl_stock")
#define OWN_SERVER   GUEST("afl_own_server")
#define COMPARE(...) TRUZZ("compare", "-i", "in", "--timing", "0", __VA_ARGS__)

static json_t *parse(struct result result)
{
    json_t *root = json_loads(result.out.bytes, 0, NULL);
    expect_success(result);
    cr_assert_not_null(root);
    return root;
}

// `path` is keys with dots between them, and `expected` is compact JSON.
static void expect_at(json_t *value, const char *path, const char *expected)
{
    char *rest = strdupa(path);
    for (const char *key; (key = strsep(&rest, "."));)
        value = json_object_get(value, key);
    cr_assert_not_null(value, "there is no %s", path);
    char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    cr_expect_str_eq(text, expected, "%s is %s", path, text);
    free(text);
}

Test(compare, the_binary_only_back_ends_agree_on_everything)
{
    require_program(READELF);
    copy_file(SMALL_OBJECT, "in/object");
    write_text("in/text", "no ELF file");
    write_text("in/text again", "no ELF file");
    json_t *root =
        parse(COMPARE("--trace", "translate,pt-soft", "--json", "--", READELF, "-h", "@@"));
    struct result edges = TRUZZ("edges", "-i", "in", "--", READELF, "-h", "@@");
    size_t count = 0;
    for (const char *at = edges.out.bytes; *at; at++)
        count += *at == '\n';
    expect_success(edges);

    char overlap[64];
    snprintf(overlap, sizeof overlap, "{\"both\":%zu,\"only_a\":0,\"only_b\":0}", count);
    expect_at(root, "agreement.edges", overlap);
    expect_at(root, "agreement.new_inputs", "{\"both\":2,\"only_a\":0,\"only_b\":0}");
    expect_at(root, "agreement.rank_correlation", "1.0");
    expect_at(root, "agreement.fitness_correlation", "1.0");
    expect_at(root, "b.trace", "\"pt-soft\"");
    expect_at(root, "b.paths", "2");
    expect_at(root, "b.collisions.basis", "\"impossible\"");
    json_decref(root);
}

// Our own server counts an input's bytes, and has no slot for the branch on 'O'.
Test(compare, names_the_inputs_that_only_one_side_finds_new)
{
    write_text("in/1", "a");
    write_text("in/2", "O");
    write_text("in/3", "abcde");
    write_text("in/4", "C");
    json_t *root = parse(COMPARE("--against-target", OWN_SERVER, "--json", "--", STOCK, "@@"));
    expect_at(root, "a.only_new", "[\"in/2\"]");
    expect_at(root, "b.only_new", "[\"in/3\"]");
    expect_at(root, "b.trace", "\"afl\"");
    expect_at(root, "b.edges", "5");
    expect_at(root, "b.map_size", "100");
    expect_at(root, "b.crashes", "1");
    expect_at(root, "b.execs_per_second", "null");
    expect_at(root, "agreement.edges", "null");
    expect_at(root, "agreement.inputs_compared", "3");
    expect_at(root, "agreement.outcomes_differ", "0");
    json_decref(root);
}

Test(compare, an_afl_build_is_set_against_itself_by_default)
{
    write_text("in/default/queue/id:000000", "a");
    write_text("in/default/fuzzer_stats", "no input");
    setenv("SLOTS", "65536", true);
    json_t *root = parse(TRUZZ("compare", "-i", "in", "--timing", "1", "--json", "--", OWN_SERVER));
    expect_at(root, "a.trace", "\"translate\"");
    expect_at(root, "b.trace", "\"afl\"");
    expect_at(root, "b.collisions.basis", "\"estimated\"");
    expect_at(root, "agreement.inputs_compared", "1");
    expect_at(root, "agreement.rank_correlation", "null");
    cr_expect_gt(json_real_value(json_object_get(json_object_get(root, "b"), "execs_per_second")),
                 0);
    json_decref(root);
}

Test(compare, names_stay_text_in_every_format)
{
    write_text("in/1", "a");
    write_text("in/<img>\033[2J\xff", "O");
    const char *const files[][2] = {{"out.txt", "in/<img>\\x1b[2J\\xff"},
                                    {"out.html", "in/&lt;img&gt;\\x1b[2J\\xff"},
                                    {"out.json", "in/<img>\\\\x1b[2J\\\\xff"}};
    for (size_t i = 0; i < 3; i++) {
        expect_success(COMPARE("--against", OWN_SERVER, "-o", files[i][0], "--", STOCK, "@@"));
        struct contents page = read_contents(files[i][0]);
        cr_expect_not_null(strstr(page.bytes, files[i][1]), "%s", page.bytes);
        cr_expect_null(strpbrk(page.bytes, "\033\xff"));
        free(page.bytes);
    }
}

Test(compare, a_result_that_cannot_be_written_is_a_failure)
{
    write_text("in/1", "a");
    expect_ending(COMPARE("--against", OWN_SERVER, "-o", "/dev/full", "--", STOCK, "@@"), 1,
                  "No space left");
}

Test(compare, mistakes_are_named_before_any_work)
{
    write_text("in/1", "a");
    expect_ending(COMPARE("--against", "ptsoft", "--", STOCK), 2, "pt-soft");
    expect_ending(COMPARE("--trace", "pt,afl,translate", "--", STOCK), 2, "at most two");
    expect_ending(COMPARE("--html", "page.html", "--", STOCK), 2, "-o page.html");
    expect_ending(COMPARE("--against", "afl", "--", STOCK), 1, "--against-target");
    expect_ending(COMPARE("--against", "./absent", "--", STOCK), 1, "cannot find ./absent");
    expect_ending(COMPARE("-o", "in/1", "--", STOCK), 1, "would overwrite");
    expect_ending(COMPARE("-o", "absent/page.html", "--", STOCK), 1,
                  "cannot write absent/page.html");
}
