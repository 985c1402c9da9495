// The supervisor's side of a process; see process.h.
#pragma once

#include "sandbox/process.h"
#include "sandbox/process_flood.h"

// What the control socket takes. Each ends the child if it is running.
enum order {
    ORDER_EXIT,
    ORDER_WAIT,
    ORDER_START, // another child
};

struct ending {
    int status; // as waitpid gives it
    enum flood flood;
};

// Turns a freshly forked process, with all signals blocked, into the supervisor of a new child.
//
// If the child cannot start, `report` receives a struct error; otherwise it is just closed.
// `control_socket` receives each child's struct ending, and gives an enum order in a byte. Its end
// without ORDER_EXIT means that the fuzzer died.
_Noreturn void supervisor_run(const struct process_options *options, int report,
                              int control_socket);
