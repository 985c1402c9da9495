#include <signal.h>
#include <unistd.h>

#include "base/memory.h"
#include "system/command.h"

WORKSPACE_SUITE(frames);

static struct result check(const char *program, const char *input)
{
    write_text("input", input);
    return TRUZZ("run", "--heap-check", "all", "-i", "input", "--", program, "@@");
}

Test(frames, an_overrun_is_seen_after_lawful_detours_and_not_before)
{
    expect_success(check(GUEST("heap_detours"), "--"));
    expect_success(check(GUEST("heap_detours"), "-c"));
    expect_ending(check(GUEST("heap_detours"), "x-"), KILLED_BY(SIGABRT), "stack buffer overflow");
}

Test(frames, other_run_times_overrun_nothing)
{
    static const char *const programs[] = {GUEST("long_jump"),  GUEST("alternate_stack"),
                                           GUEST("exceptions"), GUEST("goroutines"),
                                           GUEST("unwinds"),    GUEST("odd_branches")};
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        if (access(programs[i], X_OK) != 0)
            continue; // its compiler is missing
        struct result checked = check(programs[i], "abcdefgh"), native = RUN(programs[i], "input");
        expect_status(&checked, native.status);
        result_close(&checked);
        result_close(&native);
    }
}
