// One of the target's processes, which is held still and will never run to its end: its memory, and
// by ptrace its threads.
#pragma once

#include "base/error.h"
#include "exec/observer.h"

struct traced_thread {
    pid_t id;
    bool is_stopped, is_gone;
    bool has_trapped; // it is stopped by SIGTRAP, which it will not get
    int signal;       // that it was about to get as it stopped; or 0
};

struct tracee {
    pid_t pid;    // of the process
    pid_t reader; // a thread that is alive, as the first may not be
    int memory;   // its file in /proc
    char *maps;   // likewise, the text
    struct traced_thread *threads;
    size_t thread_count, thread_capacity;
};

// `pid` must be that of a descendant, or of a thread of one. It must be closed even after a
// failure.
bool tracee_open(struct tracee *tracee, pid_t pid, struct error *error);
// Ends the process, if it has been seized.
void tracee_close(struct tracee *tracee);

// Gives the number of bytes that could be read.
size_t tracee_read(const struct tracee *tracee, uint64_t address, void *data, size_t size);
// Even to code.
bool tracee_write(const struct tracee *tracee, uint64_t address, const void *data, size_t size);

// Stops all of its threads, and fails if none can be.
bool tracee_seize(struct tracee *tracee, struct error *error);
void tracee_stop(struct tracee *tracee);
// Takes note of the threads that have stopped or ended by themselves. False if none is left.
bool tracee_poll(struct tracee *tracee);

// These are for a thread that is stopped.
void traced_thread_resume(struct traced_thread *thread);
bool traced_thread_read(const struct traced_thread *thread, struct thread_state *state);
void traced_thread_jump(const struct traced_thread *thread, uint64_t address);
bool traced_thread_step(struct traced_thread *thread);

// The registers in the order of ptrace and of core files.
struct user_regs_struct thread_state_registers(const struct thread_state *state);
