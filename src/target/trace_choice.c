#include "target/trace_choice.h"

#include "target/back_ends.h"
#include "target/fallback.h"
#include "target/trace_check.h"
#include "target/trace_race.h"

// How much faster PT must be. Inputs that repeat flatter it, since its decoder remembers them.
#define LEAST_GAIN 1.2

static bool agrees(struct target *target, struct executor *hardware, const struct input *inputs,
                   size_t count)
{
    struct agreement agreement;
    struct error cause;
    if (!trace_check((struct edge_source){target->executor, &target->edges},
                     (struct edge_source){hardware, &target->edges}, target->request, inputs, count,
                     &agreement, &cause))
        return fail(&target->why_chosen, "pt failed its check on this target: %s", cause.message);
    error_set(&target->why_chosen, "it finds the same edges as translate on %zu of the inputs",
              agreement.inputs);
    return true;
}

static bool is_better(struct target *target, struct executor *hardware, const struct input *inputs,
                      size_t count)
{
    struct error *why = &target->why_chosen, cause;
    struct race race;
    if (!trace_race(target->executor, hardware, target->request, target->clock, inputs, count,
                    &race, &cause))
        return fail(why, "pt failed its trial on this target: %s", cause.message);
    if (race.candidate_us * LEAST_GAIN > race.reference_us)
        return fail(why, "a run takes %.0f us, against %.0f us under pt%s", race.reference_us,
                    race.candidate_us,
                    race.candidate_us < race.reference_us ? ", which is too small a gain" : "");
    if (!agrees(target, hardware, inputs, count))
        return false;
    cause = *why;
    error_set(why, "a run takes %.0f us, against %.0f us under translate, and %s",
              race.candidate_us, race.reference_us, cause.message);
    return true;
}

static struct executor *open_hardware(struct target *target)
{
    struct error *why = &target->why_chosen, cause;
    const char *remedy;
    if (!back_end_fits(&pt_back_end, target->config, &target->program, why, &remedy))
        return NULL;
    if (target->must_repeat) {
        error_set(why, "with -s and -E a campaign repeats, so no timing may choose for it");
        return NULL;
    }
    struct executor *hardware = pt_back_end.open(&target->setup, &cause);
    if (hardware)
        hardware->exit_check = target->exit_check;
    else
        error_set(why, "pt failed to start on this target: %s", cause.message);
    return hardware;
}

void trace_choice_make(struct target *target, const struct input *inputs, size_t count)
{
    struct executor *hardware = open_hardware(target), *translator = target->executor;
    if (!hardware)
        return;
    // Only PT makes packets, so for those speed is no matter, and there is nothing to fall back on.
    bool for_packets = target->config->keep_packets;
    if (!(for_packets ? agrees : is_better)(target, hardware, inputs, count)) {
        hardware->close(hardware);
        return;
    }
    target->back_end = &pt_back_end;
    target->executor =
        for_packets ? hardware
                    : fallback_open(hardware, translator, &target->back_end, target->setup.log);
    if (for_packets)
        translator->close(translator);
}
