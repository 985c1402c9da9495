// A run of the cmplog executor ends as an ordinary run does, and has the same edges.
#include <stdlib.h>

#include "base/memory.h"
#include "cmplog.h"
#include "tests/system/workspace.h"

WORKSPACE_SUITE(transparency);

static bool has_hit(struct edge_set edges, struct edge_hit hit)
{
    for (uint32_t i = 0; i < edges.count; i++)
        if (edges.hits[i].id == hit.id)
            return edges.hits[i].count == hit.count;
    return false;
}

static void expect_same_runs(struct cmplog *cmplog, const struct input *inputs, size_t count)
{
    struct run plain[BATCH_MAX_INPUTS], logged[BATCH_MAX_INPUTS];
    run_inputs(cmplog->target.executor, inputs, count, plain);
    run_inputs(cmplog->target.cmplog, inputs, count, logged);
    for (size_t i = 0; i < count; i++) {
        const char *program = cmplog->command[0];
        cr_expect(plain[i].outcome == logged[i].outcome && plain[i].code == logged[i].code,
                  "%s ends otherwise on input %zu", program, i);
        cr_expect(plain[i].operands.count == 0 && logged[i].operands.count > 0, "%s", program);
        bool same = plain[i].edges.count && plain[i].edges.count == logged[i].edges.count;
        for (uint32_t j = 0; same && j < plain[i].edges.count; j++)
            same = has_hit(logged[i].edges, plain[i].edges.hits[j]);
        cr_expect(same, "%s has other edges on input %zu", program, i);
    }
}

static void expect_same_on_texts(const char *program, const struct back_end *trace,
                                 enum reset_mode reset, const char *const *texts)
{
    struct input inputs[BATCH_MAX_INPUTS];
    size_t count = 0;
    for (; texts[count]; count++)
        inputs[count] = text_input(texts[count]);
    struct cmplog cmplog;
    cmplog_open(&cmplog, program, NULL, trace, reset);
    expect_same_runs(&cmplog, inputs, count);
    cmplog_close(&cmplog);
}

Test(transparency, comparisons_wild_pointers_and_crashes)
{
    const char *texts[] = {"iIGAM", "fabcdefgh", "s6", "ckeyword", "a", "w", "!", "l\xa7", NULL};
    expect_same_on_texts(GUEST("compares"), &translate_back_end, RESET_RESTORE, texts);
    expect_same_on_texts(GUEST("compares_static"), &translate_back_end, RESET_RESTORE, texts);
    expect_same_on_texts(GUEST("compares_far"), &translate_back_end, RESET_FORK, texts);
    expect_same_on_texts(GUEST("compares"), &pt_soft_back_end, RESET_RESTORE, texts);
}

Test(transparency, quirks)
{
    const char *texts[] = {"abcdefg", "\x90\xe1\xff\x08 c", "gfe hhh", NULL};
    const char *programs[] = {
        GUEST("live_flags"),        GUEST("red_zone"),     GUEST("odd_branches"),
        GUEST("string_operations"), GUEST("prefixes"),     GUEST("far_rip_relative"),
        GUEST("indirect_operands"), GUEST("long_jump"),    GUEST("generated_code"),
        GUEST("fault_context"),     GUEST("signal_masks"), GUEST("switch_table"),
        GUEST("uses_library"),
    };
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        expect_same_on_texts(programs[i], &translate_back_end, RESET_RESTORE, texts);
}

// Their counts differ from run to run, but they check their own results.
Test(transparency, threads_children_and_timers)
{
    const char *programs[] = {GUEST("threads"), GUEST("forks"), GUEST("timers")};
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        struct cmplog cmplog;
        cmplog_open(&cmplog, programs[i], NULL, &translate_back_end, RESET_RESTORE);
        cmplog_run(&cmplog, "abcdefg");
        cr_expect(cmplog.run.outcome == OUTCOME_EXIT && cmplog.run.code == 0, "%s", programs[i]);
        cmplog_close(&cmplog);
    }
}

Test(transparency, readelf)
{
    struct cmplog cmplog;
    cmplog_open(&cmplog, READELF, "-a", &translate_back_end, RESET_RESTORE);
    struct contents object = read_contents(SMALL_OBJECT);
    const uint8_t *bytes = (const uint8_t *)object.bytes;
    struct input inputs[] = {{bytes, (uint32_t)object.size}, {bytes, 100}, {bytes + 1, 100}};
    expect_same_runs(&cmplog, inputs, COUNT_OF(inputs));
    free(object.bytes);
    cmplog_close(&cmplog);
}
