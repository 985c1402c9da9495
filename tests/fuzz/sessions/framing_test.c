#include <criterion/criterion.h>
#include <string.h>

#include "fuzz/i2s/field.h"
#include "fuzz/messages.h"
#include "fuzz/probes.h"

#define NEXT        SESSION_SEPARATOR
#define BYTES(text) ((struct input){(const uint8_t *)(text), sizeof(text) - 1})

Test(framing, a_separator_belongs_to_the_message_before_it)
{
    struct input session = BYTES("ab" NEXT "cde" NEXT);
    for (uint32_t at = 0; at <= session.size; at++) {
        struct span message = message_around(session, at);
        cr_expect_eq(message.at, at < 10 ? 0 : 10);
        cr_expect_eq(message.size, at < 10 ? 2 : 3);
        cr_expect_eq(touches_separator(session, at, 1),
                     (at >= 2 && at < 10) || (at >= 13 && at < 21));
    }
}

static void expect_prefix(struct input message, uint32_t at, uint32_t width, uint32_t uncounted)
{
    struct length_prefix prefix = length_prefix_find(message);
    cr_expect(prefix.at == at && prefix.width == width && prefix.uncounted == uncounted);
    cr_expect(width == 0 || length_prefix_load(prefix, message.data) == message.size);
}

Test(framing, length_prefixes_count_the_body_or_the_whole)
{
    expect_prefix(BYTES("\x47\0\x05hello"), 1, 2, 3);
    expect_prefix(BYTES("\x09\0\0\0hello"), 0, 4, 0);
    expect_prefix(BYTES("\x90\x05hello"), 1, 1, 2);
    expect_prefix(BYTES("\x90\x30hello"), 0, 0, 0);
    expect_prefix(BYTES(" is 32, as is the size of this\r\n"), 0, 0, 0);
}

Test(framing, byte_analysis_inverts_no_separator_and_spends_no_run_on_one)
{
    struct input session = BYTES("abcd" NEXT "efgh");
    struct analysis_options options = ANALYSIS_DEFAULTS;
    options.is_session = true;
    struct probes probes;
    struct batch batch;
    probes_open(&probes, session, (struct edge_set){0}, &options);
    batch_open(&batch);
    for (; probes_fill(&probes, &batch, (struct origin){0}); batch.count = 0) {
        for (size_t i = 0; i < batch.count; i++) {
            cr_expect_arr_eq(batch.inputs[i].data + 4, NEXT, SEPARATOR_BYTES);
            cr_expect_arr_neq(batch.inputs[i].data, session.data, session.size);
            truzz_dichotomy_report(&probes.dichotomy, probes.out[i], 1);
        }
    }
    cr_expect(probes.dichotomy.fitness[3] == 1 && probes.dichotomy.fitness[4] == 0);
    batch_close(&batch);
    probes_close(&probes);
}

// An empty `expected` means that the edit is refused.
static void expect_edit(struct input session, struct edit edit, struct input expected)
{
    struct runner runner = {.setup = {.takes_sessions = true, .options.min_length = 1}};
    struct batch batch;
    batch_open(&batch);
    struct round round = {.entry = &(struct entry){0},
                          .corpus = &(struct corpus){0},
                          .batch = &batch,
                          .options = &runner.setup.options,
                          .runner = &runner};
    cr_assert_eq(edit_draft(&round, session, &edit), expected.size > 0);
    if (expected.size > 0) {
        cr_assert_eq(batch.inputs->size, expected.size);
        cr_expect_arr_eq(batch.inputs->data, expected.data, expected.size);
    }
    batch_close(&batch);
}

Test(framing, a_solved_value_stays_within_its_message)
{
    struct edit word = {.at = 12, .removed = 5, .size = 5, .bytes = "admin"};
    expect_edit(BYTES("a" NEXT "US b\r\n" NEXT "c"), word, BYTES("a" NEXT "US admin\r\n" NEXT "c"));
    expect_edit(BYTES("a" NEXT "\x90\0\1b" NEXT "c"), word,
                BYTES("a" NEXT "\x90\0\5admin" NEXT "c"));
    expect_edit(BYTES("abcdefgh" NEXT "c"), word, BYTES(""));
    struct edit length = {.at = 2, .removed = 1, .size = 1, .bytes = {1}};
    expect_edit(BYTES("\x90\0\3xyz" NEXT "c"), length, BYTES("\x90\0\1x" NEXT "c"));
}
