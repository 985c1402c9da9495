// The marks of a cause: what stays the same however a bug is reached, and differs between bugs.
#pragma once

#include "triage/crashed_process.h"
#include "triage/fatal_message.h"

// Fills in the diagnosis's cause. `crashed` and `words` are those of its native run, or NULL.
void marks_find(struct diagnosis *diagnosis, struct symbols *symbols,
                const struct crashed_process *crashed, const struct fatal_message *words);

// For a panic: the line that raised it with the program's own line that led there, or a function
// that recurs, or failing these the calls up to the culprit.
void marks_add_raised(struct cause *cause, const struct source_line *raiser,
                      const struct source_line *culprit);
void marks_add_recurring(struct cause *cause, const char *function);
void marks_add_panic_site(struct cause *cause, const struct stack *stack);

// The mark of running out of memory at this place.
uint64_t marks_of_allocation(const struct stack *stack, struct symbols *symbols);

// For the head of a loop, or a wait.
void marks_add_hang(struct cause *cause, enum bug_kind kind, const struct stack *stack,
                    struct symbols *symbols);
