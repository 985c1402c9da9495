// Trimming by the custom mutators that offer it.
#include "base/memory.h"
#include "custom/custom_mutator.h"
#include "fuzz/stages/stages.h"
#include "fuzz/stages/trim.h"

enum {
    MAX_TRIM_STEPS = 4096 // for one entry, since a mutator need never say that it is done
};

struct custom_trim {
    struct stage stage;
    struct stage *fallback;
    struct custom_mutators *mutators;
};

static bool trim_with(struct custom_mutator *mutator, struct round *round, bool *has_changed,
                      struct error *error)
{
    struct custom_exchange *exchange = mutator->exchange;
    struct input whole = entry_input(round->entry);
    if (!custom_mutator_call(mutator, HOOK_INIT_TRIM, &whole, 1))
        return true;
    int64_t steps = exchange->result, step = 0;
    uint32_t starts = mutator->starts;
    for (int i = 0; i < MAX_TRIM_STEPS && step >= 0 && step < steps && !round_is_over(round); i++) {
        bool is_kept;
        if (!custom_mutator_call(mutator, HOOK_TRIM, NULL, 0))
            break;
        if (!trim_try(round, parcel_get(&exchange->out, 0), &is_kept, error))
            return false;
        *has_changed |= is_kept;
        exchange->success = is_kept;
        // If post-processing has crashed it, it no longer knows of this entry.
        if (!mutator->process || mutator->starts != starts ||
            !custom_mutator_call(mutator, HOOK_POST_TRIM, NULL, 0))
            break;
        step = exchange->result;
    }
    return true;
}

static bool trim(struct stage *self, struct round *round, struct error *error)
{
    struct custom_trim *custom = (struct custom_trim *)self;
    if (!trim_is_due(round->entry))
        return true;
    bool is_offered = false, has_changed = false;
    for (size_t i = 0; i < custom->mutators->count; i++) {
        struct custom_mutator *mutator = &custom->mutators->items[i];
        if (!custom_mutator_trims(mutator))
            continue;
        is_offered = true;
        if (!trim_with(mutator, round, &has_changed, error))
            return false;
    }
    if (!is_offered)
        return custom->fallback->run(custom->fallback, round, error);
    return !has_changed || trim_announce(round, error);
}

struct stage *custom_trim_stage(struct custom_mutators *mutators, struct stage *fallback)
{
    struct custom_trim *custom = allocate(1, sizeof *custom);
    *custom = (struct custom_trim){{{.inner = &fallback->part}, "trim", trim}, fallback, mutators};
    return &custom->stage;
}
