#include "runtime/scheduler.h"

#include "runtime/client.h"
#include "runtime/daemon.h"
#include "runtime/guest.h"
#include "runtime/hold.h"
#include "runtime/pending.h"
#include "runtime/syscalls.h"
#include "runtime/worker.h"

enum {
    SWITCH_NANOSECONDS = 1000,
    UNREAD_PATIENCE = 16, // times as many jumps, for a guest that has yet to touch its input
    MAX_JUMPS = 1 << 18,
};

// A guest that wakes only to wait again is idle for good once it has passed both limits of a row.
// Either alone would cut short one that sleeps once for long, or after each byte.
static const struct idleness idle_limits[] = {
    {256, 20 * SECOND},
    {4, 300 * SECOND},
    {MAX_JUMPS, 0},
};

static struct saved_thread *new_saved_thread(struct guest *guest)
{
    struct saved_thread *saved = pool_take(guest, sizeof *saved);
    vectors_prepare(&saved->vectors);
    return saved;
}

static int64_t draw_priority(struct thread_scheduler *scheduler)
{
    return (int64_t)(random_next(&scheduler->random) >> 1);
}

void scheduler_draw_priorities(struct guest *guest, uint64_t seed)
{
    struct thread_scheduler *scheduler = &guest->state.scheduler;
    scheduler->has_priorities = true;
    scheduler->random.state = scramble(seed);
    FOR_EACH_TASK (task, guest)
        task->priority = draw_priority(scheduler);
}

struct task *scheduler_add(struct thread *thread)
{
    struct guest *guest = thread->guest;
    struct thread_scheduler *scheduler = &guest->state.scheduler;
    ticks_start(thread);
    SHARED->results.notes.had_threads = true;
    if (!thread->task->saved)
        thread->task->saved = new_saved_thread(guest);

    struct task *task =
        POOL_NEW(guest, struct task, FIRST_THREAD_ID + (int)scheduler->created++,
                 .priority = draw_priority(scheduler), .saved = new_saved_thread(guest));
    thread_save(thread, task->saved);
    struct task **end = &scheduler->first;
    while (*end)
        end = &(*end)->next;
    scheduler_wake(guest, task);
    return *end = task;
}

struct task *scheduler_find(struct guest *guest, int id)
{
    FOR_EACH_TASK (task, guest)
        if (task->id == id)
            return task;
    return NULL;
}

void scheduler_wake(struct guest *guest, struct task *task)
{
    task->is_waiting = false;
    NOTIFY_CLIENTS(may_switch, &guest->main_thread);
}

void scheduler_wake_for_files(struct guest *guest)
{
    FOR_EACH_TASK (task, guest)
        if (task->is_waiting && task->wait.for_files)
            scheduler_wake(guest, task);
}

// Choosing.

static bool can_run(const struct guest *guest, const struct task *task)
{
    return !task->is_waiting || task->wait.deadline <= guest->state.clock.elapsed;
}

// The threads take turns, and `current` comes last. NULL if none can run.
static struct task *choose(struct guest *guest, struct task *current)
{
    struct thread_scheduler *scheduler = &guest->state.scheduler;
    struct task *chosen = NULL, *task = current;
    do {
        task = task->next ? task->next : scheduler->first;
        if (!can_run(guest, task))
            continue;
        if (!scheduler->has_priorities)
            return task;
        if (!chosen || task->priority > chosen->priority)
            chosen = task;
    } while (task != current);
    return chosen;
}

bool scheduler_has_choice(struct thread *thread)
{
    FOR_EACH_TASK (task, thread->guest)
        if (task != thread->task && can_run(thread->guest, task))
            return true;
    return false;
}

static long give_turn(struct thread *thread, struct task *next)
{
    struct guest *guest = thread->guest;
    if (next != thread->task) {
        if (thread->task)
            thread_save(thread, thread->task->saved);
        thread_load(thread, next->saved);
        thread->task = next;
        guest->state.clock.elapsed += SWITCH_NANOSECONDS;
        NOTIFY_CLIENTS(may_switch, thread);
    }
    guest->state.scheduler.turn_began = guest->state.clock.elapsed;
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): only thread->task can be NULL
    bool is_in_call = next->is_in_call;
    next->is_waiting = next->is_in_call = false;
    return is_in_call ? SYSCALL_AGAIN : SYSCALL_NO_RESULT;
}

long scheduler_pass(struct thread *thread, bool is_in_call)
{
    struct thread_scheduler *scheduler = &thread->guest->state.scheduler;
    if (scheduler->has_priorities)
        thread->task->priority = random_one_in(&scheduler->random, 4)
                                     ? draw_priority(scheduler)
                                     : --scheduler->lowest_priority;
    thread->task->is_in_call = is_in_call;
    return give_turn(thread, choose(thread->guest, thread->task));
}

void scheduler_preempt(struct thread *thread)
{
    if (scheduler_pass(thread, false) == SYSCALL_AGAIN)
        syscalls_serve(thread);
    else
        pending_deliver(thread);
}

long scheduler_yield(struct thread *thread, struct syscall *call)
{
    if (kernel_has_taken_over(thread->guest) || thread->step)
        return forward(call);
    if (!scheduler_has_choice(thread))
        clock_look(thread->guest); // it waits for something that only time can bring
    thread->regs.rax = 0;
    return scheduler_pass(thread, false);
}

long scheduler_remove(struct thread *thread)
{
    struct guest *guest = thread->guest;
    struct task *task = thread->task, **link = &guest->state.scheduler.first;
    task->is_waiting = true;
    task->wait.deadline = NEVER;
    struct task *next = choose(guest, task);
    while (*link != task)
        link = &(*link)->next;
    *link = task->next;

    POOL_DELETE(guest, task->saved);
    if (task != &guest->state.main_task)
        POOL_DELETE(guest, task);
    thread->task = NULL;
    // One that only finds that it must go on waiting will do.
    return give_turn(thread, next ? next : guest->state.scheduler.first);
}

// When all wait.

long scheduler_end_run(struct thread *thread, enum run_ending ending)
{
    thread->task->is_waiting = thread->task->is_in_call = false;
    if (!thread->guest->running)
        return worker_start_now(thread);
    if (ending == ENDING_DEADLOCK)
        hold_at_deadlock(thread);
    SHARED->results.notes.ending = (uint8_t)ending;
    thread->regs.rax = __NR_exit_group;
    thread->regs.rdi = 0;
    return SYSCALL_AGAIN;
}

// Idle workers wait for a condition too, but then some thread waits for the world outside.
static bool is_deadlock(struct guest *guest)
{
    bool all_wait_for_threads = true;
    FOR_EACH_TASK (task, guest) {
        bool waits_for_thread = task->wait.futex && task->wait.deadline == NEVER;
        if (waits_for_thread && task->wait.is_for_lock)
            return true;
        all_wait_for_threads &= waits_for_thread;
    }
    return all_wait_for_threads;
}

static bool is_idle_for_good(struct idleness idle)
{
    if (!SHARED->results.notes.read_input)
        idle.jumps /= UNREAD_PATIENCE;
    for (size_t i = 0; i < COUNT_OF(idle_limits); i++)
        if (idle.jumps >= idle_limits[i].jumps && idle.skipped >= idle_limits[i].skipped)
            return true;
    return false;
}

// By how much the clock has to jump for anything to happen; NEVER if that leads nowhere.
static uint64_t next_jump(struct guest *guest)
{
    uint64_t deadline = timers_next_deadline(guest);
    FOR_EACH_TASK (task, guest)
        deadline = smaller(deadline, task->wait.deadline);
    if (deadline == NEVER || is_idle_for_good(guest->state.scheduler.idle))
        return NEVER;
    return deadline - smaller(deadline, guest->state.clock.elapsed);
}

static void jump_ahead(struct guest *guest, uint64_t length)
{
    guest->state.scheduler.idle.jumps++;
    guest->state.scheduler.idle.skipped += length;
    clock_skip(guest, length);
    timers_expire(guest);
}

// Gives SYSCALL_NOT_SERVED if the run goes on, with a step of the session or a jump.
static long pass_time(struct thread *thread)
{
    struct guest *guest = thread->guest;
    uint64_t jump = next_jump(guest);
    daemon_note_waiting(guest, jump == NEVER);
    enum session_step step = network_is_emulated() ? session_advance(guest, jump) : SESSION_WAITS;
    if (step == SESSION_NEEDS_SNAPSHOT)
        return scheduler_end_run(thread, ENDING_IDLE);
    if (step == SESSION_IS_OVER || (step == SESSION_WAITS && jump == NEVER))
        return scheduler_end_run(thread, jump == NEVER && is_deadlock(guest) ? ENDING_DEADLOCK
                                                                             : ENDING_IDLE);
    if (step == SESSION_WAITS)
        jump_ahead(guest, jump);
    return SYSCALL_NOT_SERVED;
}

long scheduler_wait(struct thread *thread, struct wait wait)
{
    struct guest *guest = thread->guest;
    struct task *task = thread->task, *next;
    if (!task->wait.has_begun) {
        task->wait = wait;
        task->wait.has_begun = true;
        task->wait.order = guest->state.scheduler.waits++;
    }
    if (task->wait.deadline <= guest->state.clock.elapsed)
        return task->wait.late_result;
    const struct signal_action *action = pending_next_action(thread);
    if (thread->step || (action && task->wait.restarts && (action->flags & SA_RESTART)))
        return SYSCALL_INTERRUPTED;
    if (action)
        return -EINTR;

    task->is_waiting = task->is_in_call = true;
    guest->state.clock.looks = 0;
    while (!(next = choose(guest, task))) {
        long result = pass_time(thread);
        if (result != SYSCALL_NOT_SERVED)
            return result;
    }
    return give_turn(thread, next);
}
