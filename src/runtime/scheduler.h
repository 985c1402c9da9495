// Runs the guest's threads one at a time, on one thread of the kernel's. A thread is then only
// registers and memory, so a fork carries it, a snapshot holds it, and a run repeats.
//
// A turn ends when the thread waits or yields, or by its ticks (ticks.h). When all wait, the clock
// jumps to the first deadline. When that leads nowhere, the run is over.
//
// The functions that give a `long` may have switched threads. A handler returns that at once.
#pragma once

#include "base/random.h"
#include "runtime/thread.h"

struct thread_scheduler {
    struct task *first; // in the order of their creation
    uint32_t created;
    uint64_t waits;
    uint64_t turn_began;
    // For other schedules. As in PCT (Burckhardt et al., ASPLOS 2010), the thread with the highest
    // priority runs, and one whose turn is cut short mostly gets the lowest.
    bool has_priorities;
    int64_t lowest_priority;
    struct random random;
    struct idleness {
        uint64_t jumps, skipped; // since the guest last got some input
    } idle;
};

#define FOR_EACH_TASK(name, guest)                                                                 \
    for (struct task * (name) = (guest)->state.scheduler.first; name; (name) = (name)->next)

// Adds a thread that starts as a copy of this one.
struct task *scheduler_add(struct thread *thread);
// Removes this thread, which is not the last.
long scheduler_remove(struct thread *thread);
struct task *scheduler_find(struct guest *guest, int id);

// For a call that cannot finish yet. Only the first `wait` of a call counts.
long scheduler_wait(struct thread *thread, struct wait wait);
void scheduler_wake(struct guest *guest, struct task *task);
void scheduler_wake_for_files(struct guest *guest);

void scheduler_draw_priorities(struct guest *guest, uint64_t seed);
bool scheduler_has_choice(struct thread *thread);
// Gives the others a turn, after which this thread goes on in its code, or makes its call again.
long scheduler_pass(struct thread *thread, bool is_in_call);
// The same where translated code has left the cache, and not for a system call.
void scheduler_preempt(struct thread *thread);
long scheduler_yield(struct thread *thread, struct syscall *call);

// Ends the run as if the guest had called exit_group(0). Before the snapshot, this takes that.
long scheduler_end_run(struct thread *thread, enum run_ending ending);
