#include "runtime/ticks.h"

#include "runtime/fuzzer.h"
#include "runtime/guest.h"
#include "runtime/syscalls.h"
#include "runtime/worker.h"

enum {
    // A loop with up to eight ticks is at the same place after each period.
    PERIOD = 1680,
    TICK_NANOSECONDS = 4,
    TURN_NANOSECONDS = 1000 * 1000,
};

void ticks_start(struct thread *thread)
{
    struct ticks *ticks = &thread->guest->state.ticks;
    if (ticks->is_on)
        return;
    *ticks = (struct ticks){.is_on = true, .period = PERIOD};
    thread->ticks = PERIOD;
    if (SHARED->cache.has_ticks)
        return;
    fuzzer_ask((struct question){.kind = CALL_ADD_TICKS});
    thread_jump(thread, thread->regs.rcx);
    worker_leave_old_code(thread->guest);
}

uint64_t ticks_hash_registers(const struct thread *thread)
{
    uint64_t hash = thread->resume;
    for (size_t i = 0; i < COUNT_OF(thread->regs.by_number); i++)
        hash = hash * 31 + thread->regs.by_number[i];
    return hash;
}

// A thread whose registers have not changed is most likely waiting for another.
static bool is_spinning(struct thread *thread)
{
    struct ticks *ticks = &thread->guest->state.ticks;
    uint64_t state = ticks_hash_registers(thread), last_state = ticks->last_state;
    ticks->last_state = state;
    return state == last_state;
}

void ticks_expire(struct thread *thread)
{
    struct guest *guest = thread->guest;
    struct guest_state *state = &guest->state;
    if (!state->ticks.is_on || kernel_has_taken_over(guest))
        return;
    thread->ticks = state->ticks.period;
    state->clock.elapsed += (uint64_t)state->ticks.period * TICK_NANOSECONDS;
    if (thread->step)
        return;
    timers_expire(guest);
    bool has_choice = scheduler_has_choice(thread);
    if (state->idle_sampling.is_on && !has_choice && idle_loop_is_reached(thread)) {
        scheduler_end_run(thread, ENDING_IDLE);
        syscalls_serve(thread);
    } else if (has_choice &&
               (is_spinning(thread) ||
                state->clock.elapsed - state->scheduler.turn_began >= TURN_NANOSECONDS)) {
        scheduler_preempt(thread);
    } else {
        pending_deliver(thread);
    }
}
