// The supervisor's side of a process; see process.h.
#pragma once

#include "sandbox/process.h"
#include "sandbox/process_flood.h"

struct ending {
    int status; // as waitpid gives it
    enum flood flood;
};

// Turns a freshly forked process, with all signals blocked, into the supervisor of a new child.
//
// If the child cannot start, `report` receives a struct error; otherwise it is just closed.
// `control_socket` receives the child's struct ending. A byte sent on it dismisses the supervisor;
// its end without one means that the fuzzer died.
_Noreturn void supervisor_run(const struct process_options *options, int report,
                              int control_socket);
