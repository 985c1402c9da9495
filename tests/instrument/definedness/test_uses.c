// Uses of uninitialised memory: what the checker reports, and what it lets pass.
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "instrument/heapcheck/bench.h"
#include "system/command.h"

WORKSPACE_SUITE(uses);

enum {
    SIZE = 40, // of most blocks in uninit_stories
    ON_STACK = 0,
};

static const struct story {
    const char *name;
    enum undefined_use use;
    uint64_t block_size;
} stories[] = {
    {"heap", USE_IN_BRANCH, SIZE},
    {"stack", USE_IN_BRANCH, ON_STACK},
    {"large_frame", USE_IN_BRANCH, ON_STACK},
    {"variable_frame", USE_IN_BRANCH, ON_STACK},
    {"red_zone", USE_IN_BRANCH, ON_STACK},
    {"thread", USE_IN_BRANCH, ON_STACK},
    {"child", USE_IN_BRANCH, SIZE},
    {"address", USE_IN_ADDRESS, SIZE},
    {"target", USE_IN_ADDRESS, SIZE},
    {"copies", USE_IN_BRANCH, SIZE},
    {"long_copy", USE_IN_BRANCH, 50000},
    {"large_block", USE_IN_BRANCH, 3 << 20},
    {"grown", USE_IN_BRANCH, SIZE},
    {"moved", USE_IN_BRANCH, 20},
    {"bit_field", USE_IN_BRANCH, SIZE},
    {"merged_bits", USE_IN_BRANCH, SIZE},
    {"part_of_register", USE_IN_BRANCH, SIZE},
    {"cancelled", USE_IN_BRANCH, SIZE},
    {"settled", USE_IN_BRANCH, SIZE},
    {"arithmetic", USE_IN_BRANCH, SIZE},
    {"chosen", USE_IN_BRANCH, SIZE},
    {"floating", USE_IN_BRANCH, SIZE},
    {"shuffled", USE_IN_BRANCH, SIZE},
    {"swapped_tests", USE_IN_BRANCH, SIZE},
    {"strings", USE_IN_CALL, SIZE},
    {"printed", USE_IN_BRANCH, SIZE},
    {"size", USE_IN_CALL, SIZE},
    {"padding", USE_IN_SYSCALL, SIZE},
    {"status", USE_IN_SYSCALL, SIZE},
    {"short_read", USE_IN_SYSCALL, SIZE},
    {"kernel", USE_IN_BRANCH, sizeof(struct stat)},
    {"signals", USE_IN_BRANCH, ON_STACK},
    {"reused", USE_IN_BRANCH, SIZE},
    {"collected", USE_IN_BRANCH, SIZE},
};

// The story is told faulty and then correct, in one batch. Gives the faults.
static void tell(struct bench *bench, const char *name, const struct heap_fault *faults[2])
{
    char *text = format_string("!%s", name);
    uint32_t size = (uint32_t)strlen(text);
    struct input inputs[2] = {{(uint8_t *)text, size}, {(uint8_t *)text + 1, size - 1}};
    struct run runs[2];
    struct error error;
    cr_assert(executor_run(bench->target.checker, (struct request){0}, inputs, 2, runs, &error),
              "%s", error.message);
    for (int i = 0; i < 2; i++) {
        faults[i] = runs[i].heap_fault;
        cr_expect(faults[i] ? runs[i].outcome == OUTCOME_CRASH && runs[i].code == SIGABRT
                            : runs[i].outcome == OUTCOME_EXIT && runs[i].code == 0,
                  "%s: outcome %d, code %d", text + i, runs[i].outcome, runs[i].code);
    }
    free(text);
}

static void expect_stories(const char *guest, enum reset_mode reset)
{
    struct bench bench;
    bench_open(&bench, guest, reset);
    for (const struct story *story = stories; story < stories + COUNT_OF(stories); story++) {
        const struct heap_fault *faults[2];
        tell(&bench, story->name, faults);
        cr_expect_null(faults[1], "%s is correct, but: %s", story->name,
                       faults[1] ? heap_fault_summary(faults[1]) : "");
        const struct heap_fault *fault = faults[0];
        cr_expect(fault && fault->kind == HEAP_UNINITIALISED && fault->use == story->use &&
                      fault->block_size == story->block_size && fault->where.count > 1 &&
                      fault->allocated.count,
                  "!%s: %s", story->name, fault ? heap_fault_summary(fault) : "unnoticed");
    }
    target_close(&bench.target);
}

Test(uses, are_told_from_correct_code)
{
    expect_stories(GUEST("uninit_stories"), RESET_RESTORE);
}

Test(uses, likewise_in_avx2_code_when_forking)
{
    if (!__builtin_cpu_supports("avx2"))
        cr_skip_test("this CPU has no AVX2");
    setenv("GLIBC_TUNABLES", "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX512BW", true);
    expect_stories(GUEST("uninit_avx2"), RESET_FORK);
}

Test(uses, likewise_unoptimised_with_the_oldest_string_routines)
{
    setenv("GLIBC_TUNABLES", "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX2,-AVX,-SSE4_2,-SSSE3", true);
    expect_stories(GUEST("uninit_plain"), RESET_RESTORE);
}

// Its string routines have no symbols, so they are followed as any other code is.
Test(uses, none_is_invented_in_a_stripped_static_program)
{
    const char *const hidden[] = {
        "glibc.cpu.hwcaps=", "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX512BW",
        "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX2,-AVX,-SSE4_2,-SSSE3"};
    for (size_t i = 0; i < COUNT_OF(hidden); i++) {
        setenv("GLIBC_TUNABLES", hidden[i], true);
        struct bench bench;
        bench_open(&bench, GUEST("uninit_static"), RESET_RESTORE);
        for (const struct story *story = stories; story < stories + COUNT_OF(stories); story++) {
            const struct heap_fault *faults[2];
            tell(&bench, story->name, faults);
            cr_expect_null(faults[1], "%s is correct, but: %s", story->name,
                           faults[1] ? heap_fault_summary(faults[1]) : "");
            cr_expect(faults[0] || story->use == USE_IN_CALL, "!%s is unnoticed", story->name);
        }
        target_close(&bench.target);
    }
}

Test(uses, one_hides_no_worse_fault_and_one_at_the_start_hides_no_other)
{
    setenv("USE_AT_START", "1", true);
    struct bench bench;
    bench_open(&bench, GUEST("uninit_stories"), RESET_RESTORE);
    const struct heap_fault *faults[2];
    tell(&bench, "overflow", faults);
    cr_expect(faults[0] && faults[0]->kind == HEAP_OVERFLOW);
    tell(&bench, "heap", faults);
    cr_expect(faults[0] && faults[0]->block_size == SIZE);
    cr_expect(faults[1] && faults[1]->block_size == 1);
    target_close(&bench.target);
}

Test(uses, one_in_every_run_hides_no_other_fault_and_leaves_the_run_as_it_was)
{
    setenv("USE_IN_EVERY_RUN", "1", true);
    struct bench bench;
    bench_open(&bench, GUEST("uninit_stories"), RESET_RESTORE);
    const struct heap_fault *faults[2];
    tell(&bench, "overflow", faults);
    cr_expect(faults[0] && faults[0]->kind == HEAP_OVERFLOW);
    tell(&bench, "padding", faults); // from here on, the checker knows the use of every run
    for (int again = 0; again < 2; again++) {
        tell(&bench, "address", faults);
        cr_expect(faults[0] && faults[0]->use == USE_IN_ADDRESS);
        cr_expect(faults[1] && faults[1]->block_size == 2 * SIZE);
    }
    target_close(&bench.target);
}

Test(uses, nor_does_another_lesser_fault_of_every_run)
{
    setenv("NEGATIVE_SIZE_IN_EVERY_RUN", "1", true);
    struct bench bench;
    bench_open(&bench, GUEST("uninit_stories"), RESET_RESTORE);
    cr_expect_eq(fault_of(check(&bench, "!heap"), "with a use").kind, HEAP_NEGATIVE_SIZE);
    cr_expect_eq(fault_of(check(&bench, "!stack"), "a new use").kind, HEAP_UNINITIALISED);
    cr_expect_eq(fault_of(check(&bench, "stack"), "no use").kind, HEAP_NEGATIVE_SIZE);
    target_close(&bench.target);
}

Test(uses, a_campaign_and_triage_tell_a_new_one_from_that_of_every_run)
{
    setenv("USE_IN_EVERY_RUN", "1", true);
    write_text("seeds/1", "heap");
    write_text("seeds/2", "padding");
    write_text("seeds/3", "!variable_frame");
    expect_success(TRUZZ("-i", "seeds", "-o", "out", "-E", "1", "--", GUEST("uninit_plain")));
    cr_expect_eq(campaign_statistic("saved_heap_faults"), 2);
    cr_expect_eq(count_files("out/default/crashes/id:*,heap:uninitialised,*orig:3"), 1);
    struct result result = TRUZZ("triage", "out");
    cr_expect(strstr(result.out.bytes, "look_up_in_sparse_set") &&
                  strstr(result.out.bytes, "variable_frame"),
              "%s", result.out.bytes);
    result_close(&result);

    result = TRUZZ("run", "--heap-check", "all", "-i", "seeds/3", GUEST("uninit_plain"));
    expect_message(&result, "look_up_in_sparse_set");
    expect_message(&result, "variable_frame");
    result_close(&result);
}

Test(uses, a_campaign_saves_one_and_every_command_shows_it)
{
    const char *guest = GUEST("uninit_plain");
    write_text("seeds/correct", "padding");
    write_text("seeds/faulty", "!stack");
    expect_success(TRUZZ("-i", "seeds", "-o", "out", "-E", "1", "--", guest));
    cr_expect_eq(count_files("out/default/crashes/id:*,sig:06,heap:uninitialised,*orig:faulty"), 1);
    cr_expect_eq(campaign_statistic("saved_heap_faults"), 1);

    struct result result = TRUZZ("run", "--heap-check", "all", "-i", "seeds/faulty", guest);
    expect_status(&result, KILLED_BY(SIGABRT));
    expect_message(&result,
                   "use of uninitialised memory (a branch depends on a variable on the stack)");
    const char *origin = strstr(result.err.bytes, "allocated");
    cr_expect(origin && strstr(origin, "stack") && strstr(result.err.bytes, "branch_on"), "%s",
              result.err.bytes);
    result_close(&result);

    result = TRUZZ("triage", "out");
    cr_expect(strstr(result.out.bytes, "use of uninitialised memory"), "%s", result.out.bytes);
    result_close(&result);
    expect_success(TRUZZ("report", "-o", "report.html", "out"));
    struct contents page = read_contents("report.html");
    cr_expect(memmem(page.bytes, page.size, "use of uninitialised memory", 27));
    free(page.bytes);
}
