#include "fuzz/mutators/stack.h"

enum {
    DRAWS_PER_OPERATOR = 8 // then the stack stays short: nearly every byte must be protected
};

void lottery_add(struct lottery *lottery, size_t index, uint32_t tickets)
{
    for (; tickets > 0 && lottery->count < MAX_TICKETS; tickets--)
        lottery->tickets[lottery->count++] = (uint8_t)index;
}

void lottery_add_family(struct lottery *lottery, unsigned with, unsigned without)
{
    for (size_t i = 0; i < havoc_operator_count; i++)
        if ((havoc_operators[i].traits & (with | without)) == with)
            lottery_add(lottery, i, havoc_operators[i].weight);
}

void stack_operators(struct lottery *lottery, uint32_t depth, struct mutant *mutant,
                     struct origin *origin)
{
    uint32_t applied = 0;
    origin->operators = 0;
    for (uint32_t draws = 0;
         applied == 0 || (applied < depth && draws < depth * DRAWS_PER_OPERATOR); draws++) {
        uint8_t index = lottery->tickets[random_below(mutant->random, lottery->count)];
        if (!havoc_operators[index].apply(mutant))
            continue;
        applied++;
        lottery->uses[index]++;
        origin->operators |= 1U << index;
    }
    origin->repeats = applied;
}
