// The sandbox's options, and campaigns on targets that write, wait or flood.
#include <stdlib.h>
#include <string.h>

#include "command.h"

WORKSPACE_SUITE(safety);

static void expect_printed(struct result result, const char *present, const char *absent)
{
    expect_status(&result, 0);
    cr_expect(strstr(result.out.bytes, present) && !strstr(result.out.bytes, absent), "%s",
              result.out.bytes);
    result_close(&result);
}

// Skips the test on a kernel for which a campaign warns of something that it cannot enforce.
static void require_whole_sandbox(void)
{
    write_text("input", "x");
    struct result result =
        TRUZZ("-i", "input", "-o", "probe", "-E", "1", "--", GUEST("basic_pie"), "@@");
    expect_status(&result, 0);
    if (strstr(result.err.bytes, "nothing to lose"))
        cr_skip_test("this kernel cannot enforce all of the sandbox");
    result_close(&result);
}

Test(safety, options_open_a_path_or_everything)
{
    require_whole_sandbox();
    write_text("a/kept", "precious");
    write_text("b/kept", "precious");
    const char *guest = GUEST("changes_files");
    expect_printed(TRUZZ("run", "-i", "input", "--allow-write", "b", "--", guest, "a"), "refused",
                   "done");
    cr_expect(file_holds("a/kept", "precious"));
    expect_printed(
        TRUZZ("run", "-i", "input", "--allow-write", "a", "--allow-write", "b", "--", guest, "a"),
        "done", "refused");
    expect_printed(TRUZZ("run", "-i", "input", "--no-sandbox", "--", guest, "b"), "done",
                   "refused");
    expect_ending(TRUZZ("run", "-i", "input", "--allow-write", "absent", "--", guest), 1,
                  "create it first");
}

Test(safety, a_server_on_a_port_that_varies_is_refused)
{
    require_whole_sandbox();
    expect_ending(TRUZZ("-i", "input", "-t", "100", "--", GUEST("serves_port"), "0"), 1,
                  "give it a fixed port");
}

Test(safety, a_campaign_outlives_floods)
{
    require_whole_sandbox();
    write_text("seeds/1", "t+");
    write_text("seeds/2", "f+");
    write_text("seeds/3", "calm");
    expect_ending(TRUZZ("run", "-i", "seeds/1", "--", GUEST("floods"), "@@"), 1,
                  "processes and threads");
    struct result result = TRUZZ("-i", "seeds", "-o", "out", "-s", "1", "-E", "20", "-t", "10000",
                                 "--", GUEST("floods"), "@@");
    expect_message(&result, "processes and threads");
    expect_success(result);
    cr_expect_geq(campaign_statistic("execs_done"), 20);
    cr_expect_eq(count_files("out/default/*crashes*/id:*"), 0);
}

Test(safety, no_memory_limit_on_request)
{
    write_text("input", "m");
    expect_printed(TRUZZ("run", "-i", "input", "-m", "none", "--", GUEST("floods"), "@@"), "done",
                   "refused");
}

// The edges of two copies of an input are those of one, with twice the hits, only if the second
// run meets nothing of the first.
static void expect_fresh_start(const char *input, const char *extension, const char *program,
                               const char *option)
{
    copy_file(input, "twice/1");
    copy_file(input, "twice/2");
    struct result results[2];
    for (size_t i = 0; i < 2; i++) {
        results[i] = TRUZZ("edges", "-i", i ? "twice" : input, "-e", extension, "--reset",
                           "restore", "--", program, option, "@@");
        expect_status(&results[i], 0);
    }
    char *once = results[0].out.bytes, *twice = results[1].out.bytes;
    cr_expect_gt(results[0].out.size, 0);
    while (*once && *twice) {
        size_t edge = (size_t)((char *)memrchr(once, ' ', strcspn(once, "\n")) - once);
        cr_assert_eq(strncmp(once, twice, edge), 0, "%.80s\n%.80s", once, twice);
        cr_assert_eq(2 * strtol(once + edge, &once, 10), strtol(twice + edge, &twice, 10));
        once++, twice++;
    }
    cr_expect_str_eq(once, twice);
    result_close(&results[0]);
    result_close(&results[1]);
}

// gzip deletes its input, and refuses to overwrite an earlier result.
Test(safety, gzip_starts_afresh)
{
    require_program("/bin/gzip");
    write_text("text", "some text");
    expect_success(RUN("/bin/gzip", "text"));
    expect_fresh_start("text.gz", "gz", "/bin/gzip", "-d");
}

Test(safety, tiffsplit_leaves_nothing)
{
    require_program("/usr/bin/tiffsplit");
    expect_success(TRUZZ("-o", "out", "-s", "1", "-E", "1000", "--", "/usr/bin/tiffsplit", "@@"));
    cr_expect_geq(campaign_statistic("stability"), 100);
    cr_expect_eq(count_files("*.tif"), 0);
}

Test(safety, tmpdir_is_emptied)
{
    write_text("seed", "line\n");
    const char *script = "read line < $0; test -e $TMPDIR/mark && kill -SEGV $$; : > $TMPDIR/mark";
    expect_success(
        TRUZZ("-i", "seed", "-o", "out", "-E", "300", "--", "/bin/sh", "-c", script, "@@"));
    cr_expect_eq(count_files("out/default/*crashes*/id:*"), 0);
}
