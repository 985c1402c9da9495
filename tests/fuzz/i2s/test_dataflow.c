// The hosts that look at data, each on a guest that needs its idea, and beside one that lacks it.
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "system/command.h"

WORKSPACE_SUITE(dataflow);

#define WORDS(...) ((const char *[]){__VA_ARGS__, NULL})

enum {
    FOUND_A_CRASH = 3 // the exit status of --stop-on-crash
};

// Runs a campaign in `out`, and returns whether it found a crash. The target reads stdin.
static bool crashes(const char *guest, const char *mode, const char *execs,
                    const char *const *options)
{
    expect_success(RUN("/bin/rm", "-rf", "out"));
    struct command command = {
        .words = {TRUZZ_PT, "-i", "seeds", "-o", "out", "-s", "1", "--stop-on-crash", "-E", execs}};
    for (; *options; options++)
        command_add(&command, *options);
    command_add(&command, guest);
    command_add(&command, mode);
    struct result result = command_run(&command);
    bool found = result.status == FOUND_A_CRASH;
    expect_status(&result, found ? FOUND_A_CRASH : 0);
    result_close(&result);
    return found;
}

#define OPENS(gate, execs, ...)  crashes(GUEST("gates"), gate, execs, WORDS(__VA_ARGS__))
#define CLIMBS(mode, execs, ...) crashes(GUEST("waypoints"), mode, execs, WORDS(__VA_ARGS__))

Test(dataflow, the_default_host_passes_two_magics_a_keyword_and_a_big_endian_length)
{
    write_text("seeds/seed", "x");
    cr_expect(OPENS("header", "200000", "--"));
    cr_expect(
        OPENS("header", "200000", "--trace", "pt-soft", "--no-byte-analysis", "--no-seed-rank"));
    cr_expect_not(OPENS("header", "30000", "--host", "afl"));
}

Test(dataflow, the_default_host_passes_each_kind_of_check)
{
    const char *gates[] = {"wide_magic", "inlined", "string",     "number", "narrow",
                           "between",    "biased",  "branchless", "loop",   "sealed",
                           "hashed",     "payload", "overlapping"};
    write_text("seeds/seed", "hello\n");
    for (size_t i = 0; i < COUNT_OF(gates); i++)
        cr_expect(OPENS(gates[i], "50000", "--"), "%s", gates[i]);
}

Test(dataflow, the_default_host_mends_the_checksums_of_random_mutants)
{
    write_text("seeds/seed", "nothing of use at all\n");
    cr_expect(OPENS("sealed_bits", "50000", "--"));
    cr_expect_eq(count_files("out/default/crashes/*op:mend*"), 1);
}

Test(dataflow, greyone_replaces_copies_and_climbs_by_conformance)
{
    write_text("seeds/seed", "nothing of use at all\n");
    cr_expect(OPENS("wide_magic", "1000", "--host", "greyone"));
    cr_expect(OPENS("scrambled", "10000", "--host", "greyone"));
    cr_expect(OPENS("scrambled", "10000", "--host", "greyone", "--trace", "pt-soft",
                    "--no-byte-analysis", "--no-seed-rank"));
    cr_expect_not(OPENS("wide_magic", "10000", "--host", "afl"));
    cr_expect_not(OPENS("scrambled", "10000", "--host", "afl"));
}

Test(dataflow, the_cmp_domain_climbs_by_equal_bits)
{
    write_text("seeds/seed", "abcd");
    cr_expect(OPENS("magic", "40000", "--host", "fuzzfactory"));
    cr_expect(OPENS("magic", "40000", "--domain", "slow,cmp", "--trace", "pt-soft",
                    "--no-byte-analysis", "--no-seed-rank"));
    cr_expect_not(OPENS("magic", "40000", "--domain", "slow"));
}

Test(dataflow, the_mem_domain_climbs_by_allocations)
{
    write_text("seeds/seed", "abcd");
    cr_expect(CLIMBS("mem", "40000", "--domain", "mem"));
    cr_expect_not(CLIMBS("mem", "40000", "--domain", "perf"));
}

Test(dataflow, the_perf_domain_climbs_by_one_loop_where_the_total_stays_put)
{
    write_text("seeds/seed", "abcd");
    cr_expect(CLIMBS("perf", "40000", "--domain", "perf"));
    cr_expect_not(CLIMBS("perf", "40000", "--domain", "slow"));
}

Test(dataflow, the_slow_domain_climbs_by_the_length_of_the_run)
{
    write_text("seeds/seed", "abcd");
    cr_expect(CLIMBS("slow", "40000", "--domain", "slow"));
    cr_expect_not(CLIMBS("slow", "40000", "--domain", "valid"));
}

// Whether a campaign queues an input that matches the pattern.
static bool queues(const char *mode, const char *pattern, const char *const *options)
{
    cr_assert_not(crashes(GUEST("waypoints"), mode, "8000", options));
    glob_t queue = find_files("out/default/queue/id*");
    bool found = false;
    for (size_t i = 0; i < queue.gl_pathc; i++) {
        struct contents entry = read_contents(queue.gl_pathv[i]);
        for (size_t at = 0; at < entry.size; at++)
            if (entry.bytes[at] == 0)
                entry.bytes[at] = '.';
        found |= fnmatch(pattern, entry.bytes, 0) == 0;
        free(entry.bytes);
    }
    globfree(&queue);
    return found;
}

Test(dataflow, the_valid_domain_keeps_old_coverage_again_if_the_target_exits_well)
{
    write_text("seeds/seed", "W");
    cr_expect(queues("exit", "V*", WORDS("--domain", "valid")));
    cr_expect_not(queues("exit", "V*", WORDS("--host", "afl")));
    cr_expect_not(queues("exit", "V*", WORDS("--valid-exit", "1,7")));
}

Test(dataflow, the_valid_domain_knows_errors_by_their_sites)
{
    write_text("seeds/bad", "CF");
    write_text("seeds/good", "BG");
    write_text("errors", "complain\n");
    cr_expect(queues("calls", "[!C]F*", WORDS("--error-sites", "errors")));
    cr_expect_not(queues("calls", "[!C]F*", WORDS("--domain", "valid")));
}

Test(dataflow, the_diff_domain_keeps_old_coverage_again_if_it_comes_with_changed_code)
{
    write_text("seeds/changed", "CG");
    write_text("seeds/other", "BF");
    write_text("changes", "complain\n");
    cr_expect(queues("calls", "CF*", WORDS("--domain", "diff", "--changed", "changes")));
    cr_expect_not(queues("calls", "CF*", WORDS("--host", "afl")));
}

Test(dataflow, bad_domain_options_are_explained)
{
    const char *guest = GUEST("waypoints");
    write_text("changes", "no_such_function\n");
    expect_ending(TRUZZ("--domain", "diff", "--", READELF), 2, "--changed");
    expect_ending(TRUZZ("--valid-exit", "0,256", "--", READELF), 2, "0 to 255");
    expect_ending(TRUZZ("--changed", "changes", "--", guest, "calls"), 1,
                  "no function 'no_such_function'");
    cr_expect_eq(count_files("truzz-out"), 0);
}
