#include <criterion/criterion.h>
#include <jansson.h>

#include "base/memory.h"
#include "grammar/generate.h"
#include "grammar/load.h"
#include "grammar/parse.h"

static struct grammar built_in(const char *name)
{
    struct grammar grammar = {0};
    struct error error;
    cr_assert(grammar_load(&grammar, name, &error), "%s", error.message);
    return grammar;
}

// Each node lies within its parent, and before the sibling that precedes it in the tree.
static bool is_well_formed(const struct tree *tree)
{
    for (size_t i = 0; i < tree->count; i++) {
        uint32_t end = tree->nodes[i].at + tree->nodes[i].size;
        for (size_t child = i + 1, last = tree_skip(tree, i); child < last;
             child = tree_skip(tree, child)) {
            const struct tree_node *node = &tree->nodes[child];
            if (node->at < tree->nodes[i].at || node->at + node->size > end)
                return false;
            end = node->at;
        }
    }
    return true;
}

static void expect_round_trips(struct grammar grammar, uint32_t height, int count)
{
    struct random random = {7};
    for (int i = 0; i < count; i++) {
        uint8_t bytes[8192];
        struct derivation out = {bytes, 0, sizeof bytes};
        cr_assert(grammar_generate(&grammar, grammar.start, height, &random, &out));
        struct tree tree = tree_parse(&grammar, (struct input){bytes, out.size});
        cr_assert(tree.is_whole || !out.size, "%.*s", (int)out.size, bytes);
        cr_assert(is_well_formed(&tree));
        tree_close(&tree);
    }
    grammar_close(&grammar);
}

Test(parse, what_a_built_in_grammar_generates_is_parsed)
{
    expect_round_trips(built_in("json"), 12, 200);
    expect_round_trips(built_in("xml"), 10, 100);
    expect_round_trips(built_in("sql"), 10, 100);
    expect_round_trips(built_in("javascript"), 10, 100);
}

// These have cycles, empty rules, ambiguity, and recursion on either side.
Test(parse, what_a_random_grammar_generates_is_parsed)
{
    enum {
        SYMBOLS = 3
    };
    struct random random = {3};
    for (int i = 0; i < 400; i++) {
        struct grammar grammar = {0};
        for (uint32_t rule = 0; rule < 3 * SYMBOLS; rule++) {
            uint32_t symbol = grammar_define(&grammar, &"ABC"[rule % SYMBOLS], 1);
            grammar_begin_rule(&grammar, symbol);
            for (uint32_t left = random_below(&random, 4); left > 0; left--)
                grammar_add_element(
                    &grammar, symbol,
                    (rule < SYMBOLS || random_one_in(&random, 3) ? 'a' : FIRST_SYMBOL) +
                        random_below(&random, SYMBOLS));
            grammar_add_element(&grammar, symbol, END_OF_RULE);
        }
        struct error error;
        cr_assert(grammar_analyse(&grammar, &error));
        expect_round_trips(grammar, 3, 8);
    }
}

Test(parse, a_new_subtree_leaves_json_valid)
{
    static const char text[] = "{\"a\": [1, -2.5e3, \"x\\n\"], \"b\": {\"c\": null}}";
    struct grammar grammar = built_in("json");
    struct tree tree = tree_parse(&grammar, (struct input){(const uint8_t *)text, sizeof text - 1});
    cr_assert(tree.is_whole);
    struct random random = {5};
    for (const struct tree_node *node = tree.nodes; node < tree.nodes + tree.count; node++) {
        uint8_t bytes[64];
        struct derivation out = {bytes, 0, sizeof bytes};
        cr_assert(grammar_generate(&grammar, node->symbol, 0, &random, &out));
        char *mutant = format_string("%.*s%.*s%s", (int)node->at, text, (int)out.size, bytes,
                                     text + node->at + node->size);
        json_t *json = json_loads(mutant, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, NULL);
        cr_assert_not_null(json, "%s", mutant);
        json_decref(json);
        free(mutant);
    }
    tree_close(&tree);
    grammar_close(&grammar);
}

Test(parse, an_input_that_does_not_fit_gives_fragments)
{
    struct grammar grammar = built_in("json");
    struct tree tree = tree_parse(&grammar, (struct input){(const uint8_t *)"\1[1,2]\2{}", 9});
    cr_assert_not(tree.is_whole);
    cr_assert(tree.nodes[0].at == 1 && tree.nodes[0].size == 5);
    const struct tree_node *second = &tree.nodes[tree_skip(&tree, 0)];
    cr_assert(second->at == 7 && second->size == 2);
    tree_close(&tree);
    grammar_close(&grammar);
}

Test(parse, ambiguity_takes_bounded_time, .timeout = 5)
{
    static const char json[] = "[[\"A\", \"{A}{A}\"], [\"A\", \"a\"]]";
    static uint8_t text[50000];
    struct grammar grammar = {0};
    struct error error;
    cr_assert(grammar_read(&grammar, json, strlen(json), &error));
    memset(text, 'a', sizeof text);
    struct tree tree = tree_parse(&grammar, (struct input){text, sizeof text});
    cr_assert(!tree.is_whole && tree.count > 0);
    tree_close(&tree);
    grammar_close(&grammar);
}
