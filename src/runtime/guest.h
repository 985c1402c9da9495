// All that the runtime knows about the target's process.
#pragma once

#include "runtime/clock.h"
#include "runtime/cpu.h"
#include "runtime/descriptors.h"
#include "runtime/heap.h"
#include "runtime/inherited.h"
#include "runtime/lookups.h"
#include "runtime/memory.h"
#include "runtime/pages.h"
#include "runtime/signals.h"
#include "runtime/thread.h"
#include "runtime/vectors.h"
#include "runtime/view.h"

// Not an errno: the registers now hold another system call, or the same one in a new run.
#define SYSCALL_AGAIN (-1001)
// Not an errno: the handler has set every register itself.
#define SYSCALL_NO_RESULT (-1002)

// The part of the guest's state that lives in the runtime, and is restored by assignment.
struct guest_state {
    struct descriptors descriptors;
    struct clock clock;
    uint64_t brk;
    uint64_t random;    // the state of getrandom's generator
    uint64_t viewed;    // the length of the mapping that view.h is showing, or 0
    bool view_replaced; // by an ordinary mapping
    bool renamed;       // the thread, since the snapshot
    uint32_t umask;
};

struct snapshot {
    struct guest_state state;
    struct registers regs;
    uint64_t resume, fs_base;
    void *client_state;
    struct thread_signals signals;
    struct signal_actions actions;
    struct pages pages;
    struct inherited inherited;
    char name[16]; // of the thread, for prctl
    struct vectors vectors;
};

struct guest {
    struct guest_state state;
    struct signal_actions actions;
    struct mapping_journal mappings;
    struct heap heap;

    bool entered;        // the executable's entry point has been reached
    bool running;        // the snapshot has been taken: this is a worker, or a worker's child
    bool irreversible;   // this run has done something that restoring cannot undo
    bool executed;       // this program was started by an exec in a run
    bool awaits_program; // the executable is a dynamic loader, which has yet to map the program
    bool has_fsgsbase;

    char executable[PATH_BYTES];
    const char *input_name; // the file name in setup.input_path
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
    bool used_closed_window;
    PAGE_ALIGNED uint8_t view[VIEW_BYTES]; // the back of the input's window
};

_Static_assert(sizeof(struct guest) <= SHARED_BASE - RUNTIME_STATE, "the runtime's private state");

// The addresses that are the runtime's and not the guest's.
#define RUNTIME_WINDOW ((struct range){RUNTIME_IMAGE, SHARED_END})
