#include "runtime/idle_loop.h"

#include "runtime/guest.h"

enum {
    SAMPLING_PERIOD = 31, // ticks. It is prime, so that all of a loop's places are sampled
    LEAST_LEARNT_SAMPLES = 4096,
    CONFIRMING_SAMPLES = 4,
    STACK_WORDS = 32, // that count as a thread's state
};

void idle_loop_watch(struct thread *thread)
{
    struct guest_state *state = &thread->guest->state;
    if (SHARED->setup.idle_loop == IDLE_LOOP_NONE || state->idle_sampling.is_on)
        return;
    ticks_start(thread);
    state->idle_sampling.is_on = true;
    thread->ticks = state->ticks.period = SAMPLING_PERIOD;
}

static uint64_t place_of(const struct thread *thread)
{
    return thread->resume << 32 ^ thread->regs.rsp;
}

static bool is_known(const struct idle_loop *loop, uint64_t place)
{
    for (size_t i = 0; i < smaller(loop->count, COUNT_OF(loop->places)); i++)
        if (loop->places[i] == place)
            return true;
    return false;
}

static uint64_t state_of(const struct thread *thread)
{
    uint64_t state = ticks_hash_registers(thread), words[STACK_WORDS] = {0};
    copy_in(words, thread->regs.rsp, sizeof words);
    for (size_t i = 0; i < STACK_WORDS; i++)
        state = state * 31 + words[i];
    return state;
}

// What came before the loop is forgotten at each power of two, as in Brent's search for a cycle.
static bool learn(struct thread *thread, struct idle_sampling *sampling)
{
    struct idle_loop *loop = &SHARED->results.idle_loop;
    uint64_t place = place_of(thread), count = ++sampling->count;
    uint64_t learnt = count - (1UL << (63 - __builtin_clzl(count)));
    if (!learnt) {
        loop->count = 0;
        sampling->first_state = state_of(thread);
    }
    if (loop->count <= COUNT_OF(loop->places) && !is_known(loop, place))
        loop->places[loop->count++ % COUNT_OF(loop->places)] = place;
    return learnt >= LEAST_LEARNT_SAMPLES && state_of(thread) == sampling->first_state;
}

bool idle_loop_is_reached(struct thread *thread)
{
    struct idle_sampling *sampling = &thread->guest->state.idle_sampling;
    if (SHARED->setup.idle_loop == IDLE_LOOP_LEARNING)
        return learn(thread, sampling);
    sampling->count =
        is_known(&SHARED->results.idle_loop, place_of(thread)) ? sampling->count + 1 : 0;
    return sampling->count >= CONFIRMING_SAMPLES;
}
