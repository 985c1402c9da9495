// The translated executor's rare turns: a full cache, lost runs, a stop, an erratic target.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"

WORKSPACE_SUITE(executor);

// The sum of the last column of `edges`.
static unsigned long total_hits(const struct result *result)
{
    unsigned long total = 0;
    for (const char *line = result->out.bytes; *line; line = strchr(line, '\n') + 1)
        total += strtoul(memrchr(line, ' ', strcspn(line, "\n")), NULL, 10);
    return total;
}

static struct result fill_cache(const char *input)
{
    return TRUZZ("edges", "-i", input, "--reset", "restore", "--", GUEST("fills_cache"), "@@");
}

Test(executor, a_full_cache_costs_only_a_run_that_fills_it_alone)
{
    write_text("inputs/1", "a");
    write_text("inputs/2", "b");
    write_text("inputs/3", "ab");
    write_text("inputs/4", "a");
    struct result all = fill_cache("inputs");
    struct result a = fill_cache("inputs/1"), b = fill_cache("inputs/2");
    expect_message(&all, "inputs/3: one run of the target needs more translated code");
    expect_message(&all, "1 of 4 inputs");
    cr_expect_eq(total_hits(&all), 2 * total_hits(&a) + total_hits(&b));
    result_close(&all);
    result_close(&a);
    result_close(&b);
}

Test(executor, each_lost_run_keeps_its_own_cause)
{
    write_text("inputs/1", "g");
    write_text("inputs/2", "i");
    struct result result = TRUZZ("edges", "-i", "inputs", "--", GUEST("untranslatable"), "@@");
    const char *place = "untranslatable+0x";
    const char *first = strstr(result.err.bytes, place);
    const char *second = first ? strstr(first + 1, place) : NULL;
    cr_assert(second, "%s", result.err.bytes);
    cr_expect(strncmp(first, second, strcspn(first, " ")) != 0, "%s", result.err.bytes);
    result_close(&result);
}

Test(executor, a_stop_ends_the_wait_for_the_entry_point)
{
    write_text("input", "x");
    struct job job = job_start(&(struct command){
        .words = {TRUZZ_PT, "run", "-i", "input", "--", GUEST("never_starts"), "@@"}});
    AWAIT(file_holds(job.out_path, "stuck\n"));
    kill(job.pid, SIGINT);
    struct result result = job_finish(&job);
    expect_status(&result, KILLED_BY(SIGINT));
    result_close(&result);
}

Test(executor, an_erratic_target_is_still_restored)
{
    for (int i = 0; i < 32; i++) {
        char path[32];
        snprintf(path, sizeof path, "seeds/%d", i);
        write_text(path, path);
    }
    struct result result = TRUZZ("-i", "seeds", "-o", "out", "-E", "1", "--trace", "translate",
                                 "--", GUEST("erratic"), "@@");
    expect_message(&result, "reset by --reset restore");
    expect_success(result);
}
