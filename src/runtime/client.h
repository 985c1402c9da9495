// An instrumentation client's half in the target. Any function may be NULL.
#pragma once

#include "runtime/thread.h"

struct runtime_client {
    // In a new program.
    void (*start)(struct thread *thread);
    // Translated code has left the cache by the client's exit.
    void (*serve)(struct thread *thread);

    void (*begin_run)(struct thread *thread);
    // A worker that restores itself is reporting this run of its batch. Sets `*is_full` if the
    // fuzzer must read the results before another run fits.
    void (*end_run)(uint32_t index, bool *is_full);

    // The system call in the registers has given `result`.
    void (*after_syscall)(struct thread *thread, long result);
    // Before any clone, and after one that forks, in the parent and in the child.
    void (*before_clone)(bool forks);
    void (*after_fork)(void);
    // Gives a new thread its client_state, in CLIENT_ROOM_BYTES of its own.
    void (*adopt)(uint8_t *room, void **state);
    // The scheduler has switched threads, or has another that could run.
    void (*may_switch)(struct thread *thread);
    // A signal has come before the guest's instruction at `address`.
    void (*interrupted)(uint64_t address);
    // The guest has had a fault, with these registers; or, with NULL, is about to die by a signal.
    void (*signalled)(struct thread *thread, const siginfo_t *info, const greg_t *context);
    // A signal handler will return as if it had been called from `place`, with this stack pointer.
    void (*enter_handler)(struct thread *thread, uint64_t stack, uint64_t place);

    // What another client does in the guest's place, and no translated instruction shows.

    // It is about to serve the function at `place`, by so many of its arguments.
    void (*standing_in)(struct thread *thread, uint64_t place, unsigned arguments);
    // It has allocated these bytes, or written them.
    void (*provided)(uint64_t address, uint64_t size, bool is_written);
    // It has copied a block into a new one.
    void (*moved)(struct thread *thread, uint64_t to, uint64_t from, uint64_t size);
    // What the string routine at `place` does depends on these bytes.
    void (*examined)(struct thread *thread, uint64_t place, uint64_t address, uint64_t size);
};

#define DECLARE_RUNTIME_CLIENT(NAME, name, bytes) extern const struct runtime_client name##_runtime;
#define LIST_RUNTIME_CLIENT(NAME, name, bytes)    &name##_runtime,
CLIENTS(DECLARE_RUNTIME_CLIENT)

static inline const struct runtime_client *runtime_client(unsigned id)
{
    static const struct runtime_client *const clients[] = {CLIENTS(LIST_RUNTIME_CLIENT)};
    return clients[id];
}

// Calls the function of each client that is in use.
#define NOTIFY_CLIENTS(function, ...)                                                              \
    for (unsigned left = SHARED->setup.clients; left; left &= left - 1) {                          \
        const struct runtime_client *client = runtime_client((unsigned)__builtin_ctz(left));       \
        if (client->function)                                                                      \
            client->function(__VA_ARGS__);                                                         \
    }
