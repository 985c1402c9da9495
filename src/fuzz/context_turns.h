// A campaign with several contexts changes between them as often as it can afford to, since each
// change starts the target again.
#pragma once

#include "fuzz/round.h"

// A zeroed struct knows of no context.
struct context_turns {
    struct context_turn *items; // of the contexts that have entries, or imports that wait
    size_t count, capacity;
    size_t visited; // the last of those
    uint64_t spent; // effort
};

void context_turns_note(struct context_turns *turns, uint32_t context);
bool context_turns_may_change(const struct context_turns *turns, const struct runner *runner);
bool context_turns_change(struct context_turns *turns, struct evaluator *evaluator,
                          uint32_t context, struct error *error);
// Changes to the next context in order, and tries there the entries that others have found, since
// the target may mind the context only deep down. `round` lacks only its entry.
bool context_turns_visit(struct context_turns *turns, struct round round, struct error *error);
void context_turns_close(struct context_turns *turns);
