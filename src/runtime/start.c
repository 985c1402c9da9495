// The runtime is the program that the fuzzer executes. It gets the target's arguments and
// environment as its own, and the shared memory as SHARED_FD; or, after an exec, as exec.h says.
//
// From here on it is entered only from translated code (thread.c) and by signals (delivery.c).
// syscalls.c has the table that leads to all the rest, and guest.h the state:
//
//     runs          server, worker, pages, release
//     memory        memory, modules, reserved, originals, heap, shared_memory
//     files         descriptors, input, view, paths, and the kinds in emulated.h
//     threads       scheduler, tasks, futexes, kernel_tasks
//     time          clock, timers, ticks
//     signals       signals, pending, delivery
//     the network   network, session, search
#include <sys/mman.h>
#include <sys/prctl.h>

#include "runtime/client.h"
#include "runtime/exec.h"
#include "runtime/guest.h"
#include "runtime/loader.h"
#include "runtime/native.h"
#include "runtime/scratch_paths.h"
#include "runtime/view.h"

_Noreturn void runtime_start(uint64_t *initial_stack);

// Until this has worked, there is no way to say what went wrong.
static void map_or_exit(struct range range, int protection, int flags, uint64_t offset)
{
    if (sys(mmap, range.start, range.end - range.start, protection, flags | MAP_FIXED_NOREPLACE,
            KEPT_SHARED_FD, offset) != (long)range.start)
        sys(exit_group, RUNTIME_CANNOT_MAP);
}

static void map_shared(uint64_t start, uint64_t end, int protection)
{
    map_or_exit((struct range){start, end}, protection, MAP_SHARED, start - SHARED_BASE);
}

static void map_state(uint64_t start, uint64_t end, int sharing)
{
    map_or_exit((struct range){start, end}, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, 0);
}

static struct guest *map_memory(void)
{
    uint64_t data = (uint64_t)SHARED->cache.tables, writable = (uint64_t)&SHARED->counters;
    map_shared(SHARED_BASE, data, PROT_READ | PROT_EXEC);
    map_shared(data, writable, PROT_READ);
    map_shared(writable, SHARED_END, PROT_READ | PROT_WRITE);
    map_or_exit((struct range){BATCH_DATA, BATCH_DATA_END}, PROT_READ, MAP_SHARED,
                sizeof(struct shared));
    uint64_t lookups = RUNTIME_STATE + offsetof(struct guest, lookups);
    map_state(RUNTIME_STATE, lookups, MAP_PRIVATE);
    map_state(lookups, RUNTIME_STATE + sizeof(struct guest), MAP_SHARED);
    return (struct guest *)RUNTIME_STATE;
}

static struct guest *open_guest(void)
{
    char program[PATH_BYTES];
    bool follows_exec = descriptors_path(KEPT_PROGRAM_FD, program);
    if (!follows_exec)
        sys(dup2, SHARED_FD, KEPT_SHARED_FD);
    sys(close, follows_exec ? KEPT_PROGRAM_FD : SHARED_FD);

    struct guest *guest = map_memory();
    append_string(guest->executable, follows_exec ? program : SHARED->setup.executable);
    guest->input_name = string_file_name(SHARED->setup.input_path);
    if (SHARED->setup.snapshot_taken) {
        sys(munmap, &SHARED->server, sizeof SHARED->server);
        guest->executed = guest->entered = guest->running = guest->irreversible = true;
        guest->state.descriptors.released = guest->state.descriptors.input_on_disk = true;
        guest->state.scratch.is_on_disk = true;
    } else if (SHARED->setup.native) {
        sys(close, KEPT_SHARED_FD);
    } else {
        descriptors_open(guest);
    }
    return guest;
}

void runtime_start(uint64_t *initial_stack)
{
    struct guest *guest = open_guest();
    // One write to a huge page would make all 512 of its pages dirty.
    sys(prctl, PR_SET_THP_DISABLE, 1);
    sys(prctl, PR_SET_NAME, string_file_name(guest->executable));

    struct thread *thread = &guest->main_thread;
    thread->guest = guest;
    thread->task = guest->state.scheduler.first = &guest->state.main_task;
    if (SHARED->setup.native)
        native_start(thread, initial_stack);

    guest->pid = guest->worker_pid = (int)sys(getpid);
    thread->task->id = guest->executed ? 0 : guest->pid;
    sys(prctl, PR_GET_NAME, thread->task->name);
    scratch_paths_note_directory(guest);
    guest->state.umask = (uint32_t)sys(umask, 0);
    sys(umask, guest->state.umask);
    guest->state.brk = guest->heap.open = guest->heap.kept = HEAP_BASE;
    view_open(guest);

    thread->actions = &guest->actions;
    thread_adopt(thread);
    signals_open(thread);
    NOTIFY_CLIENTS(start, thread);
    loader_load(thread, initial_stack);
    resume_guest();
}
