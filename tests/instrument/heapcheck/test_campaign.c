// --heap-check, as a user meets it.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "system/command.h"

WORKSPACE_SUITE(heap_campaign);

#define FUZZ(...) TRUZZ("-i", "seeds", "-o", "out", "-s", "1", "-E", "10000", __VA_ARGS__)
#define OVERFLOWS "out/default/crashes/id:*,sig:06,heap:overflow,*"

Test(heap_campaign, the_sample_finds_an_overflow_that_covers_nothing_new)
{
    write_text("seeds/seed", "aa");
    expect_success(FUZZ("-E", "30000", "--", GUEST("heap_silent")));
    glob_t found = find_files(OVERFLOWS);
    cr_assert_eq(found.gl_pathc, 1);
    cr_expect_eq(campaign_statistic("saved_crashes"), 1);
    cr_expect_eq(campaign_statistic("saved_heap_faults"), 1);
    cr_expect_lt(campaign_statistic("heap_checks"), campaign_statistic("execs_done") / 50);

    const char *input = found.gl_pathv[0];
    expect_success(RUN(GUEST("heap_silent"), input));
    expect_success(TRUZZ("run", "-i", input, "--", GUEST("heap_silent")));
    struct result result = TRUZZ("run", "--heap-check", "all", "-i", input, GUEST("heap_silent"));
    expect_status(&result, KILLED_BY(SIGABRT));
    expect_message(&result, "heap overflow (a read of 1 byte at offset 15 of a block of 15 bytes)");
    expect_message(&result, "allocated");
    result_close(&result);
    globfree(&found);

    expect_success(TRUZZ("cmin", "-C", "-i", "out", "-o", "kept", "--", GUEST("heap_silent")));
    cr_expect_eq(count_files("kept/id:*"), 1);
}

Test(heap_campaign, off_checks_nothing_and_all_checks_everything)
{
    write_text("seeds/seed", "aa");
    expect_success(FUZZ("--heap-check", "off", "--", GUEST("heap_silent")));
    cr_expect_eq(campaign_statistic("heap_checks"), 0);
    cr_expect_eq(count_files("out/default/crashes/id:*"), 0);

    cr_assert_eq(rename("out", "earlier"), 0);
    expect_success(FUZZ("-E", "1000", "--heap-check", "all", "--", GUEST("heap_silent")));
    cr_expect_gt(campaign_statistic("heap_checks"), campaign_statistic("execs_done") * 0.9);
    cr_expect_eq(count_files(OVERFLOWS), 1);
}

Test(heap_campaign, checking_leaves_the_queue_as_it_would_be)
{
    copy_file(SMALL_OBJECT, "seeds/small.o");
    expect_success(FUZZ("-E", "2000", "--heap-check", "off", "--", READELF, "-a", "@@"));
    cr_assert_eq(rename("out", "earlier"), 0);
    expect_success(FUZZ("-E", "2000", "--", READELF, "-a", "@@"));
    cr_expect_geq(campaign_statistic("heap_checks"), campaign_statistic("corpus_count"));
    cr_expect_eq(campaign_statistic("saved_heap_faults"), 0);

    glob_t checked = find_files("out/default/queue/id:*");
    glob_t plain = find_files("earlier/default/queue/id:*");
    cr_assert_eq(checked.gl_pathc, plain.gl_pathc);
    for (size_t i = 0; i < plain.gl_pathc; i++) {
        struct contents a = read_contents(checked.gl_pathv[i]),
                        b = read_contents(plain.gl_pathv[i]);
        cr_expect(same_contents(a, b), "%s differs", checked.gl_pathv[i]);
        free(a.bytes);
        free(b.bytes);
    }
    globfree(&checked);
    globfree(&plain);
}

Test(heap_campaign, a_faulty_seed_is_reported_once_and_still_fuzzed)
{
    write_text("seeds/faulty", "ao");
    struct result result = FUZZ("--", GUEST("heap_silent"));
    expect_message(&result, "on the seed seeds/faulty, by heap overflow");
    expect_success(result);
    cr_expect_eq(count_files(OVERFLOWS "orig:faulty"), 1);
    cr_expect_eq(campaign_statistic("corpus_count"), 2);

    expect_success(TRUZZ("-i", "-", "-o", "out", "-s", "2", "-E", "5000", GUEST("heap_silent")));
    cr_expect_eq(count_files("out/default/crashes/id:*"), 1);
    cr_expect_eq(campaign_statistic("saved_heap_faults"), 1);
}

Test(heap_campaign, a_memory_limit_leaves_room_for_the_checker)
{
    write_text("input", "ao");
    struct result result =
        TRUZZ("run", "-m", "50", "--heap-check", "all", "-i", "input", GUEST("heap_silent"));
    expect_status(&result, KILLED_BY(SIGABRT));
    result_close(&result);
}

#define POOL                                                                                       \
    "--allocator", "pool_take(_, size)", "--allocator", " pool_grow (Size, _, _, pointer) ",       \
        "--allocator", "pool_give(_, pointer)"

static struct result check_pool(const char *story)
{
    write_text("input", story);
    return TRUZZ("run", "--heap-check", "all", POOL, "-i", "input", GUEST("own_pool"));
}

Test(heap_campaign, the_users_allocator_is_checked_as_malloc_is)
{
    expect_success(check_pool("-"));
    expect_ending(check_pool("o"), KILLED_BY(SIGABRT), "at offset 40 of a block of 40 bytes");
    expect_ending(check_pool("u"), KILLED_BY(SIGABRT), "use after free");
    expect_ending(check_pool("d"), KILLED_BY(SIGABRT), "double free");
    expect_success(TRUZZ("run", "--heap-check", "all", "-i", "input", GUEST("own_pool")));

    // Triage takes the option from the campaign.
    write_text("seeds/seed", "o");
    expect_success(FUZZ("-E", "1", POOL, "--", GUEST("own_pool")));
    struct result triaged = TRUZZ("triage", "--no-minimise", "out");
    cr_expect(strstr(triaged.out.bytes, "heap overflow"), "%s", triaged.out.bytes);
    cr_expect(strstr(triaged.out.bytes, " --allocator 'pool_give(_, pointer)'"), "%s",
              triaged.out.bytes);
    result_close(&triaged);
}

Test(heap_campaign, an_allocator_that_is_named_wrongly_is_refused)
{
    static const char *const texts[][2] = {
        {"pool_take", "write NAME(ARGS)"},
        {"(size)", "write NAME(ARGS)"},
        {"pool_take()", "write NAME(ARGS)"},
        {"pool_take(size, size)", "write NAME(ARGS)"},
        {"pool_take(count)", "write NAME(ARGS)"},
        {"pool_take(pointer, count)", "write NAME(ARGS)"},
        {"pool_take(_, _, _, _, _, _, size)", "write NAME(ARGS)"},
        {"pool_tkae(_, size)", "pool_take"},
    };
    write_text("input", "-");
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        expect_ending(TRUZZ("run", "--allocator", texts[i][0], "-i", "input", GUEST("own_pool")), 1,
                      texts[i][1]);
}

Test(heap_campaign, triage_names_each_kind_and_blames_the_frame_that_is_overrun)
{
    static const char *const stories[][3] = {
        {"stack bytes 90", "stack-overflow", "\"stack buffer overflow\""},
        {"stack strcpy 90", "stack-overflow", "\"stack buffer overflow\""},
        {"global memset 41", "global-overflow", "\"global buffer overflow\""},
        {"returned", "use-after-return", "\"use after return\""},
        {"overlap memcpy", "overlap", "\"overlapping copy\""},
        {"negative", "negative-size", "\"negative size\""},
        {"room", "syscall-buffer", "\"bad system call buffer\""},
    };
    char name[64];
    write_text("seeds/harmless", "stack bytes 1");
    for (size_t i = 2; i < sizeof stories / sizeof *stories; i++) {
        snprintf(name, sizeof name, "seeds/%zu", i);
        write_text(name, stories[i][0]);
    }
    expect_success(FUZZ("-E", "1", "--", GUEST("bounds_canary")));
    // These two crash by themselves.
    write_text("out/default/crashes/id:000100,sig:06", stories[0][0]);
    write_text("out/default/crashes/id:000101,sig:06", stories[1][0]);
    struct result triaged = TRUZZ("triage", "--json", "--no-minimise", "out");
    for (size_t i = 0; i < sizeof stories / sizeof *stories; i++) {
        snprintf(name, sizeof name, "out/default/crashes/*,heap:%s,*", stories[i][1]);
        cr_expect_eq(count_files(name), i >= 2, "%s", name);
        const char *kind = strstr(triaged.out.bytes, stories[i][2]);
        cr_expect(kind && !strstr(kind + 1, stories[i][2]), "%s: %s", stories[i][2],
                  triaged.out.bytes);
    }
    cr_expect(strstr(triaged.out.bytes, "over a frame's canary"), "%s", triaged.out.bytes);
    result_close(&triaged);
}

// backtrace loads libgcc_s, which a campaign then does ahead of the snapshot.
Test(heap_campaign, frames_are_still_checked_once_a_library_is_loaded_early)
{
    write_text("seeds/loads", "scan");
    write_text("seeds/overruns", "stack load 121");
    expect_success(FUZZ("-E", "1", "--", GUEST("bounds_canary")));
    cr_expect_eq(count_files("out/default/crashes/*,heap:stack-overflow,*"), 1);
}

Test(heap_campaign, a_program_with_no_known_allocator_gets_one_note_and_the_other_checks)
{
    write_text("seeds/one", "aa");
    write_text("seeds/branches", "u");
    write_text("seeds/overruns", "o");
    struct result result = FUZZ("-E", "1000", "--", GUEST("heap_absent"));
    const char *note = strstr(result.err.bytes, "the heap is not checked");
    cr_assert(note, "%s", result.err.bytes);
    cr_expect_null(strstr(note + 1, "the heap is not checked"));
    expect_success(result);
    cr_expect_eq(campaign_statistic("saved_heap_faults"), 2);
    cr_expect_eq(count_files("out/default/crashes/*,heap:uninitialised,*orig:branches"), 1);
    cr_expect_eq(count_files("out/default/crashes/*,heap:stack-overflow,*orig:overruns"), 1);
}

Test(heap_campaign, a_go_program_is_left_unchecked)
{
    require_program(GUEST("goroutines"));
    write_text("seeds/seed", "aa");
    expect_success(FUZZ("-E", "1", "--", GUEST("goroutines"), "@@"));
    cr_expect_eq(campaign_statistic("heap_checks"), 0);
    cr_expect_eq(campaign_statistic("saved_crashes"), 0);
}
