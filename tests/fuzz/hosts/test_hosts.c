// The hosts as a user picks them.
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "system/command.h"

WORKSPACE_SUITE(hosts);

static void expect_refusal(struct result result, const char *words)
{
    expect_ending(result, 2, words);
    cr_expect_eq(count_files("truzz-out"), 0);
}

Test(hosts, an_option_of_another_host_is_a_usage_error)
{
    expect_refusal(TRUZZ("--host", "afl", "-p", "fast", "--", READELF), "--host aflfast");
    expect_refusal(TRUZZ("--host", "aflfast", "-L", "0", "--", READELF), "--host mopt");
    expect_refusal(TRUZZ("--host", "neuzz", "--domain", "cmp,mem", "--", READELF),
                   "--host fuzzfactory");
    expect_refusal(TRUZZ("-p", "rare", "--", READELF), "fast|coe|explore|exploit|lin|quad");
    expect_refusal(TRUZZ("--domain", "cmp,", "--", READELF), "with commas between");
}

static void fuzz(const char *const *options)
{
    struct command command = {
        .words = {TRUZZ_PT, "-i", "seeds", "-o", "out", "-s", "1", "-E", "2000"}};
    for (; *options; options++)
        command_add(&command, *options);
    command_add(&command, GUEST("switch_table"));
    command_add(&command, "@@");
    expect_success(command_run(&command));
    cr_expect_gt(campaign_statistic("corpus_found"), 0);
}

#define FUZZ(...) fuzz((const char *[]){__VA_ARGS__, NULL})

// Moves the campaign aside, and returns its queue, entry after entry.
static struct contents take_queue(const char *aside)
{
    struct result listing = RUN("/bin/sh", "-c", "cat out/default/queue/id*");
    cr_assert_eq(rename("out", aside), 0);
    free(listing.err.bytes);
    return listing.out;
}

static void expect_same_queue(struct contents first, struct contents second)
{
    cr_expect(same_contents(first, second));
    free(first.bytes);
    free(second.bytes);
}

Test(hosts, a_bare_option_selects_its_host_and_campaigns_repeat)
{
    write_text("seeds/seed", "abcxyz");
    FUZZ("-p", "quad");
    struct contents queue = take_queue("a");
    FUZZ("--host", "aflfast", "-p", "quad");
    expect_same_queue(queue, take_queue("b"));

    FUZZ("-L", "0");
    queue = take_queue("c");
    FUZZ("--host", "mopt", "-L", "0");
    expect_same_queue(queue, take_queue("d"));
}

Test(hosts, the_plain_hosts_run_on_decoded_traces)
{
    write_text("seeds/seed", "abcxyz");
    const char *hosts[] = {"aflfast", "mopt", "neuzz"};
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        FUZZ("--host", hosts[i], "--trace", "pt-soft", "--no-byte-analysis", "--no-seed-rank");
        cr_assert_eq(rename("out", hosts[i]), 0);
    }
}
