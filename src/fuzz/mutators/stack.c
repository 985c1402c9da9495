#include "fuzz/mutators/stack.h"

#include <sys/param.h>

#include "fuzz/mutators/sequence.h"
#include "fuzz/mutators/within_message.h"

enum {
    DRAWS_PER_OPERATOR = 8, // then the stack stays short: nearly every byte must be protected
    SEQUENCE_ONE_IN = 3,    // of a session's mutants has its sequence changed,
    MAX_SEQUENCE_DEPTH = 4, // by at most so many operators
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

static void stack_on_bytes(struct weighted_choice *choice, uint32_t depth, struct mutant *mutant,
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

// Separators are mutated only as a last resort, for there must be some change.
static void stack_on_message(struct weighted_choice *choice, uint32_t depth, struct mutant *session,
                             struct origin *origin)
{
    struct lent_message message;
    if (!message_lend(session, &message)) {
        stack_on_bytes(choice, depth, session, origin);
        return;
    }
    stack_on_bytes(choice, MIN(depth, message.mutant.size), &message.mutant, origin);
    message_return(session, &message);
}

// Returns how many operators it has applied.
static uint32_t stack_on_sequence(uint32_t depth, struct mutant *session)
{
    uint32_t wanted = 1 + random_below(session->random, MIN(depth, MAX_SEQUENCE_DEPTH));
    uint32_t applied = 0;
    for (uint32_t draws = 0; applied < wanted && draws < DRAWS_PER_OPERATOR; draws++)
        applied += sequence_mutate(session);
    return applied;
}

static void stack_on_session(struct weighted_choice *choice, uint32_t depth, struct mutant *session,
                             struct origin *origin)
{
    uint32_t applied =
        random_one_in(session->random, SEQUENCE_ONE_IN) ? stack_on_sequence(depth, session) : 0;
    origin->operators = origin->repeats = 0;
    if (applied > 0) {
        session->protection = NULL;
        session->radius = 0;
    }
    if (applied == 0 || random_one_in(session->random, 2))
        stack_on_message(choice, depth, session, origin);
    origin->repeats += applied;
}

void stack_operators(struct weighted_choice *choice, uint32_t depth, struct mutant *mutant,
                     struct origin *origin)
{
    (mutant->is_session ? stack_on_session : stack_on_bytes)(choice, depth, mutant, origin);
}
