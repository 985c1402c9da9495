// Capture against the running kernel, with a real fork server.
//
// Only `hardware` traces. In `kernel`, a software clock takes the place of Intel PT and the AUX
// area stays empty, which leaves the system calls, the records and the event's clocks real.
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "pt/capture/capture.h"
#include "pt/capture/survey.h"
#include "tests/pt/capture/clock_as_pt.h"
#include "tests/pt/capture/support.h"

#define BRANCHES    60000
#define BUFFER_SIZE ((size_t)1 << 20)

enum errand {
    BRANCH,
    FORK,
    THREAD,
    EXEC,
    SPAWN,
    WANDER,
    FLOOD,
};

struct server {
    pid_t pid;
    int socket;
    int cpu, other_cpu; // the latter is -1 if we may use only one
};

// The linker marks the bounds of a section that is named like an identifier.
extern const char __start_traced_code[], __stop_traced_code[];

__attribute__((section("traced_code"), noinline)) static void branch(void)
{
    unsigned left = BRANCHES;
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(left) : : "cc");
}

static void *idle(void *argument)
{
    return argument;
}

static void move_to(int cpu)
{
    if (linux_perf_calls.pin(NULL, 0, cpu) != 0)
        _exit(1);
}

static void run_errand(const struct server *server, enum errand errand)
{
    pthread_t thread;
    if (errand == FORK && fork() > 0)
        wait(NULL);
    if (errand == THREAD && pthread_create(&thread, NULL, idle, NULL) == 0)
        pthread_join(thread, NULL);
    if (errand == SPAWN && fork() > 0)
        wait(NULL);
    else if (errand == EXEC || errand == SPAWN)
        execl("/bin/true", "true", NULL);
    if (errand == WANDER)
        move_to(server->other_cpu);
    for (size_t i = 0; errand == FLOOD && i < 2 * BUFFER_SIZE / (BRANCHES / 6); i++)
        branch();
    branch();
    if (errand == WANDER)
        move_to(server->cpu);
}

static void serve(const struct server *server, int socket)
{
    for (enum errand errand; read(socket, &errand, sizeof errand) == sizeof errand;) {
        if (fork() == 0) {
            run_errand(server, errand);
            _exit(0);
        }
        int status = -1;
        wait(&status);
        if (write(socket, &status, sizeof status) != sizeof status)
            break;
    }
}

static struct server server_open(void)
{
    struct server server = {.cpu = sched_getcpu(), .other_cpu = -1};
    cpu_set_t allowed;
    cr_assert_eq(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (cpu != server.cpu && CPU_ISSET((size_t)cpu, &allowed))
            server.other_cpu = cpu;
    }

    int sockets[2];
    cr_assert_eq(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets), 0);
    server.pid = fork();
    if (server.pid == 0) {
        close(sockets[0]);
        serve(&server, sockets[1]);
        _exit(0);
    }
    cr_assert_gt(server.pid, 0);
    close(sockets[1]);
    server.socket = sockets[0];
    return server;
}

static void server_close(const struct server *server)
{
    close(server->socket);
    waitpid(server->pid, NULL, 0);
}

// The trace's bytes may be gone already.
static struct run_trace run(const struct server *server, struct capture *capture,
                            enum errand errand)
{
    int status;
    cr_assert_eq(write(server->socket, &errand, sizeof errand), sizeof errand);
    cr_assert(read(server->socket, &status, sizeof status) == sizeof status && status == 0);

    struct run_trace trace;
    struct error error;
    cr_assert(capture_collect(capture, &trace, &error), "%s", error.message);
    cr_assert(capture_prepare(capture, &error), "%s", error.message);
    return trace;
}

// Every run has the flaws in `always`, and each errand adds its own.
static void check_errands(const struct server *server, struct capture *capture, unsigned always)
{
    cr_expect_eq(run(server, capture, FORK).flaws, always);
    cr_expect_eq(run(server, capture, THREAD).flaws, always);
    cr_expect_eq(run(server, capture, EXEC).flaws, always | TRACE_EXEC);
    cr_expect_eq(run(server, capture, SPAWN).flaws, always);
    if (server->other_cpu >= 0)
        cr_expect_eq(run(server, capture, WANDER).flaws, always | TRACE_UNTRACED);
    for (int i = 0; i < 100; i++)
        cr_assert_eq(run(server, capture, BRANCH).flaws, always);
}

// Criterion names a skipped test only when verbose, and CTest looks for this line.
static void skip(const char *reason)
{
    fprintf(stderr, "SKIPPED %s: %s\n", criterion_current_test->name, reason);
    cr_skip_test("%s", reason);
}

Test(live, hardware)
{
    struct survey survey;
    survey_open(&survey, "/sys", "/proc", NULL);
    struct error error = {""};
    if (survey_obstacle(&survey))
        error_set(&error, "%s", survey_obstacle(&survey)->problem);
    survey_close(&survey);
    if (*error.message)
        skip(error.message);

    struct server server = server_open();
    struct filter_range code = {(uintptr_t)__start_traced_code, (uintptr_t)__stop_traced_code};
    struct capture_options options = {.server = server.pid,
                                      .cpu = server.cpu,
                                      .code = &code,
                                      .code_count = 1,
                                      .buffer_size = BUFFER_SIZE};
    struct capture capture;
    cr_assert(capture_open(&capture, &options, &error), "%s", error.message);

    // Enough runs to wrap. No packet holds more than 6 branches to the byte.
    for (size_t total = 0; total < 2 * capture.buffer_size;) {
        struct run_trace trace = run(&server, &capture, BRANCH);
        cr_assert_eq(trace.flaws, 0, "%s", trace_flaw_text(trace.flaws));
        cr_assert_geq(trace.size, BRANCHES / 6);
        total += trace.size;
    }
    check_errands(&server, &capture, 0);
    // Nothing drains this run, and none of those that follow may suffer for it.
    for (int round = 0; round < 3; round++) {
        cr_assert_eq(run(&server, &capture, FLOOD).flaws, TRACE_TRUNCATED);
        for (int i = 0; i < 5; i++)
            cr_assert_eq(run(&server, &capture, BRANCH).flaws, 0);
    }
    capture_close(&capture);
    server_close(&server);
}

Test(live, kernel)
{
    if (!may_open_events())
        skip("perf_event_open is not allowed here");

    char *root = tree_open();
    struct perf_calls calls = clock_as_pt(root);

    struct server server = server_open();
    struct capture_options options = {
        .server = server.pid, .cpu = server.cpu, .sys_root = root, .calls = &calls};
    struct capture capture;
    struct error error;
    cr_assert(capture_open(&capture, &options, &error), "%s", error.message);
    check_errands(&server, &capture, TRACE_NO_SYNC);
    capture_close(&capture);

    options.calls = NULL;
    cr_assert_not(capture_open(&capture, &options, &error));
    assert_mentions(error.message, "cannot map");
    options.cpu = -1;
    cr_assert_not(capture_open(&capture, &options, &error));
    assert_mentions(error.message, "cannot pin");
    server_close(&server);
    tree_close(root);
}
