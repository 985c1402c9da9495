#include "runtime/server.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "runtime/clock.h"
#include "runtime/fuzzer.h"
#include "runtime/slowdowns.h"

enum {
    ORPHAN_POLL_NANOSECONDS = 200 * 1000
};

// False if the kernel does not list our children.
static bool kill_children(void)
{
    char list[4096] = "";
    long size = read_whole_file("/proc/thread-self/children", list, sizeof list - 1);
    // Each pid is followed by a space. The last may be cut short, and is then left for next time.
    for (const char *at = list; at < list + size; at++) {
        uint64_t pid = parse_number(&at, 10);
        if (*at == ' ')
            sys(kill, pid, SIGKILL);
    }
    return size > 0;
}

// What a worker leaves behind becomes our children, and must not run beside the next input.
static void end_orphans(long worker)
{
    for (long reaped; (reaped = sys(wait4, -1, NULL, WNOHANG | __WALL)) >= 0;) {
        if (reaped)
            continue;
        sys(kill, -worker, SIGKILL);
        if (!kill_children())
            return;
        sys(wait4, -1, NULL, __WALL);
    }
}

// The guest may have gone into the background.
static void await_orphans(void)
{
    const struct timespec pause = {0, ORPHAN_POLL_NANOSECONDS};
    for (long reaped; (reaped = sys(wait4, -1, NULL, WNOHANG | __WALL)) >= 0;) {
        if (!reaped && !fuzzer_await_order(CALL_ORPHANS, (uint64_t)sys(getpid)))
            return;
        if (!reaped)
            sys(nanosleep, &pause, NULL);
    }
}

uint64_t server_fork_workers(const struct inherited *inherited)
{
    // None of the guest's handlers may run here.
    uint64_t all = -1UL;
    sys(rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof all);
    sys(prctl, PR_SET_CHILD_SUBREAPER, 1);
    sys(madvise, &SHARED->server, sizeof SHARED->server, MADV_DONTFORK);

    fuzzer_await_order(CALL_READY, 0);
    uint64_t forked_at;
    for (;;) {
        forked_at = clock_of_kernel(CLOCK_MONOTONIC);
        // With no exit signal, the worker is ours to reap even if the guest ignores SIGCHLD.
        long worker = must(sys(clone, 0), "fork a worker");
        if (worker == 0)
            break;
        atomic_store(&SHARED->server.worker, (int32_t)worker);
        int status = 0;
        must(sys(wait4, worker, &status, __WALL), "wait for a worker");
        atomic_store(&SHARED->server.worker, 0);
        if (WIFEXITED(status) && !SHARED->setup.native)
            await_orphans();
        end_orphans(worker);
        slowdowns_note_reaped();
        inherited_restore(inherited);
        fuzzer_await_order(CALL_WORKER_ENDED, (uint64_t)status);
    }
    sys(prctl, PR_SET_PDEATHSIG, SIGKILL);
    sys(setpgid, 0, 0);
    locks_take(&inherited->locks);
    return forked_at;
}
