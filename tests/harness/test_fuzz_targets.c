// Libraries and programs with LLVMFuzzerTestOneInput, which need no option.
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "target/back_ends.h"
#include "tests/harness/system.h"

WORKSPACE_SUITE(fuzz_targets);

static void expect_initialised(const char *target)
{
    write_text("in", "abc");
    struct result result = TRUZZ("run", "-i", "in", "--", target, "-x", "last");
    cr_expect_str_eq(result.err.bytes, "initialised with 3: last\n", "%s", result.err.bytes);
    expect_success(result);
}

#define TRANSLATED "calling LLVMFuzzerTestOneInput with each input"

// One seed leads to each of the harness's bugs: the first by a comparison.
static void expect_both_bugs(const char *target, const char *manner)
{
    write_text("seeds/compares", "Wabcd");
    write_text("seeds/overruns", "O");
    expect_ending(FUZZ("100", "--", target), 0, manner);
    cr_expect_eq(campaign_statistic("distinct_bugs"), 2);
    cr_expect_eq(count_files("out/default/unconfirmed/id:*"), 0);
}

static void expect_triage(void)
{
    struct result triage = TRUZZ("triage", "out", "--no-minimise");
    cr_expect_not_null(strstr(triage.out.bytes, "abort in LLVMFuzzerTestOneInput"), "%s",
                       triage.out.bytes);
    expect_ending(run_line_after(triage.out.bytes, "reproduce "), KILLED_BY(SIGABRT), "");
    expect_output_with(triage, "heap overflow (read) in LLVMFuzzerTestOneInput");
}

Test(fuzz_targets, a_library)
{
    expect_initialised(guest("target.so"));
    expect_both_bugs(guest("target.so"), TRANSLATED);
    expect_triage();
}

Test(fuzz_targets, a_library_with_asan)
{
    write_text("in", "O");
    expect_ending(TRUZZ("run", "-i", "in", "--", guest("target_asan.so")), KILLED_BY(SIGABRT),
                  "AddressSanitizer: heap-buffer-overflow");
}

Test(fuzz_targets, a_library_with_libfuzzers_instrumentation)
{
    expect_initialised(guest("target_sancov.so"));
}

Test(fuzz_targets, libfuzzer)
{
    expect_both_bugs(guest("libfuzzer"), TRANSLATED);
}

Test(fuzz_targets, libfuzzer_with_asan)
{
    expect_both_bugs(guest("libfuzzer_asan"), TRANSLATED);
    expect_triage();
}

Test(fuzz_targets, libfuzzer_with_msan)
{
    expect_initialised(guest("libfuzzer_msan"));
}

Test(fuzz_targets, libfuzzer_stripped)
{
    strip_guest("libfuzzer");
    expect_initialised("./stripped");
    strip_guest("libfuzzer_plain");
    write_text("in", "R");
    expect_ending(TRUZZ("run", "-i", "in", "--", "./stripped"), 255, "");
}

Test(fuzz_targets, libfuzzer_behind_another_main)
{
    write_text("seeds/seed", "abc");
    struct result result = FUZZ("1", "--reset", "fork", "--heap-check", "off", "--",
                                guest("libfuzzer_own_main"), "-help=1", "@@");
    expect_message(&result, "no harness that can be recognised; name that with --function");
    result_close(&result);
}

Test(fuzz_targets, afls_driver)
{
    expect_both_bugs(guest("afl_driver"), TRANSLATED);
}

Test(fuzz_targets, afls_driver_with_asan)
{
    expect_both_bugs(guest("afl_driver_asan"), "many inputs in one process");
}

Test(fuzz_targets, afls_driver_is_compared_with_its_own_map)
{
    struct program program;
    struct error error;
    cr_assert(program_open(&program, (char *[]){(char *)guest("afl_driver"), NULL}, NULL, &error));
    cr_expect_eq(back_end_rival(&translate_back_end, &(struct target_config){0}, &program),
                 &afl_back_end);
    program_close(&program);
}

Test(fuzz_targets, initialise_before_the_snapshot)
{
    write_text("seeds/seed", "abc");
    setenv("AFL_DEBUG_CHILD", "1", 1);
    struct result result = FUZZ("2000", "--heap-check", "off", "--", guest("target.so"));
    size_t count = 0;
    for (const char *at = result.err.bytes; (at = strstr(at, "initialised with")); at++)
        count++;
    cr_expect(count >= 1 && count < 20, "once for each start of the target, not %zu times", count);
    expect_success(result);
}

static size_t count_rejected(void)
{
    glob_t queue = find_files("out/default/queue/id:*");
    size_t count = 0;
    for (size_t i = 0; i < queue.gl_pathc; i++) {
        struct contents entry = read_contents(queue.gl_pathv[i]);
        count += *entry.bytes == 'R';
        free(entry.bytes);
    }
    globfree(&queue);
    return count;
}

Test(fuzz_targets, keep_rejected_inputs_out_of_the_queue)
{
    write_text("seeds/a", "abc");
    write_text("seeds/b", "Rejected");
    expect_ending(FUZZ("3000", "--", guest("target.so")), 0, "the harness rejects 1 of 2 seeds");
    cr_expect_eq(count_rejected(), 0);
}

Test(fuzz_targets, start_from_rejected_seeds_if_there_are_no_others)
{
    write_text("seeds/seed", "Rejected");
    expect_ending(FUZZ("3000", "--", guest("target.so")), 0, "rejects every seed");
    cr_expect_eq(count_rejected(), 1);
    cr_expect_gt(count_files("out/default/queue/id:*"), 1);
}

Test(fuzz_targets, resume_a_queue_of_rejected_seeds)
{
    write_text("out/default/queue/id:000000,orig:seed", "Rejected");
    expect_success(
        TRUZZ("-i", "-", "-o", "out", "-s", "1", "-E", "3000", "--", guest("target.so")));
    cr_expect_gt(count_files("out/default/queue/id:*"), 1);
}
