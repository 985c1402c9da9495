#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "playground.h"
#include "script.h"

TestSuite(process, .init = playground_enter, .fini = playground_leave);

// Leaves an orphan in a session of its own, which has a child too, and which writes one byte when
// all are there. They all hold stdout, so its end shows that they are gone.
#define BROOD "(setsid sh -c 'sleep 999 & echo; wait' &);"

// Returns the reading end of the script's stdout.
static int pipe_output(struct script *script)
{
    int ends[2];
    cr_assert_eq(pipe(ends), 0);
    script->options.stdio[1] = ends[1];
    return ends[0];
}

static void await_brood(struct script *script, int output)
{
    char byte;
    close(script->options.stdio[1]);
    cr_assert_eq(read(output, &byte, 1), 1);
}

static bool has_writers(int output)
{
    char byte;
    fcntl(output, F_SETFL, O_NONBLOCK);
    return read(output, &byte, 1) != 0;
}

Test(process, gives_the_status)
{
    cr_expect_eq(script_status("exit 7"), W_EXITCODE(7, 0));
    cr_expect_eq(script_status("kill -KILL 0"), SIGKILL);
    cr_expect_eq(script_status("test \"$(pwd -P)\" = \"$TMPDIR\" && test -f .cur_input"), 0);
}

Test(process, a_crash_dumps_no_core)
{
    struct rlimit limit;
    getrlimit(RLIMIT_CORE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_CORE, &limit);
    cr_expect_eq(script_status("kill -SEGV $$"), SIGSEGV); // without WCOREFLAG
    if (limit.rlim_max)
        cr_expect_eq(script_status("grep -q 'core file size  *1  *1 ' /proc/self/limits"), 0);
}

Test(process, our_signal_handling_is_not_inherited)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    signal(SIGUSR1, SIG_IGN);
    signal(SIGCHLD, SIG_IGN);
    cr_expect_eq(script_status("kill -USR1 $$"), SIGUSR1);
    signal(SIGCHLD, SIG_DFL);
}

Test(process, addresses_repeat)
{
    int usual = personality(ADDR_NO_RANDOMIZE);
    if (usual < 0)
        cr_skip_test("ASLR cannot be turned off here");
    personality((unsigned)usual);
    cr_expect_eq(script_status("test \"$(cat /proc/self/maps)\" = \"$(cat /proc/self/maps)\""), 0);
}

Test(process, limits_memory_and_files_but_not_shown_output)
{
    struct script script;
    script_open(&script, "test $(ulimit -v) = 204800", NULL);
    script.options.memory_limit_mb = 200;
    cr_expect_eq(script_finish(&script), 0);

    cr_expect_eq(script_status("exec truncate -s 1G big"), W_EXITCODE(1, 0));
    script_open(&script, "exec truncate -s 1G big", NULL);
    script.options.stdio[1] = STDOUT_FILENO;
    cr_expect_eq(script_finish(&script), 0);
}

Test(process, passes_on_only_the_given_descriptors)
{
    int stray = open("/dev/null", O_RDONLY);
    cr_assert_eq(dup2(stray, 40), 40);
    struct script script;
    script_open(&script, "ls /proc/$$/fd; ls /proc/$PPID/fd/40 || echo shared >&3", NULL);
    script.options.stdio[1] = open("listing", O_WRONLY | O_CREAT, 0600);
    script.options.shared_fd = open("shared", O_WRONLY | O_CREAT, 0600);
    cr_expect_eq(script_finish(&script), 0);
    expect_file("listing", "0\n1\n2\n3\n");
    expect_file("shared", "shared\n");
    cr_expect_eq(script_status("test ! -e /proc/$$/fd/3"), 0);
}

Test(process, executes_a_program_in_memory)
{
    uint8_t *program;
    size_t size;
    struct error error;
    cr_assert(file_read("/bin/sh", 16 << 20, &program, &size, &error));
    struct script script;
    script_open(&script, "exit 5", NULL);
    script.options.path = NULL;
    script.options.program_fd = memfd_create("program", MFD_CLOEXEC);
    cr_assert(file_write_all(script.options.program_fd, program, size));
    cr_expect_eq(script_finish(&script), W_EXITCODE(5, 0));
    free(program);
}

Test(process, a_failed_exec_is_an_error)
{
    struct script script;
    struct error error;
    script_open(&script, "", NULL);
    script.options.path = "/no/such/program";
    cr_assert_not(process_open(&script.process, &script.options, &error));
    expect_mention(error.message, "cannot execute /no/such/program");
    cr_expect(exists(script.scratch.root));
    script_close(&script);
}

Test(process, closing_kills_every_descendant)
{
    struct script script;
    script_open(&script, BROOD "sleep 999", NULL);
    int output = pipe_output(&script), status;
    script_start(&script);
    await_brood(&script, output);
    cr_expect_not(process_wait(&script.process, 1, &status));
    cr_expect(has_writers(output));
    process_close(&script.process);
    cr_expect_not(has_writers(output));
    cr_expect(exists(script.scratch.root));
    script_close(&script);
}

Test(process, the_childs_end_takes_its_descendants)
{
    struct script script;
    int input[2], status = 0, again = 0;
    cr_assert_eq(pipe(input), 0);
    script_open(&script, BROOD "read line; exit 3", NULL);
    script.options.stdio[0] = input[0];
    int output = pipe_output(&script);
    script_start(&script);
    await_brood(&script, output);

    close(input[1]); // which the supervisor must not hold
    cr_assert(process_wait(&script.process, -1, &status));
    cr_expect_not(has_writers(output));
    cr_assert(process_wait(&script.process, 0, &again));
    cr_expect(status == W_EXITCODE(3, 0) && again == status);
    script_close(&script);
}

Test(process, the_child_dies_with_its_supervisor)
{
    struct script script;
    script_open(&script, "echo; exec sleep 999", NULL);
    int output = pipe_output(&script), status = 0;
    script_start(&script);
    await_brood(&script, output);
    kill(script.process.supervisor, SIGKILL);
    cr_expect_eq(read(output, &status, 1), 0);
    cr_expect(process_wait(&script.process, -1, &status) && status == SIGKILL);
    script_close(&script);
}

Test(process, nothing_is_left_when_our_whole_group_is_killed)
{
    struct script script;
    script_open(&script, BROOD "sleep 999", "fixed");
    int output = pipe_output(&script);
    prctl(PR_SET_CHILD_SUBREAPER, 1); // lets us wait for the orphaned supervisor

    pid_t fuzzer = fork();
    cr_assert_geq(fuzzer, 0);
    if (fuzzer == 0) {
        struct error error;
        if (setpgid(0, 0) == 0 && process_open(&script.process, &script.options, &error))
            pause();
        _exit(1);
    }
    await_brood(&script, output);
    cr_assert_eq(kill(-fuzzer, SIGKILL), 0);
    while (wait(NULL) > 0) {
    }
    cr_expect_not(has_writers(output));
    cr_expect_not(exists(script.scratch.root));
    cr_expect_not(exists("fixed"));
    script_close(&script);
}
