// What the executors do alike in filling in their runs.
#pragma once

#include <sys/wait.h>

#include "exec/executor.h"
#include "sandbox/process.h"
#include "sandbox/process_tree.h"

#define SERVER_DIED_MESSAGE "the fork server died, perhaps by the target's hand"

// The run of a process with this wait status. One that ends by itself just as its time runs out is
// no hang.
static inline struct run run_of_status(int status, bool timed_out)
{
    if (!WIFSIGNALED(status))
        return (struct run){OUTCOME_EXIT, .code = WEXITSTATUS(status), .read_input = true};
    if (timed_out && WTERMSIG(status) == SIGKILL)
        return (struct run){OUTCOME_HANG, .read_input = true};
    return (struct run){OUTCOME_CRASH, .code = WTERMSIG(status), .read_input = true};
}

// What the wait status counts as, for a process that we have killed because its session was over.
static inline int status_of_session(int status)
{
    return WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL ? 0 : status;
}

enum {
    FILLING_MB = 64, // in one time-out. A virtual machine may map only 250 MB a second
};

// Whether a run that has had a long time-out is on its way to the memory limit, and gets another.
// `*grown_mb` starts at 0.
static inline bool run_is_filling_memory(uint32_t timeout_ms, pid_t pid, uint32_t *grown_mb)
{
    uint32_t before = *grown_mb;
    if (timeout_ms < PATIENT_TIMEOUT_MS || before > MEMORY_LIMIT_MB)
        return false;
    *grown_mb = process_growth_mb(pid);
    return *grown_mb >= before + FILLING_MB;
}

// The run of a process that the supervisor has stopped at a limit, or else one that is lost for
// `why`.
static inline struct run run_of_flood(const struct process *process, const char *why)
{
    enum flood flood = process_flood(process);
    if (flood == FLOOD_MEMORY)
        return (struct run){OUTCOME_CRASH, SIGKILL, CRASH_MEMORY, .read_input = true};
    return (struct run){OUTCOME_LOST, .why_lost = flood ? flood_message(flood) : why,
                        .read_input = true};
}

// Makes a crash of a run that exited.
static inline void run_blame_exit(struct run *run, enum crash_kind kind)
{
    run->outcome = OUTCOME_CRASH;
    run->crash = kind;
    run->exits_anyway = true;
    run->exit_status = run->code;
    run->code = SIGABRT;
}

// `hits` holds those of all the runs, one after another, and has stopped moving.
static inline void runs_point_at_hits(struct run *runs, size_t count, const struct edge_hit *hits)
{
    for (size_t i = 0, first = 0; i < count; first += runs[i++].edges.count)
        runs[i].edges.hits = runs[i].edges.count ? hits + first : NULL;
}
