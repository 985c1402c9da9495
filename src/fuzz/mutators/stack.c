#include "fuzz/mutators/stack.h"

enum {
    DRAWS_PER_OPERATOR = 8 // then the stack stays short: nearly every byte must be protected
};

void weighted_choice_add(struct weighted_choice *choice, size_t index, uint32_t shares)
{
    for (; shares > 0 && choice->count < MAX_SHARES; shares--)
        choice->shares[choice->count++] = (uint8_t)index;
}

void weighted_choice_add_family(struct weighted_choice *choice, unsigned with, unsigned without)
{
    for (size_t i = 0; i < havoc_operator_count; i++)
        if ((havoc_operators[i].traits & (with | without)) == with)
            weighted_choice_add(choice, i, havoc_operators[i].weight);
}

void stack_operators(struct weighted_choice *choice, uint32_t depth, struct mutant *mutant,
                     struct origin *origin)
{
    uint32_t applied = 0;
    origin->operators = 0;
    for (uint32_t draws = 0;
         applied == 0 || (applied < depth && draws < depth * DRAWS_PER_OPERATOR); draws++) {
        uint8_t index = choice->shares[random_below(mutant->random, choice->count)];
        if (!havoc_operators[index].apply(mutant))
            continue;
        applied++;
        choice->uses[index]++;
        origin->operators |= 1U << index;
    }
    origin->repeats = applied;
}
