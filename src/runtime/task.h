// What the kernel would keep for one of the guest's threads.
#pragma once

#include <signal.h>

#include "runtime/bare.h"

#define NEVER UINT64_MAX

enum {
    TASK_NAME_BYTES = 16,
    CLIENT_ROOM_BYTES = 128 << 10,   // for the client that has a thread's `client_state`
    FIRST_THREAD_ID = (4 << 20) + 1, // above any that Linux gives out
};

struct thread_signals {
    uint64_t blocked; // bit N-1 for signal N
    uint64_t held;    // that the kernel has delivered, though the guest had them blocked
    // While a call such as sigsuspend has a mask of its own in `blocked`.
    bool has_call_mask;
    uint64_t blocked_after_call;
    stack_t stack;
    struct {
        uint64_t frame; // 0 unless the handler of a crash may still be running
        int number;
        bool blocks; // the signal is blocked while its handler runs
    } crash;
};

// Of a call that cannot finish yet. It is made again whenever that may have changed.
struct wait {
    uint64_t deadline; // by clock_now, or NEVER
    long late_result;  // after the deadline
    bool restarts;     // after a handler with SA_RESTART

    // What else ends it.
    bool for_files;
    uint64_t signals;
    uint64_t futex;
    uint32_t futex_bits;
    bool is_for_lock; // which another thread holds, as opposed to a condition
    bool takes_lock;  // itself, once it is woken

    bool must_not_repeat; // if the kernel takes over, the call gives `result` instead
    long result;

    // The scheduler sets these.
    bool has_begun, is_woken;
    uint64_t order;
};

struct task {
    int id;        // as the guest knows it; 0 if that is the kernel's
    int kernel_id; // once it runs as a thread of the kernel's
    struct task *next;
    struct thread_signals signals;
    uint64_t cleared_id;  // the address from set_tid_address
    uint64_t robust_list; // from set_robust_list
    char name[TASK_NAME_BYTES];

    struct wait wait;
    int64_t priority;
    bool is_waiting;
    bool is_in_call;            // so its turn starts with that call
    uint8_t *client_room;       // CLIENT_ROOM_BYTES, or NULL
    struct saved_thread *saved; // while another has its turn
};
