#include "sandbox/process.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sandbox/supervisor.h"

static bool cannot_start(struct error *error)
{
    return fail(error, "cannot start a process: %s; check `ulimit -a` and free memory",
                strerror(errno));
}

static bool start_supervisor(struct process *process, const struct process_options *options,
                             int report, struct error *error)
{
    int control_socket[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, control_socket) != 0)
        return cannot_start(error);

    // Our signal handlers must never run in the supervisor.
    sigset_t all, usual;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &usual);
    pid_t supervisor = fork();
    if (supervisor == 0)
        supervisor_run(options, report, control_socket[1]);
    bool ok = supervisor > 0 || cannot_start(error);
    sigprocmask(SIG_SETMASK, &usual, NULL);

    close(control_socket[1]);
    if (ok)
        *process = (struct process){supervisor, control_socket[0]};
    else
        close(control_socket[0]);
    return ok;
}

bool process_open(struct process *process, const struct process_options *options,
                  struct error *error)
{
    *process = (struct process){0};
    int report[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, report) != 0)
        return cannot_start(error);

    bool ok = start_supervisor(process, options, report[1], error);
    close(report[1]);
    ok = ok && TEMP_FAILURE_RETRY(read(report[0], error, sizeof *error)) <= 0;
    close(report[0]);
    if (!ok)
        process_close(process);
    return ok;
}

static bool give_order(const struct process *process, enum order order)
{
    return send(process->control_socket, &(char){(char)order}, 1, MSG_NOSIGNAL) == 1;
}

bool process_stop(struct process *process)
{
    struct ending ending;
    return process->supervisor && give_order(process, ORDER_WAIT) &&
           TEMP_FAILURE_RETRY(recv(process->control_socket, &ending, sizeof ending, MSG_WAITALL)) ==
               sizeof ending;
}

void process_restart(struct process *process)
{
    give_order(process, ORDER_START);
}

void process_close(struct process *process)
{
    if (!process->supervisor)
        return;
    give_order(process, ORDER_EXIT);
    TEMP_FAILURE_RETRY(waitpid(process->supervisor, NULL, 0));
    close(process->control_socket);
    *process = (struct process){0};
}

// The report stays in the socket for the next caller. If there is none at its end, the supervisor
// itself was killed, and the child's parent-death signal has followed.
static struct ending peek_ending(const struct process *process)
{
    struct ending ending;
    if (recv(process->control_socket, &ending, sizeof ending, MSG_PEEK | MSG_DONTWAIT) !=
        sizeof ending)
        return (struct ending){SIGKILL, FLOOD_NONE};
    return ending;
}

bool process_wait(struct process *process, int timeout_ms, int *status)
{
    if (poll(&(struct pollfd){process->control_socket, POLLIN, 0}, 1, timeout_ms) <= 0)
        return false;
    *status = peek_ending(process).status;
    return true;
}

enum flood process_flood(const struct process *process)
{
    return process->supervisor ? peek_ending(process).flood : FLOOD_NONE;
}
