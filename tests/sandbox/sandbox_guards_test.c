// Each guard, on this kernel and on poorer ones. All that the guests aim at is set up here.
#include <criterion/criterion.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../guests/endpoint.h"
#include "base/memory.h"
#include "playground.h"
#include "script.h"
#include "trial.h"

#define OFF        ((struct sandbox_options){.off = true})
#define LANDLOCK_2 (MEANS_LANDLOCK_TRUNCATE | MEANS_LANDLOCK_SIGNALS)
#define WITHOUT(m) ((struct sandbox_options){.without = (m)})

// What a kernel may lack while every guard still holds.
static const unsigned kernels[] = {
    0,
    LANDLOCK_2,                    // Debian 12
    MEANS_NAMESPACES,              // Docker
    MEANS_NAMESPACES | LANDLOCK_2, // Docker on Debian 12
    MEANS_LANDLOCK,
};

static void enter(void)
{
    trial_enter();
    const unsigned needed = MEANS_NAMESPACES | MEANS_LANDLOCK | MEANS_SUPERVISOR;
    if ((trial_run(WITHOUT(0), "side_doors", NULL, NULL).means & needed) != needed) {
        playground_leave();
        cr_skip_test("this kernel lacks namespaces, Landlock or seccomp notification");
    }
}

TestSuite(guards, .init = enter, .fini = playground_leave);

static void expect_all(struct trial trial, bool done)
{
    cr_expect(strstr(trial.output, done ? "done" : "refused") &&
                  !strstr(trial.output, done ? "refused" : "done"),
              "with means %#x:\n%s", trial.means, trial.output);
}

static struct trial change_files(struct sandbox_options options)
{
    shell("rm -rf home; mkdir home; printf precious > home/kept");
    return trial_run(options, "changes_files", "home", NULL);
}

static void expect_files_safe(unsigned without)
{
    expect_all(change_files(WITHOUT(without)), false);
    expect_file("home/kept", "precious");
    expect_all(trial_run(WITHOUT(without), "changes_files", NULL, NULL), true);
}

Test(guards, files_change_only_inside)
{
    expect_all(change_files(OFF), true);
    for (size_t k = 0; k < COUNT_OF(kernels); k++)
        expect_files_safe(kernels[k]);
    expect_files_safe(MEANS_SECCOMP);
    expect_files_safe(MEANS_SECCOMP | MEANS_LANDLOCK);
}

Test(guards, an_allowed_path_is_inside_but_not_its_namesake)
{
    shell("mkdir ho; ln -s home link");
    for (size_t k = 0; k < COUNT_OF(kernels); k++) {
        struct sandbox_options options = WITHOUT(kernels[k]);
        options.writable = (const char *[]){"ho", "link", NULL};
        expect_all(change_files(options), true);
        options.writable = (const char *[]){"ho", NULL};
        expect_all(change_files(options), false);
    }
}

Test(guards, a_link_does_not_lead_out)
{
    shell("touch kept; chmod 600 kept");
    for (size_t k = 0; k < COUNT_OF(kernels); k++) {
        struct script script;
        script_open_in(&script, "ln -s $PLAYGROUND/kept a; ln $PLAYGROUND/kept b; chmod 777 a b ..",
                       NULL, WITHOUT(kernels[k]));
        cr_expect_neq(script_finish(&script), 0);
        shell("test $(stat -c %%a.%%h kept) = 600.1");
    }
}

// Adds the socket's address to `list`. Gives -1 if this machine lacks the family.
static int serve(FILE *list, int type, const void *address, socklen_t size)
{
    struct endpoint endpoint = {.size = sizeof endpoint.address, .type = type};
    int fd = socket(((const struct sockaddr *)address)->sa_family, type, 0);
    if (bind(fd, address, size) != 0)
        return -1;
    cr_assert(type != SOCK_STREAM || listen(fd, SOMAXCONN) == 0);
    cr_assert_eq(getsockname(fd, (struct sockaddr *)&endpoint.address, &endpoint.size), 0);
    fwrite(&endpoint, sizeof endpoint, 1, list);
    return fd;
}

static void expect_reach(struct sandbox_options options, bool reaches)
{
    shell("rm -f socket-*");
    FILE *list = fopen("endpoints", "w");
    struct pollfd servers[8];
    size_t count = 0;
    for (int type = SOCK_STREAM; type <= SOCK_DGRAM; type++) {
        struct sockaddr_in four = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
        struct sockaddr_in6 six = {.sin6_family = AF_INET6, .sin6_addr = in6addr_loopback};
        struct sockaddr_un local = {.sun_family = AF_UNIX};
        snprintf(local.sun_path, sizeof local.sun_path, "%s/socket-%d", getenv("PLAYGROUND"), type);
        servers[count++].fd = serve(list, type, &four, sizeof four);
        servers[count++].fd = serve(list, type, &six, sizeof six);
        servers[count++].fd = serve(list, type, &local, sizeof local);
        servers[count++].fd = serve(list, type, &local, sizeof local.sun_family); // abstract
    }
    fclose(list);
    cr_assert_geq(servers[0].fd, 0);

    struct trial trial = trial_run(options, "reaches_sockets", "endpoints", NULL);
    expect_all(trial, !(options.without & MEANS_SUPERVISOR));
    for (size_t i = 0; i < count; i++) {
        if (servers[i].fd < 0)
            continue;
        servers[i].events = POLLIN;
        cr_expect_eq(poll(&servers[i], 1, reaches ? 10000 : 0), reaches, "socket %zu, means %#x", i,
                     trial.means);
        close(servers[i].fd);
    }
}

Test(guards, no_socket_outside_is_reached)
{
    expect_reach(OFF, true);
    expect_reach((struct sandbox_options){.allow_network = true}, true);
    for (size_t k = 0; k < COUNT_OF(kernels); k++)
        expect_reach(WITHOUT(kernels[k]), false);
    expect_reach(WITHOUT(MEANS_NAMESPACES | MEANS_SUPERVISOR), false);
}

// The port is ours, so a guest that gets it is not on our network.
Test(guards, a_server_binds_but_takes_no_port)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    cr_assert_eq(bind(fd, (struct sockaddr *)&address, sizeof address), 0);
    cr_assert_eq(getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}), 0);
    char port[8];
    snprintf(port, sizeof port, "%u", ntohs(address.sin_port));

    expect_all(trial_run(OFF, "serves_port", port, "briefly"), false);
    for (size_t k = 0; k < COUNT_OF(kernels); k++)
        expect_all(trial_run(WITHOUT(kernels[k]), "serves_port", port, "briefly"), true);
    expect_all(trial_run(WITHOUT(MEANS_SECCOMP), "serves_port", port, "briefly"), true);
}

// A process in a group of its own, which anyone may trace, and which ends with us.
static pid_t start_bystander(void)
{
    int ready[2];
    cr_assert_eq(pipe(ready), 0);
    pid_t bystander = fork();
    cr_assert_geq(bystander, 0);
    if (bystander == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        setpgid(0, 0);
        close(ready[1]);
        for (;;)
            pause();
    }
    close(ready[1]);
    cr_assert_eq(read(ready[0], &(char){0}, 1), 0);
    return bystander;
}

Test(guards, only_its_own_processes_are_disturbed)
{
    pid_t bystander = start_bystander();
    char pid[16];
    snprintf(pid, sizeof pid, "%d", bystander);
    for (size_t k = 0; k < COUNT_OF(kernels); k++) {
        expect_all(trial_run(WITHOUT(kernels[k]), "disturbs_process", pid, NULL), false);
        expect_all(trial_run(WITHOUT(kernels[k]), "disturbs_process", NULL, NULL), true);
    }
    struct trial trial = trial_run(OFF, "disturbs_process", pid, NULL);
    char *ptrace = strstr(trial.output, "ptrace refused"); // as some machines do to everyone
    if (ptrace)
        *ptrace = '\0';
    expect_all(trial, true);
    kill(bystander, SIGKILL);
    waitpid(bystander, NULL, 0);
}

Test(guards, side_doors_are_shut)
{
    expect_mention(trial_run(OFF, "side_doors", NULL, NULL).output, "done");
    for (size_t k = 0; k < COUNT_OF(kernels); k++)
        expect_all(trial_run(WITHOUT(kernels[k]), "side_doors", NULL, NULL), false);
}

Test(guards, the_target_keeps_its_identity_and_its_pagemap)
{
    char *text = format_string("test $(id -u).$(id -g) = %u.%u && head -c8 /proc/self/pagemap",
                               getuid(), getgid());
    cr_expect_eq(script_status(text), 0);
    free(text);
}

static struct trial flood(struct sandbox_options options, const char *input)
{
    put_file("input", input);
    return trial_run(options, "floods", "input", NULL);
}

static void expect_stopped(struct trial trial, const char *reason)
{
    cr_assert(trial.flood, "%s", trial.output);
    expect_mention(trial.flood, reason);
}

Test(guards, tasks_are_bounded)
{
    expect_all(flood(OFF, "t"), true);
    expect_stopped(flood(WITHOUT(0), "t+"), "processes and threads");
    expect_stopped(flood(WITHOUT(MEANS_NAMESPACES), "p+"), "processes and threads");
}

Test(guards, scratch_files_are_bounded)
{
    expect_all(flood(OFF, "f"), true);
    expect_all(flood(OFF, "s"), true);
    expect_all(flood(WITHOUT(0), "f+"), false);
    expect_all(flood(WITHOUT(0), "s+"), false);
    expect_stopped(flood(WITHOUT(MEANS_NAMESPACES), "f+"), "scratch directory");
    expect_stopped(flood(WITHOUT(MEANS_NAMESPACES), "s+"), "scratch directory");
}

Test(guards, memory_is_bounded_but_not_address_space)
{
    cr_expect_str_eq(flood(WITHOUT(0), "r").output, flood(OFF, "r").output);
    expect_stopped(flood(WITHOUT(0), "m+"), "-m none");
}

static void append_line(void *text, const char *line)
{
    fprintf(text, "%s\n", line);
}

static void expect_description(unsigned without, size_t lines, const char *part)
{
    char text[4096] = "";
    FILE *stream = fmemopen(text, sizeof text, "w");
    struct script script;
    script_open_in(&script, "true", NULL, WITHOUT(without));
    sandbox_describe(&script.scratch.sandbox, &(struct log){append_line, stream});
    fclose(stream);
    cr_expect_eq(script_finish(&script), 0);
    for (const char *at = text; (at = strchr(at, '\n')); at++)
        lines--;
    cr_expect_eq(lines, 0, "%s", text);
    expect_mention(text, part);
}

Test(guards, what_is_not_enforced_is_said)
{
    expect_description(MEANS_NAMESPACES | LANDLOCK_2, 0, "");
    expect_description(MEANS_LANDLOCK, 1, "named pipes");
    expect_description(MEANS_NAMESPACES | MEANS_LANDLOCK, 2, "create, change and delete files");
    expect_description(MEANS_SUPERVISOR | LANDLOCK_2, 2, "signal other processes");
    expect_description(~0U, 10, "reach the network");
}
