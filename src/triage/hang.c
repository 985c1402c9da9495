#include "triage/hang.h"

#include <seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "triage/blame.h"
#include "triage/loop_search.h"
#include "triage/marks.h"
#include "triage/stuck_thread.h"

enum {
    VDSO_STEPS = 1000 // that a thread gets to return to a module
};

// Backtraces.

// The caller closes the result and frees its dump.
static void unwind(struct crashed_process *sample, const struct tracee *tracee,
                   const struct thread_state *thread, struct symbols *symbols)
{
    struct crash_dump *dump = allocate(1, sizeof *dump);
    memcpy(dump->registers, thread->registers, sizeof dump->registers);
    dump->stack_address = (uint64_t)thread->registers[REG_RSP] - RED_ZONE_BYTES;
    dump->stack_size =
        (uint32_t)tracee_read(tracee, dump->stack_address, dump->stack, sizeof dump->stack);
    dump->maps_size = (uint32_t)MIN(strlen(tracee->maps), sizeof dump->maps);
    memcpy(dump->maps, tracee->maps, dump->maps_size);
    crashed_process_open(sample, dump, symbols);
}

static void sample_close(struct crashed_process *sample)
{
    free((void *)sample->dump);
    crashed_process_close(sample);
}

static struct stack stack_of(const struct tracee *tracee, const struct thread_state *thread,
                             struct symbols *symbols)
{
    struct crashed_process sample;
    struct stack stack;
    unwind(&sample, tracee, thread, symbols);
    blame_fill(&stack, sample.calls, sample.call_count, symbols);
    sample_close(&sample);
    return stack;
}

// A wrapper that hands its argument on, as one of free does, is not to blame for a wait.
static struct stack wait_of(const struct tracee *tracee, const struct thread_state *thread,
                            struct symbols *symbols)
{
    struct stack stack = stack_of(tracee, thread, symbols);
    if (stack.culprit)
        blame_past_helpers(&stack, ACTION_FREEING, symbols);
    return stack;
}

// Deadlocks.

// Any of the waits for a lock names the deadlock. Without one, idle threads cannot be told from the
// others, and it takes all the waits together.
static void diagnose_deadlock(struct hang_observer *self, const struct tracee *tracee,
                              const struct held_process *held)
{
    struct diagnosis *diagnosis = &self->diagnosis;
    size_t locking = 0;
    for (size_t i = 0; i < held->thread_count; i++)
        locking += held->threads[i].waits_for_lock != 0;
    for (size_t i = 0; i < held->thread_count; i++) {
        if (locking && !held->threads[i].waits_for_lock)
            continue;
        struct stack stack = wait_of(tracee, &held->threads[i], self->symbols);
        size_t known = diagnosis->cause.count;
        marks_add_hang(&diagnosis->cause, BUG_DEADLOCK, &stack, self->symbols);
        if (diagnosis->cause.count > known && known < 2)
            *(known ? &diagnosis->other_thread : &diagnosis->where) = stack;
    }
    if (locking) {
        diagnosis_note(diagnosis, "%zu %s for a lock that nothing will release", locking,
                       locking == 1 ? "thread waits" : "threads wait");
        return;
    }
    diagnosis_note(diagnosis, "%s for a wake-up that cannot come",
                   held->thread_count == 1 ? "its only thread waits" : "all threads wait");
    for (struct cause *cause = &diagnosis->cause; cause->count > 1;)
        cause->marks[0] += cause->marks[--cause->count];
}

// Time-outs.

// The vDSO has no file, and so cannot be unwound.
static bool read_outside_vdso(const struct tracee *tracee, struct traced_thread *thread,
                              struct thread_state *state)
{
    const char *line = strstr(tracee->maps, "[vdso]");
    while (line && line > tracee->maps && line[-1] != '\n')
        line--;
    char *rest = NULL;
    uint64_t start = line ? strtoull(line, &rest, 16) : 0,
             end = rest ? strtoull(rest + 1, NULL, 16) : 0;
    for (int steps = 0; traced_thread_read(thread, state); steps++)
        if ((uint64_t)state->registers[REG_RIP] - start >= end - start || steps == VDSO_STEPS ||
            !traced_thread_step(thread))
            return true;
    return false;
}

static void note_wait(struct diagnosis *diagnosis, const struct stuck_thread *stuck)
{
    char *name = stuck->doing == DOING_WORK || stuck->call < 0
                     ? NULL
                     : seccomp_syscall_resolve_num_arch(SCMP_ARCH_X86_64, (int)stuck->call);
    if (name)
        diagnosis_note(diagnosis, "it waits in the system call %s", name);
    else
        diagnosis_note(diagnosis, "it is at work in this function, in no loop that could be seen");
    free(name);
}

// A loop that sleeps may be seen to turn or not, so its wait is a mark as well.
static void diagnose_thread(struct hang_observer *self, struct tracee *tracee,
                            struct traced_thread *thread, const struct stuck_thread *stuck)
{
    struct diagnosis *diagnosis = &self->diagnosis;
    struct thread_state state;
    struct crashed_process sample;
    if (!read_outside_vdso(tracee, thread, &state))
        return;
    struct stack first = diagnosis->where = wait_of(tracee, &state, self->symbols);
    unwind(&sample, tracee, &state, self->symbols);
    bool loops = loop_search(tracee, thread, &sample) && traced_thread_read(thread, &state);
    sample_close(&sample);
    if (loops) {
        diagnosis->where = stack_of(tracee, &state, self->symbols);
        struct code_place head = diagnosis->where.places[0];
        const struct extent *function = symbols_extent(self->symbols, head);
        bool recurs = function && function->address == head.address;
        diagnosis_note(diagnosis, "it stays in the %s that starts here",
                       recurs ? "recursion or loop" : "loop");
        marks_add_hang(&diagnosis->cause, BUG_HANG, &diagnosis->where, self->symbols);
    } else {
        note_wait(diagnosis, stuck);
    }
    if (!loops && !first.culprit && stuck->doing == DOING_WORK) { // at any of its instructions
        first.places[0].address = symbols_function(self->symbols, first.places[0]);
        diagnosis->where = first;
    }
    if (!loops || stuck->doing != DOING_WORK)
        marks_add_hang(&diagnosis->cause, BUG_HANG, &first, self->symbols);
}

static void show_threads(const struct hang_observer *self, const struct tracee *tracee,
                         const struct traced_thread *first, struct held_process held)
{
    struct thread_state *threads = allocate(tracee->thread_count, sizeof *threads);
    held.pid = first->id;
    held.threads = threads;
    held.thread_count = traced_thread_read(first, threads);
    for (size_t i = 0; i < tracee->thread_count && held.thread_count; i++)
        if (&tracee->threads[i] != first)
            held.thread_count +=
                traced_thread_read(&tracee->threads[i], &threads[held.thread_count]);
    if (held.thread_count)
        self->next->look(self->next, &held);
    free(threads);
}

static void look_at_time_out(struct hang_observer *self, const struct held_process *held)
{
    struct stuck_thread stuck = stuck_thread_find(held->pid);
    struct tracee tracee;
    struct error why;
    self->waits_for_thread = stuck.doing == DOING_WAIT_FOR_THREAD;
    if (!tracee_open(&tracee, stuck.id, &why) || !tracee_seize(&tracee, &why))
        diagnosis_note(&self->diagnosis, "%s", why.message);
    for (size_t i = 0; i < tracee.thread_count; i++) {
        if (tracee.threads[i].id != stuck.id)
            continue;
        diagnose_thread(self, &tracee, &tracee.threads[i], &stuck);
        if (self->next)
            show_threads(self, &tracee, &tracee.threads[i], *held);
    }
    tracee_close(&tracee);
}

static void look(struct observer *observer, const struct held_process *held)
{
    struct hang_observer *self = (struct hang_observer *)observer;
    self->diagnosis = (struct diagnosis){0};
    if (held->reason == HOLD_TIME_OUT) {
        look_at_time_out(self, held);
        return;
    }
    if (held->reason == HOLD_DEADLOCK) {
        struct tracee tracee;
        struct error why;
        if (tracee_open(&tracee, held->pid, &why))
            diagnose_deadlock(self, &tracee, held);
        else
            diagnosis_note(&self->diagnosis, "%s", why.message);
        tracee_close(&tracee);
    }
    if (self->next)
        self->next->look(self->next, held);
}

void hang_observer_open(struct hang_observer *self, struct symbols *symbols, struct observer *next)
{
    *self = (struct hang_observer){{look}, next, .symbols = symbols};
}

struct diagnosis hang_diagnosis(const struct hang_observer *self, const struct run *run,
                                uint32_t timeout_ms)
{
    struct diagnosis diagnosis = self->diagnosis;
    diagnosis.kind = run->is_deadlock ? BUG_DEADLOCK : BUG_HANG;
    if (!run->is_deadlock)
        diagnosis_note(&diagnosis, "stopped after %u ms", timeout_ms);
    if (!diagnosis.cause.count)
        marks_find(&diagnosis, self->symbols, NULL, NULL);
    return diagnosis;
}
