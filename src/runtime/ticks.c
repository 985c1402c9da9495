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

    // In looking for an idle loop. The period is prime, so that all of a loop's ticks are sampled.
    SAMPLING_PERIOD = 31,
    SETTLING_SAMPLES = 1 << 18, // in which it finishes whatever else it has to do
    LEARNING_SAMPLES = 4096,
    CONFIRMING_SAMPLES = 4,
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

// The idle loop is the one that an empty input ends up in. See struct idle_loop.

void ticks_watch_for_idle_loop(struct thread *thread)
{
    struct ticks *ticks = &thread->guest->state.ticks;
    if (SHARED->setup.idle_loop == IDLE_LOOP_NONE || ticks->samples)
        return;
    ticks_start(thread);
    ticks->samples = 1;
    thread->ticks = ticks->period = SAMPLING_PERIOD;
}

static bool is_in_idle_loop(struct thread *thread)
{
    struct idle_loop *loop = &SHARED->results.idle_loop;
    uint32_t *samples = &thread->guest->state.ticks.samples;
    uint64_t place = thread->resume << 32 ^ thread->regs.rsp;
    uint32_t count = (uint32_t)smaller(loop->count, COUNT_OF(loop->places)), index = 0;
    while (index < count && loop->places[index] != place)
        index++;

    if (SHARED->setup.idle_loop == IDLE_LOOP_KNOWN) {
        *samples = index < count ? *samples + 1 : 1;
        return *samples > CONFIRMING_SAMPLES;
    }
    if (++*samples > SETTLING_SAMPLES && index == count) {
        if (count == COUNT_OF(loop->places))
            return false;
        loop->places[loop->count++] = place;
        *samples = SETTLING_SAMPLES;
    }
    return *samples > SETTLING_SAMPLES + LEARNING_SAMPLES;
}

// A thread whose registers have not changed is most likely waiting for another.
static bool is_spinning(struct thread *thread)
{
    struct ticks *ticks = &thread->guest->state.ticks;
    uint64_t state = thread->resume, last_state = ticks->last_state;
    for (size_t i = 0; i < COUNT_OF(thread->regs.by_number); i++)
        state = state * 31 + thread->regs.by_number[i];
    ticks->last_state = state;
    return state == last_state;
}

void ticks_expire(struct thread *thread)
{
    struct guest *guest = thread->guest;
    struct guest_state *state = &guest->state;
    if (!state->ticks.is_on || state->descriptors.released)
        return;
    thread->ticks = state->ticks.period;
    state->clock.elapsed += (uint64_t)state->ticks.period * TICK_NANOSECONDS;
    if (thread->step)
        return;
    timers_expire(guest);
    bool has_choice = scheduler_has_choice(thread);
    if (state->ticks.samples && !has_choice && is_in_idle_loop(thread)) {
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
