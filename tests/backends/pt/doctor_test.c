// `doctor` and --trace pt as a user meets them, on whatever machine this is.
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "target/back_ends.h"
#include "tests/pt/capture/support.h"
#include "tests/system/command.h"

WORKSPACE_SUITE(doctor);
WORKSPACE_SUITE(live);

static bool has_pt(struct error *why_not)
{
    return pt_back_end.check(&(struct target_config){0}, NULL, why_not);
}

Test(doctor, reports_each_fact_and_the_choice)
{
    static const char *const facts[] = {"Intel PT",   "perf_event_paranoid", "locked memory",
                                        "hypervisor", "core_pattern",        "Landlock"};
    struct error why_not;
    struct result result = TRUZZ("doctor");
    expect_status(&result, 0);
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        assert_mentions(result.out.bytes, facts[i]);
    const char *choice = has_pt(&why_not) ? "auto takes pt" : "auto takes translate";
    assert_mentions(result.out.bytes, choice);
    result_close(&result);
}

Test(doctor, without_pt_nothing_pretends_to_have_it)
{
    struct error why_not;
    if (has_pt(&why_not))
        cr_skip_test("this machine has Intel PT");
    struct result result = TRUZZ("doctor", "--self-test");
    expect_status(&result, 1);
    assert_mentions(result.out.bytes, "not a hardware check");
    assert_mentions(result.out.bytes, "pt-soft and translate agree");
    result_close(&result);

    result = TRUZZ("run", "--trace", "pt", "-i", "/dev/null", "--", "/bin/true");
    expect_status(&result, 1);
    expect_message(&result, why_not.message);
    expect_message(&result, "--trace translate");
    result_close(&result);
}

static void expect_oracle_edges(const char *program)
{
    struct result oracle = RUN(ORACLE, "input", "--", program, "@@");
    struct result traced = TRUZZ("edges", "--trace", "pt", "-i", "input", "--", program, "@@");
    expect_status(&traced, 0);
    cr_expect(oracle.out.size > 0 && same_contents(traced.out, oracle.out), "%s", program);
    result_close(&traced);
    result_close(&oracle);
}

// For programs with several tasks, which the oracle does not follow.
static void expect_translated_edges(const char *program)
{
    struct result wanted =
        TRUZZ("edges", "--trace", "translate", "-i", "input", "--", program, "@@");
    struct result traced = TRUZZ("edges", "--trace", "pt", "-i", "input", "--", program, "@@");
    expect_status(&traced, 0);
    cr_expect(wanted.out.size > 0 && same_contents(traced.out, wanted.out), "%s", program);
    result_close(&traced);
    result_close(&wanted);
}

Test(live, pt)
{
    struct error why_not;
    if (!has_pt(&why_not)) {
        // Criterion names a skipped test only when verbose, and CTest looks for this line.
        fprintf(stderr, "SKIPPED --trace pt on hardware: %s\n", why_not.message);
        cr_skip_test("%s", why_not.message);
    }
    expect_success(TRUZZ("doctor", "--self-test"));

    write_text("input", "an input");
    expect_oracle_edges(GUEST("basic_pie"));
    expect_oracle_edges(GUEST("uses_library"));
    expect_oracle_edges(GUEST("uses_plugin"));
    expect_translated_edges(GUEST("threads"));
    expect_translated_edges(GUEST("forks"));
    const char *program = GUEST("uses_plugin");
    expect_success(TRUZZ("run", "--trace", "pt", "-i", "input", "--", program, "@@"));
    expect_success(TRUZZ("record", "--trace", "pt", "-i", "input", "-o", "trace", "--", program));
    expect_success(TRUZZ("decode", "trace"));
    expect_success(TRUZZ("--trace", "pt", "-i", "input", "-o", "out", "-E", "200", "--", program));
    cr_expect_gt(campaign_statistic("corpus_count"), 1);
}
