#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backends/native/native.h"
#include "exec/input/mode.h"
#include "playground.h"

TestSuite(native, .init = playground_enter, .fini = playground_leave);

// The target is a shell, and each input is a script for it.
struct fixture {
    struct target_config config;
    struct program program;
    struct scratch scratch;
    struct executor_setup setup;
    struct request request;
    struct executor *executor;
};

static void fixture_open(struct fixture *fixture, char *argument)
{
    struct error error;
    struct scratch_options options = {.command = (char *[]){"sh", argument, NULL}};
    *fixture = (struct fixture){
        .program = {"/bin/sh", .command = (char **)options.command, .executable = "/bin/sh"}};
    fixture->setup =
        (struct executor_setup){&fixture->config, &fixture->program, &fixture->scratch,
                                .input = input_mode_choose(&fixture->config, &fixture->program)};
    cr_assert(scratch_open(&fixture->scratch, &options, &error), "%s", error.message);
    fixture->executor = native_open(&fixture->setup);
}

static void fixture_close(struct fixture *fixture)
{
    fixture->executor->close(fixture->executor);
    scratch_close(&fixture->scratch);
}

static struct input text(const char *script)
{
    return (struct input){(const uint8_t *)script, (uint32_t)strlen(script)};
}

static void expect_run(struct fixture *fixture, const char *script, enum outcome outcome, int code)
{
    struct input input = text(script);
    struct run run;
    struct error error;
    cr_assert(executor_run(fixture->executor, fixture->request, &input, 1, &run, &error), "%s",
              error.message);
    cr_expect(run.outcome == outcome && run.code == code, "`%s` gave outcome %d, code %d", script,
              run.outcome, run.code);
}

Test(native, tells_exits_crashes_and_hangs_apart)
{
    struct fixture fixture;
    fixture_open(&fixture, "@@");
    expect_run(&fixture, "", OUTCOME_EXIT, 0);
    expect_run(&fixture, "exit 139", OUTCOME_EXIT, 139);
    expect_run(&fixture, "kill -SEGV $$", OUTCOME_CRASH, SIGSEGV);
    expect_run(&fixture, "sleep 0.15; exit 4", OUTCOME_EXIT, 4);
    fixture.request.timeout_ms = 30;
    expect_run(&fixture, "sleep 999", OUTCOME_HANG, 0);
    expect_run(&fixture, "kill -STOP $$", OUTCOME_HANG, 0);
    fixture_close(&fixture);
}

Test(native, stdin_is_a_rewound_regular_file)
{
    struct fixture fixture;
    fixture_open(&fixture, NULL);
    expect_run(&fixture, "test -f /dev/stdin && exit 5 # and a tail", OUTCOME_EXIT, 5);
    expect_run(&fixture, "exit 6", OUTCOME_EXIT, 6);
    fixture_close(&fixture);
}

Test(native, each_input_of_a_batch_finds_a_clean_directory)
{
    struct fixture fixture;
    fixture_open(&fixture, "@@");
    struct input inputs[] = {text("mkdir d && rm $0 && exit 1"), text("mkdir d && exit 2")};
    struct run runs[2];
    struct error error;
    cr_assert(executor_run(fixture.executor, fixture.request, inputs, 2, runs, &error), "%s",
              error.message);
    cr_expect(runs[0].code == 1 && runs[1].code == 2);
    shell("test $(ls -A %s) = .cur_input", fixture.scratch.directory);
    fixture_close(&fixture);
}

static volatile sig_atomic_t stop;

static void request_stop(int number)
{
    stop = number;
}

Test(native, a_stop_loses_the_run_and_those_after_it)
{
    struct fixture fixture;
    fixture_open(&fixture, "@@");
    fixture.request.stop = &stop;
    signal(SIGALRM, request_stop);
    alarm(1);
    expect_run(&fixture, "sleep 999", OUTCOME_LOST, 0);
    expect_run(&fixture, "exit 1", OUTCOME_LOST, 0);
    stop = 0;
    expect_run(&fixture, "exit 1", OUTCOME_EXIT, 1);
    fixture_close(&fixture);
}
