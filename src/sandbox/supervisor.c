#include "sandbox/supervisor.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "abi/driver.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "sandbox/notifications.h"
#include "sandbox/process_child.h"
#include "sandbox/process_tree.h"

// The supervisor's descriptors, after the three standard ones. The child's exec keeps those up to
// SLOT_SHARED.
enum {
    SLOT_SHARED = PROCESS_SHARED_FD,
    SLOT_PROGRAM,
    SLOT_DRIVER,
    SLOT_SPACES,
    SLOT_REPORT = SLOT_SPACES + SPACE_COUNT,
    SLOT_NULL,
    SLOT_CONTROL_SOCKET,
    SLOT_LISTENER,
    SLOT_COUNT,
};

// Searches of /proc that may come up empty before we take it that it hides our children.
enum {
    FRUITLESS_SEARCH_LIMIT = 1000
};

enum {
    ORPHAN_CHECK_MS = 1
};

// Moves each descriptor to its slot and closes all others.
static bool arrange_descriptors(const struct process_options *options, int report,
                                int control_socket)
{
    int null = open("/dev/null", O_RDWR);
    int sources[SLOT_COUNT] = {
        [SLOT_SHARED] = options->shared_fd,
        [SLOT_PROGRAM] = options->path ? -1 : options->program_fd,
        [SLOT_DRIVER] = options->scratch->driver_fd,
        [SLOT_REPORT] = report,
        [SLOT_NULL] = -1,
        [SLOT_CONTROL_SOCKET] = control_socket,
        [SLOT_LISTENER] = -1,
    };
    memcpy(sources, options->stdio, sizeof options->stdio);
    memcpy(sources + SLOT_SPACES, options->scratch->sandbox.spaces, SPACE_COUNT * sizeof(int));

    // By way of higher numbers, because one may be sitting in another's slot.
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        sources[slot] = fcntl(sources[slot] < 0 ? null : sources[slot], F_DUPFD, SLOT_COUNT);
        if (sources[slot] < 0)
            return false;
    }
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        dup3(sources[slot], slot, slot > SLOT_SHARED ? O_CLOEXEC : 0);
    if (options->shared_fd < 0 || options->shared_pair)
        fcntl(SLOT_SHARED, F_SETFD, FD_CLOEXEC);
    closefrom(SLOT_COUNT);
    return true;
}

static _Noreturn void give_up(int report, const char *step)
{
    struct error error = {""};
    error_set(&error, "cannot %s: %s; check `ulimit -a` and free memory", step, strerror(errno));
    file_write_all(report, &error, sizeof error);
    _exit(1);
}

static pid_t start_child(const struct process_options *options)
{
    struct child_descriptors descriptors = {.program = SLOT_PROGRAM, .listener = SLOT_LISTENER};
    for (int space = 0; space < SPACE_COUNT; space++)
        descriptors.spaces[space] = SLOT_SPACES + space;

    int pair = options->shared_pair;
    if ((pair && (dup2(SLOT_SHARED, pair) < 0 || dup2(SLOT_SHARED, pair + 1) < 0)) ||
        (options->scratch->driver_fd >= 0 && dup2(SLOT_DRIVER, DRIVER_FD) < 0))
        give_up(SLOT_REPORT, "pass descriptors to the target");

    // Until its exec we wait and the child uses our descriptor table, where it leaves the listener.
    pid_t supervisor = getpid();
    pid_t child =
        (pid_t)syscall(SYS_clone, CLONE_FILES | CLONE_VFORK | SIGCHLD, NULL, NULL, NULL, 0);
    if (child < 0)
        give_up(SLOT_REPORT, "start the target");
    if (child == 0) {
        struct error error = {""};
        child_execute(options, &descriptors, supervisor, &error);
        file_write_all(SLOT_REPORT, &error, sizeof error);
        _exit(1);
    }
    // Only the first start is reported on, and the slot must not go to another file.
    dup3(SLOT_NULL, SLOT_REPORT, O_CLOEXEC);
    for (int slot = 0; slot < SLOT_REPORT && !options->restarts; slot++)
        close(slot);
    if (pair)
        closefrom(pair);
    return child;
}

// Taking the whole group at once catches a process that forks and exits faster than we search.
static void kill_with_group(pid_t child)
{
    pid_t group = getpgid(child);
    if (group > 1 && group != getpgrp())
        kill(-group, SIGKILL);
    kill(child, SIGKILL);
}

// The child, and whatever it has left in the background.
struct family {
    pid_t child;
    int status;
    uint64_t left_us; // when the child exited; or 0
};

static bool is_crash(int status)
{
    int number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
           number == SIGABRT || number == SIGTRAP;
}

// Reaps whoever has ended. True if the run has: an orphan's crash stands for the child's.
static bool reap(struct family *family, int child_signals)
{
    struct signalfd_siginfo taken;
    if (read(child_signals, &taken, sizeof taken) < 0 && !family->left_us)
        return false;
    int status;
    pid_t ended;
    while ((ended = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
        bool is_child = ended == family->child && !family->left_us;
        if (is_child || (family->left_us && is_crash(status)))
            family->status = status;
        family->left_us = is_child ? clock_micros() : family->left_us;
        if (family->left_us && WIFSIGNALED(family->status))
            return true;
    }
    return family->left_us && ended < 0;
}

// Orphans of a fork server are its own business.
static bool has_come_to_rest(const struct process_options *options, const struct family *family)
{
    return options->restarts || (clock_micros() - family->left_us >= options->wait_ms * 1000ULL &&
                                 !process_tree_is_busy(getpid()));
}

// Serves the sandbox until the run ends, or kills it at a flood or when the control socket stirs.
static struct ending watch(const struct process_options *options, pid_t child, int child_signals)
{
    const struct sandbox *sandbox = &options->scratch->sandbox;
    struct pollfd events[] = {
        {SLOT_CONTROL_SOCKET, POLLIN, 0},
        {child_signals, POLLIN, 0},
        {sandbox_has(sandbox, MEANS_SUPERVISOR) ? SLOT_LISTENER : -1, POLLIN, 0},
    };
    const struct pollfd *control_socket = &events[0], *children = &events[1];
    struct pollfd *listener = &events[2];
    struct family family = {child, SIGKILL, .left_us = 0};
    enum flood flood = FLOOD_NONE;

    for (uint64_t checked = clock_micros(); !control_socket->revents && !flood;) {
        bool awaits_rest = family.left_us && !options->keeps_orphans;
        int stirred =
            poll(events, COUNT_OF(events), awaits_rest ? ORPHAN_CHECK_MS : FLOOD_CHECK_MS);
        if (stirred < 0)
            continue;
        bool is_at_rest =
            !stirred && awaits_rest && has_come_to_rest(options, &family) && !poll(listener, 1, 0);
        if (((children->revents || is_at_rest) && reap(&family, child_signals)) || is_at_rest)
            return (struct ending){family.status, FLOOD_NONE};
        if (listener->revents == POLLIN)
            supervisor_answer(sandbox, SLOT_LISTENER);
        else if (listener->revents & POLLHUP)
            listener->fd = -1;
        if (clock_micros() - checked >= FLOOD_CHECK_MS * 1000) {
            flood = flood_check(sandbox);
            checked = clock_micros();
        }
    }
    if (!family.left_us) {
        kill_with_group(child);
        waitpid(child, &family.status, 0);
    }
    return (struct ending){family.status, flood};
}

// Returns whether it found any. /proc only suggests numbers: waitid says which are our children,
// and a child's number is not reused until we reap it.
static bool kill_children(void)
{
    DIR *processes = opendir("/proc");
    if (!processes)
        return false;
    bool found = false;
    for (struct dirent *entry; (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        siginfo_t info;
        if (pid > 0 && waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0) {
            kill_with_group(pid);
            found = true;
        }
    }
    closedir(processes);
    return found;
}

// Each death hands its orphans to us, so this works down the tree until we have no children.
static void kill_descendants(void)
{
    for (int fruitless = 0; fruitless < FRUITLESS_SEARCH_LIMIT;) {
        pid_t ended = waitpid(-1, NULL, WNOHANG | __WALL);
        if (ended < 0)
            return;
        if (ended > 0)
            continue;
        if (kill_children())
            waitpid(-1, NULL, __WALL);
        else
            fruitless++;
    }
}

_Noreturn void supervisor_run(const struct process_options *options, int report, int control_socket)
{
    // Out of reach of what is aimed at the fuzzer's process group or at its name.
    setsid();
    prctl(PR_SET_NAME, "tz-supervisor");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    signal(SIGCHLD, SIG_DFL);
    if (!arrange_descriptors(options, report, control_socket))
        give_up(report, "pass descriptors to the target");

    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGCHLD);
    int child_signals = signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK);
    if (child_signals < 0)
        give_up(SLOT_REPORT, "watch the target");

    for (char order = ORDER_START; order != ORDER_EXIT;) {
        if (order == ORDER_START) {
            struct ending ending = watch(options, start_child(options), child_signals);
            kill_descendants();
            send(SLOT_CONTROL_SOCKET, &ending, sizeof ending, MSG_NOSIGNAL);
        }
        if (TEMP_FAILURE_RETRY(read(SLOT_CONTROL_SOCKET, &order, 1)) != 1) {
            scratch_remove(options->scratch);
            break;
        }
    }
    _exit(0);
}
