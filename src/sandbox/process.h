// A confined child process that cannot outlive us.
//
// Between us and the child stands a supervisor: a subreaper in a session of its own. When the child
// ends and what it has left is at rest, when we ask, or when we die by any means, the supervisor
// kills every descendant. It also judges system calls for the sandbox, and ends a flood.
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "sandbox/process_flood.h"
#include "sandbox/scratch.h"

enum {
    PROCESS_SHARED_FD = 3 // where the child finds `shared_fd`
};

struct process_options {
    const char *path; // the program, or NULL to execute `program_fd`
    int program_fd;
    const struct scratch *scratch; // argv, environment, working directory: all that it may write to
    int stdio[3];                  // its descriptors 0 to 2; -1 is /dev/null
    int shared_fd;                 // one more to pass on, or -1; all others are closed
    int shared_pair;               // unless 0, it goes to this high number and the next
    bool restarts;                 // see process_stop
    uint32_t wait_ms;              // that orphans may sleep; they are awaited while they work
    bool keeps_orphans;            // or for as long as they live: a server may be one
    uint64_t memory_limit_mb;      // RLIMIT_AS; 0 is no limit
};

struct process {
    pid_t supervisor;   // 0 once closed
    int control_socket; // a socket to the supervisor
};

// Starts the child without ASLR (where allowed) or core dumps, with default signal handling, and
// in the scratch directory's sandbox. A failed exec is an error here.
bool process_open(struct process *process, const struct process_options *options,
                  struct error *error);
// Kills whatever is left and returns once it is gone. Does nothing to a zeroed or closed process.
void process_close(struct process *process);

// Kills as process_close does, but the supervisor stays, and can start the same child again. A new
// supervisor would be a fork of all that we have come to hold. False if it is gone.
bool process_stop(struct process *process);
// A failed exec only shows as the child's exit.
void process_restart(struct process *process);

// Waits up to `timeout_ms` (for ever if negative), or until we catch a signal, for the child to
// end. If it has, gives its waitpid status and true, and its descendants are gone too.
bool process_wait(struct process *process, int timeout_ms, int *status);

// The limit for passing which the supervisor has killed the child, if any.
enum flood process_flood(const struct process *process);
