#include "base/memory.h"
#include "fuzz/mutators/mutators.h"
#include "fuzz/mutators/stack.h"

struct shallow_mutator {
    struct mutator mutator;
    uint32_t max_depth;
    struct weighted_choice choice;
};

static void mutate(struct mutator *mutator, struct mutant *mutant, struct origin *origin)
{
    struct shallow_mutator *self = (struct shallow_mutator *)mutator;
    stack_operators(&self->choice, 1 + random_below(mutant->random, self->max_depth), mutant,
                    origin);
}

struct mutator *shallow_mutator(uint32_t max_depth)
{
    struct shallow_mutator *self = allocate(1, sizeof *self);
    *self = (struct shallow_mutator){.mutator.mutate = mutate, .max_depth = max_depth};
    weighted_choice_add_family(&self->choice, 0, OPERATOR_RESIZES);
    return &self->mutator;
}
