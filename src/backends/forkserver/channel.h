// The fuzzer's end of the fork server: the shared memory, the runtime's process and its calls.
#pragma once

#include "abi/shared.h"
#include "exec/back_end.h"
#include "sandbox/process.h"

struct channel {
    struct shared *shared;
    const struct executor_setup *target;
    uint64_t own_bytes; // of address space, which do not count against -m
    int memory_fd, program_fd;
    struct process process;
    bool is_started;                 // and not stopped since
    uint32_t context_changes;        // of the scratch directory, when the runtime was started
    bool server_waits, worker_waits; // has made a call that we have taken and not yet answered
};

// A copy of a call, which the target can no longer change.
struct call {
    bool from_server;
    enum call_kind kind;
    uint64_t arguments[4];
    char text[PATH_BYTES]; // always terminated
};

// Without any client, the target runs untranslated.
bool channel_open(struct channel *channel, const struct executor_setup *target, unsigned clients,
                  struct error *error);
void channel_close(struct channel *channel);

// Starts the runtime, in place of any that is running.
bool channel_start(struct channel *channel, struct error *error);
void channel_stop(struct channel *channel);
// Whether the input's context has changed since the start.
bool channel_is_outdated(const struct channel *channel);

// Takes the next call, waiting for it at most `micros`. A signal also ends the wait.
bool channel_receive(struct channel *channel, uint32_t micros, struct call *call);
void channel_answer_server(struct channel *channel, uint64_t answer);
void channel_answer_worker(struct channel *channel, uint64_t answer);

// Asks the kernel to end the worker. The server then reports it, as it does for any other end.
void channel_kill_worker(const struct channel *channel);

// Has the runtime's stat of the input describe the file that is now on disk, but for its size.
void channel_describe_input(struct channel *channel);
