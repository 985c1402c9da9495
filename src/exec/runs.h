// What the executors do alike in filling in their runs.
#pragma once

#include <sys/wait.h>

#include "exec/executor.h"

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

// `hits` holds those of all the runs, one after another, and has stopped moving.
static inline void runs_point_at_hits(struct run *runs, size_t count, const struct edge_hit *hits)
{
    for (size_t i = 0, first = 0; i < count; first += runs[i++].edges.count)
        runs[i].edges.hits = runs[i].edges.count ? hits + first : NULL;
}
