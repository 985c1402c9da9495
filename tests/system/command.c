#include "command.h"

#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    POLL_MICROS = 5000,    // short beside the quickest command
    PATIENCE_SECONDS = 90, // ten times the slowest command
    NOBODY = 65534,        // the user and the group that own nothing
    CANNOT_START = 126,    // as in a shell
};

void command_add(struct command *command, const char *word)
{
    size_t count = 0;
    while (command->words[count])
        count++;
    cr_assert(count + 1 < COMMAND_MAX_WORDS);
    command->words[count] = word;
}

static bool redirect(int fd, const char *path, int flags)
{
    int opened = open(path, flags);
    return opened >= 0 && dup2(opened, fd) == fd;
}

static bool drop_root(void)
{
    return geteuid() != 0 || (chown(".", NOBODY, NOBODY) == 0 && setgroups(0, NULL) == 0 &&
                              setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
}

// What the test runner has opened, ignored or blocked must not reach the program.
static void shed_inheritance(void)
{
    closefrom(STDERR_FILENO + 1);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}

static _Noreturn void become(const struct command *command, const struct job *job)
{
    const char *directory = command->directory;
    if (redirect(STDIN_FILENO, command->input ? command->input : "/dev/null", O_RDONLY) &&
        redirect(STDOUT_FILENO, job->out_path, O_WRONLY) &&
        redirect(STDERR_FILENO, job->err_path, O_WRONLY) &&
        (!directory || (mkdir(directory, 0755) == 0 && chdir(directory) == 0)) &&
        (!command->unprivileged || drop_root())) {
        shed_inheritance();
        prctl(PR_SET_PDEATHSIG, SIGKILL); // a failed test leaves nothing running
        execv(command->words[0], (char *const *)command->words);
    }
    perror(command->words[0]);
    _exit(CANNOT_START);
}

struct job job_start(const struct command *command)
{
    struct job job = {.out_path = "stdout-XXXXXX", .err_path = "stderr-XXXXXX"};
    cr_assert(close(mkstemp(job.out_path)) == 0 && close(mkstemp(job.err_path)) == 0);
    job.pid = fork();
    if (job.pid == 0)
        become(command, &job);
    cr_assert(job.pid > 0);
    return job;
}

struct result job_finish(const struct job *job)
{
    int status = 0;
    AWAIT(waitpid(job->pid, &status, WNOHANG) == job->pid);
    return (struct result){
        .status = WIFSIGNALED(status) ? KILLED_BY(WTERMSIG(status)) : WEXITSTATUS(status),
        .out = read_contents(job->out_path),
        .err = read_contents(job->err_path),
    };
}

void result_close(struct result *result)
{
    free(result->out.bytes);
    free(result->err.bytes);
}

struct result command_run(const struct command *command)
{
    struct job job = job_start(command);
    return job_finish(&job);
}

void expect_status(const struct result *result, int status)
{
    cr_expect_eq(result->status, status, "status %d, not %d, after:\n%.500s\n%.2000s",
                 result->status, status, result->out.bytes, result->err.bytes);
}

void expect_message(const struct result *result, const char *words)
{
    cr_expect(strstr(result->err.bytes, words), "no \"%s\" in:\n%.2000s", words, result->err.bytes);
}

void expect_success(struct result result)
{
    expect_status(&result, 0);
    result_close(&result);
}

void expect_ending(struct result result, int status, const char *words)
{
    expect_status(&result, status);
    expect_message(&result, words);
    result_close(&result);
}

void pause_or_give_up(unsigned polls, const char *condition)
{
    cr_assert(polls < PATIENCE_SECONDS * (1000000 / POLL_MICROS), "gave up waiting for %s",
              condition);
    usleep(POLL_MICROS);
}
