#include "base/memory.h"
#include "fuzz/mutators/mutators.h"
#include "fuzz/mutators/stack.h"

struct stacking_mutator {
    struct mutator mutator;
    uint32_t min_log2, max_log2;
    struct weighted_choice choice;
};

static void mutate(struct mutator *self, struct mutant *mutant, struct origin *origin)
{
    struct stacking_mutator *stacker = (struct stacking_mutator *)self;
    uint32_t choices = stacker->max_log2 - stacker->min_log2 + 1;
    uint32_t depth = 1U << (stacker->min_log2 + random_below(mutant->random, choices));
    stack_operators(&stacker->choice, depth, mutant, origin);
}

struct mutator *stacking_mutator(uint32_t min_log2, uint32_t max_log2)
{
    struct stacking_mutator *stacker = allocate(1, sizeof *stacker);
    *stacker = (struct stacking_mutator){
        .mutator.mutate = mutate, .min_log2 = min_log2, .max_log2 = max_log2};
    weighted_choice_add_family(&stacker->choice, 0, 0);
    return &stacker->mutator;
}
