#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "exec/native/native.h"
#include "playground.h"

TestSuite(native, .init = playground_enter, .fini = playground_leave);

// The target is a shell, and each input is a script for it.
struct rig {
    struct scratch scratch;
    struct executor *executor;
};

static void rig_open(struct rig *rig, char *argument)
{
    struct error error;
    struct scratch_options options = {.command = (char *[]){"sh", argument, NULL}};
    cr_assert(scratch_open(&rig->scratch, &options, &error), "%s", error.message);
    rig->executor = native_open("/bin/sh", &rig->scratch, 0);
}

static void rig_close(struct rig *rig)
{
    rig->executor->close(rig->executor);
    scratch_close(&rig->scratch);
}

static struct input text(const char *script)
{
    return (struct input){(const uint8_t *)script, (uint32_t)strlen(script)};
}

static void expect_run(struct rig *rig, const char *script, enum outcome outcome, int code)
{
    struct input input = text(script);
    struct run run;
    struct error error;
    cr_assert(rig->executor->run(rig->executor, &input, 1, &run, &error), "%s", error.message);
    cr_expect(run.outcome == outcome && run.code == code, "`%s` gave outcome %d, code %d", script,
              run.outcome, run.code);
}

Test(native, tells_exits_crashes_and_hangs_apart)
{
    struct rig rig;
    rig_open(&rig, "@@");
    expect_run(&rig, "", OUTCOME_EXIT, 0);
    expect_run(&rig, "exit 139", OUTCOME_EXIT, 139);
    expect_run(&rig, "kill -SEGV $$", OUTCOME_CRASH, SIGSEGV);
    expect_run(&rig, "sleep 0.15; exit 4", OUTCOME_EXIT, 4);
    rig.executor->timeout_ms = 30;
    expect_run(&rig, "sleep 999", OUTCOME_HANG, 0);
    expect_run(&rig, "kill -STOP $$", OUTCOME_HANG, 0);
    rig_close(&rig);
}

Test(native, stdin_is_a_rewound_regular_file)
{
    struct rig rig;
    rig_open(&rig, NULL);
    expect_run(&rig, "test -f /dev/stdin && exit 5 # and a tail", OUTCOME_EXIT, 5);
    expect_run(&rig, "exit 6", OUTCOME_EXIT, 6);
    rig_close(&rig);
}

Test(native, each_input_of_a_batch_finds_a_clean_directory)
{
    struct rig rig;
    rig_open(&rig, "@@");
    struct input inputs[] = {text("mkdir d && rm $0 && exit 1"), text("mkdir d && exit 2")};
    struct run runs[2];
    struct error error;
    cr_assert(rig.executor->run(rig.executor, inputs, 2, runs, &error), "%s", error.message);
    cr_expect(runs[0].code == 1 && runs[1].code == 2);
    shell("test $(ls -A %s) = .cur_input", rig.scratch.directory);
    rig_close(&rig);
}

static volatile sig_atomic_t stop;

static void request_stop(int number)
{
    stop = number;
}

Test(native, a_stop_loses_the_run_and_those_after_it)
{
    struct rig rig;
    rig_open(&rig, "@@");
    rig.executor->stop = &stop;
    signal(SIGALRM, request_stop);
    alarm(1);
    expect_run(&rig, "sleep 999", OUTCOME_LOST, 0);
    expect_run(&rig, "exit 1", OUTCOME_LOST, 0);
    stop = 0;
    expect_run(&rig, "exit 1", OUTCOME_EXIT, 1);
    rig_close(&rig);
}
