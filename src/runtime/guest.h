// All that the runtime knows about the target's process.
#pragma once

#include "runtime/clock.h"
#include "runtime/cpu.h"
#include "runtime/descriptors.h"
#include "runtime/heap.h"
#include "runtime/identity.h"
#include "runtime/idle_loop.h"
#include "runtime/inherited.h"
#include "runtime/lookups.h"
#include "runtime/memory.h"
#include "runtime/originals.h"
#include "runtime/pages.h"
#include "runtime/pending.h"
#include "runtime/pool.h"
#include "runtime/reserved.h"
#include "runtime/scheduler.h"
#include "runtime/scratch_files.h"
#include "runtime/session.h"
#include "runtime/shared_memory.h"
#include "runtime/signals.h"
#include "runtime/slowdowns.h"
#include "runtime/thread.h"
#include "runtime/ticks.h"
#include "runtime/timers.h"
#include "runtime/vectors.h"
#include "runtime/view.h"

// Not an errno: the registers now hold another system call, or the same one in a new run.
#define SYSCALL_AGAIN (-1001)
// Not an errno: the handler has set every register itself.
#define SYSCALL_NO_RESULT (-1002)

// Not an errno: the call is for the kernel after all.
#define SYSCALL_NOT_SERVED (-1003)

// The part of the guest's state that lives in the runtime, and is restored by copying. What it
// points to is in the pool.
struct guest_state {
    struct task main_task;
    struct thread_scheduler scheduler;
    struct ticks ticks;
    struct idle_sampling idle_sampling;
    struct clock clock;
    struct timers timers;
    struct pending_signal *pending;
    struct scratch_files scratch;
    struct session session;
    struct credentials identity;
    struct deferred_memory shared_memory;
    uint32_t ports_given;
    struct pool pool;
    uint64_t brk;
    struct random random;         // getrandom's
    uint64_t viewed;              // the length of the mapping that view.h is showing, or 0
    bool view_replaced;           // by an ordinary mapping
    bool renamed;                 // the first thread, since the snapshot
    bool has_moved;               // to another working directory, likewise
    enum scratch_place directory; // where that is
    uint32_t umask;
    struct descriptors descriptors; // last, so that its unused files need no copying
};

struct snapshot {
    struct guest_state state;
    struct task *task;
    struct saved_thread thread;
    struct vector_plan vector_plan;
    uint32_t ticks;
    bool has_ticks; // as the cache had
    struct signal_actions actions;
    struct pages pages;
    struct inherited inherited;
    char directory[PATH_BYTES];
};

struct guest {
    struct guest_state state;
    struct signal_actions actions;
    struct mapping_journal mappings;
    struct heap heap;
    struct reserved reserved;
    struct originals originals;
    struct run_timing timing;

    bool entered;        // the executable's entry point has been reached
    bool running;        // the snapshot has been taken: this is a worker, or a worker's child
    bool irreversible;   // this run has done something that restoring cannot undo
    bool executed;       // this program was started by an exec in a run
    bool awaits_program; // the executable is a dynamic loader, which has yet to map the program
    bool has_fsgsbase;
    bool is_daemon, tries_parent; // see daemon.h
    long interface_socket;        // of the kernel's, for network.h; or 0
    uint32_t turns_to_settle;
    _Atomic uint32_t starting_threads; // a lock

    char executable[PATH_BYTES];
    const char *input_name; // the file name in setup.input_path
    char *input_value;      // of setup.input_variable, in the environment
    uint64_t entry_point;
    struct range loader; // the dynamic loader's addresses
    uint32_t preloaded;
    struct registers at_entry;
    _Atomic uint64_t hook_stub; // the driver's, until its hook has been reached

    int pid;        // what getpid says: the fork server's, as libc may have cached it
    int worker_pid; // what that stands for
    struct input_view {
        const uint8_t *data;
        uint32_t size;
    } input;
    struct view_window window;

    struct snapshot snapshot;
    struct thread main_thread;

    // The rest is mapped shared.
    PAGE_ALIGNED struct lookups lookups;
    struct cpu_answers cpu_answers;
    bool used_closed_window, used_closed_pages; // see view.h and reserved.h
    PAGE_ALIGNED uint8_t view[VIEW_BYTES];      // the back of the input's window
};

_Static_assert(sizeof(struct guest) <= SHARED_BASE - RUNTIME_STATE, "the runtime's private state");

// Of the guest's threads, time and descriptors: see release.h.
static inline bool kernel_has_taken_over(const struct guest *guest)
{
    return guest->state.descriptors.released;
}

// The addresses that are the runtime's and not the guest's.
#define RUNTIME_WINDOW ((struct range){RUNTIME_IMAGE, SHARED_END})
