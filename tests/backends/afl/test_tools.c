// AFL++'s own scripts, reading our campaign directories.
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "system/command.h"

WORKSPACE_SUITE(afl_tools);

#define WHATSUP "/usr/bin/afl-whatsup"
#define PLOT    "/usr/bin/afl-plot"

// afl-whatsup runs our lines as shell code, and afl-plot copies the name into a page.
#define ODD_NAME "./a\"$(touch ran)`touch ran`<b>: c"

static void expect_output(const struct result *result, const char *words)
{
    cr_expect_not_null(strstr(result->out.bytes, words), "no '%s' in:\n%s%s", words,
                       result->out.bytes, result->err.bytes);
}

// The shell starts each of its errors with the script's name. Those of tput are no concern of ours.
static void expect_no_complaint(const struct result *result)
{
    cr_expect_null(strstr(result->err.bytes, "afl-whatsup"), "%s", result->err.bytes);
}

static void run_short_campaign(void)
{
    copy_file(GUEST("afl_stock"), ODD_NAME);
    write_text("seeds/seed", "B"); // one bit away from a crash
    expect_success(TRUZZ("-i", "seeds", "-o", "out", "-s", "1", "-E", "20", "-D", "--", ODD_NAME));
}

Test(afl_tools, whatsup_sums_up_a_finished_campaign)
{
    require_program(WHATSUP);
    run_short_campaign();
    struct result result = RUN(WHATSUP, "-d", "out");
    cr_expect_gt(campaign_statistic("saved_crashes"), 0);
    char *crashes = format_string("Crashes saved : %.0f\n", campaign_statistic("saved_crashes"));
    expect_output(&result, crashes);
    expect_output(&result, "Dead or remote : 1");
    expect_no_complaint(&result);
    cr_expect_eq(count_files("ran") + count_files("out/ran"), 0);
    free(crashes);
    expect_success(result);
}

Test(afl_tools, whatsup_sees_a_running_campaign)
{
    require_program(WHATSUP);
    write_text("seeds/seed", "abc");
    struct job job = job_start(&(struct command){
        .words = {TRUZZ_PT, "-i", "seeds", "-o", "out", "-V", "60", "--", GUEST("afl_stock")}});
    AWAIT(count_files("out/default/fuzzer_stats"));
    kill(job.pid, SIGSTOP); // it need only exist
    struct result result = RUN(WHATSUP, "out");
    kill(job.pid, SIGTERM);
    kill(job.pid, SIGCONT);
    expect_success(job_finish(&job));

    expect_output(&result, "Fuzzers alive : 1");
    expect_output(&result, ">>> afl_stock");
    expect_no_complaint(&result);
    expect_success(result);
}

Test(afl_tools, plot_draws_even_the_shortest_campaign)
{
    require_program(PLOT);
    require_program("/usr/bin/gnuplot");
    run_short_campaign();
    struct result result = RUN(PLOT, "out/default", "plots");
    glob_t pictures = find_files("plots/*.png");
    cr_expect_eq(pictures.gl_pathc, 4, "%s", result.err.bytes);
    for (size_t i = 0; i < pictures.gl_pathc; i++) {
        struct contents picture = read_contents(pictures.gl_pathv[i]);
        cr_expect_eq(strncmp(picture.bytes, "\x89PNG", 4), 0, "%s is no picture: %s",
                     pictures.gl_pathv[i], result.err.bytes);
        free(picture.bytes);
    }
    globfree(&pictures);
    expect_success(result);
}
