// truzz-pt status, in its three formats.
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "support.h"

WORKSPACE_SUITE(status);

#define ODD_NAME "b\"\\\n\xff"

static void write_two_instances(void)
{
    write_text("out/a/cmdline", "prog\n\033[2J\n");
    write_text("out/a/fuzzer_stats", "run_time : 125\nexecs_done : 1000\nedges_found : 70\n"
                                     "execs_ps_last_min : 8.50\nlast_find : 500\n");
    write_text("out/a/queue/id:000000", "x");
    write_text("out/a/crashes/README.txt", "x");
    write_text("out/a/crashes/id:000000", "x");
    write_text("out/" ODD_NAME "/fuzzer_stats", "execs_done : 234\r\nedges_found : 90\r\n");
    write_text("out/" ODD_NAME "/queue/id:000000", "x");
}

static void expect_output(const struct result *result, const char *text)
{
    cr_expect(strstr(result->out.bytes, text), "no \"%s\" in:\n%s", text, result->out.bytes);
}

static json_int_t total_of(const char *key)
{
    struct result result = TRUZZ("status", "out", "--json");
    json_t *root = json_loads(result.out.bytes, 0, NULL);
    json_t *value = json_object_get(json_object_get(root, "total"), key);
    cr_assert(json_is_integer(value), "no %s in:\n%s", key, result.out.bytes);
    json_int_t number = json_integer_value(value);
    json_decref(root);
    expect_success(result);
    return number;
}

Test(status, sums_work_and_takes_the_widest_coverage)
{
    write_two_instances();
    struct result text = TRUZZ("status", "out");
    expect_output(&text, "instances    0 running, of 2\nrun time     2m 05s\nexecutions   1,234\n");
    expect_output(&text, "\ncrashes      1\n");
    cr_expect_null(strpbrk(text.out.bytes, "\033\xff"));
    expect_success(text);

    cr_expect_eq(total_of("execs_done"), 1234);
    cr_expect_eq(total_of("edges_found"), 90);
    cr_expect_eq(total_of("last_find"), 500);
    cr_expect_eq(total_of("execs_per_sec"), 0);

    struct result metrics = TRUZZ("status", "--prometheus", "out");
    expect_output(&metrics, "# TYPE truzz_executions_total counter\n"
                            "truzz_executions_total{fuzzer=\"a\"} 1000\n"
                            "truzz_executions_total{fuzzer=\"b\\\"\\\\\\\\x0a\\\\xff\"} 234\n");
    expect_output(&metrics, "# TYPE truzz_edges gauge\n");
    expect_success(metrics);
}

Test(status, tells_a_running_campaign_from_a_stopped_one)
{
    write_text("seeds/seed", "plain");
    struct job job = START("-i", "seeds", "-o", "out", "--", GUEST("secrets"));
    AWAIT(count_files("out/default/state") == 1);
    cr_expect_eq(total_of("running"), 1);
    finish(&job);
    cr_expect_eq(total_of("running"), 0);
    cr_expect_eq(total_of("execs_done"), (json_int_t)campaign_statistic("execs_done"));
}

Test(status, refuses_what_is_no_campaign)
{
    write_text("photos/cat", "x");
    expect_ending(TRUZZ("status", "photos"), 1, "holds no campaign");
    expect_ending(TRUZZ("status", "absent"), 1, "cannot read absent");
    expect_ending(TRUZZ("status"), 2, "needs a campaign's folder");
    expect_ending(TRUZZ("status", "photos", "--json", "--prometheus"), 2, "choose one");
}
