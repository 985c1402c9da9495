// Parsers read from left to right. When changing a byte passed one check, the next check often
// reads the byte after it, and 255 runs settle what havoc would need thousands for.
#include "base/memory.h"
#include "fuzz/round.h"
#include "fuzz/stages/stages.h"

enum {
    MAX_SWEPT = 4,       // bytes; with more, there is no telling which one passed the check
    SWEEP_GRANT = 16384, // executions
    SWEEP_PERCENT = 3,
};

struct sweep_stage {
    struct stage stage;
    struct budget budget;
};

// Where the entry differs from its parent. None, if that is in too many places.
static uint32_t find_changes(const struct entry *entry, const struct entry *parent,
                             uint32_t changes[MAX_SWEPT])
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < entry->size; i++) {
        if (i < parent->size && entry->data[i] == parent->data[i])
            continue;
        if (count == MAX_SWEPT)
            return 0;
        changes[count++] = i;
    }
    return count;
}

// `at` may be just past the end, where the byte is appended.
static bool sweep_byte(struct round *round, uint32_t at, struct budget *budget, struct error *error)
{
    const struct entry *entry = round->entry;
    bool appends = at == entry->size;
    struct origin origin = round_origin(round);
    origin.position = at;
    origin.has_value = true;
    for (origin.value = 0; origin.value <= UINT8_MAX && !round_is_over(round); origin.value++) {
        if (!appends && (entry->data[at] == origin.value || !round_accepts(round, at, 1)))
            continue;
        batch_draft(round->batch, entry_input(entry))[at] = (uint8_t)origin.value;
        batch_add(round->batch, entry->size + appends, origin);
        budget->spent++;
        if (batch_is_full(round->batch) && !round_flush(round, error))
            return false;
    }
    return round_flush(round, error);
}

static bool sweep(struct stage *self, struct round *round, struct error *error)
{
    struct budget *budget = &((struct sweep_stage *)self)->budget;
    const struct entry *entry = round->entry;
    if (entry->rounds > 0 || entry->new_edges == 0 || entry->parent == NO_ENTRY ||
        is_large(entry->size))
        return true;

    uint32_t changes[MAX_SWEPT];
    uint32_t count = find_changes(entry, round->corpus->entries[entry->parent], changes);
    for (uint32_t i = 0; i < count && budget_left(budget, round) > 0; i++)
        if (changes[i] + 1 < round_max_length(round) &&
            !sweep_byte(round, changes[i] + 1, budget, error))
            return false;
    return true;
}

struct stage *sweep_stage(void)
{
    struct sweep_stage *sweeper = allocate(1, sizeof *sweeper);
    *sweeper =
        (struct sweep_stage){{.name = "sweep", .run = sweep}, {SWEEP_GRANT, SWEEP_PERCENT, 0}};
    return &sweeper->stage;
}
