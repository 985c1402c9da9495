#include "fuzz/i2s/attempt.h"

#include <sys/param.h>

#include "base/memory.h"
#include "fuzz/cmplog.h"
#include "fuzz/i2s/chain.h"
#include "fuzz/i2s/fixup.h"
#include "fuzz/i2s/keywords.h"
#include "fuzz/i2s/mapped_edit.h"

enum {
    MAX_EDITS = 2048,   // for one entry
    MAX_PAYLOAD = 8192, // bytes that are added on the guess that a number is their length
    MAX_SETBACKS = 8,   // of those that are fixed up, drawn at random
};

struct attempt {
    struct round *round;
    struct operand_log log; // the entry's
    struct map tried;
    struct edit drafted[BATCH_MAX_INPUTS];
    bool is_step[BATCH_MAX_INPUTS]; // it surely makes the sides of a comparison equal
    uint8_t *combined;              // the entry with every step that left its path alone
    uint32_t combined_size, steps;
    struct edit setbacks[MAX_SETBACKS]; // edits that may have broken a check
    uint32_t setback_count;
    uint8_t *scratch;
};

static bool is_overwrite(const struct edit *edit)
{
    return edit->size == edit->removed && edit->least_size == 0 && edit->way == EDIT_PLAINLY;
}

// Leaves out the bytes that an overwrite would not change, so that equal edits look alike.
static void tighten(struct edit *edit, struct input input)
{
    if (edit->size != edit->removed || edit->at + edit->size > input.size)
        return;
    while (edit->size > 0 && edit->bytes[edit->size - 1] == input.data[edit->at + edit->size - 1])
        edit->size--;
    for (; edit->size > 0 && edit->bytes[0] == input.data[edit->at]; edit->at++)
        memmove(edit->bytes, edit->bytes + 1, --edit->size);
    edit->removed = edit->size;
}

static bool is_first_try(struct attempt *attempt, const struct edit *edit)
{
    uint64_t hash = (uint64_t)edit->least_size << 32 | edit->way << 16 | edit->size;
    for (uint32_t i = 0; i < edit->size; i++)
        hash = scramble(hash) + edit->bytes[i];
    uint64_t place = (uint64_t)edit->at << 32 | edit->removed;
    if (map_get(&attempt->tried, place, hash) != MAP_ABSENT)
        return false;
    map_put(&attempt->tried, place, hash, 0);
    return true;
}

// Checks whose results a program combines without branching show nothing until all are passed.
static void combine(struct attempt *attempt, const struct edit *edit)
{
    const struct entry *entry = attempt->round->entry;
    // An inlined memcmp reads words that overlap, so only a contradiction is a reason to refuse.
    for (uint32_t at = edit->at; at < MIN(edit->at + edit->size, entry->size); at++)
        if (attempt->combined[at] != entry->data[at] &&
            attempt->combined[at] != edit->bytes[at - edit->at])
            return;
    attempt->combined_size = edit_apply(attempt->combined, attempt->combined_size, edit);
    attempt->steps++;
}

static bool is_setback(const struct entry *entry, const struct edit *edit, const struct run *run)
{
    return edit->way == EDIT_PLAINLY && run->outcome == OUTCOME_EXIT &&
           run->edges.count <= entry->edge_count &&
           (!is_overwrite(edit) || !takes_path_of(entry, run));
}

static void note_setback(struct attempt *attempt, const struct edit *edit)
{
    uint32_t index = attempt->setback_count++;
    if (index >= MAX_SETBACKS)
        index = random_below(attempt->round->random, index + 1);
    if (index < MAX_SETBACKS)
        attempt->setbacks[index] = *edit;
}

static bool flush(struct attempt *attempt, struct error *error)
{
    struct round *round = attempt->round;
    if (!round_execute(round, error))
        return false;
    for (size_t i = 0; i < round->batch->count; i++) {
        const struct run *run = &round->batch->runs[i];
        if (attempt->is_step[i] && takes_path_of(round->entry, run))
            combine(attempt, &attempt->drafted[i]);
        else if (is_setback(round->entry, &attempt->drafted[i], run))
            note_setback(attempt, &attempt->drafted[i]);
    }
    return round_evaluate(round, error);
}

static bool try_one_way(struct attempt *attempt, struct edit edit, bool is_step,
                        struct error *error)
{
    struct round *round = attempt->round;
    struct input entry = entry_input(round->entry);
    struct batch *batch = round->batch;
    size_t index = batch->count;
    if (edit.size + edit.removed + edit.least_size == 0 || attempt->tried.count == MAX_EDITS ||
        round_is_over(round) || !is_first_try(attempt, &edit) || !edit_draft(round, entry, &edit))
        return true;
    attempt->drafted[index] = edit;
    attempt->is_step[index] = is_step && is_overwrite(&edit);
    return !batch_is_full(batch) || flush(attempt, error);
}

// The edit that keeps the structure goes first, so that it is the one to be queued for the new
// edge.
static bool try_edit(struct attempt *attempt, struct edit edit, bool is_step, struct error *error)
{
    const struct entry *entry = attempt->round->entry;
    tighten(&edit, entry_input(entry));
    struct edit by_map = edit;
    by_map.way = edit_way_by_map(entry, &edit);
    return (by_map.way == EDIT_PLAINLY || try_one_way(attempt, by_map, false, error)) &&
           try_one_way(attempt, edit, is_step, error);
}

// A number that has to pass a check is often the size of what follows it, and the read of that
// compares nothing that tells how much was missing.
static bool try_as_length(struct attempt *attempt, const struct field *field, struct edit edit,
                          struct error *error)
{
    if (field->encoding > ENCODING_BIG || field->size == 1)
        return true;
    uint64_t length = integer_load(edit.bytes, field->size, field->encoding == ENCODING_BIG);
    edit.least_size = field->at + field->size + (uint32_t)length;
    return length > MAX_PAYLOAD || edit.least_size <= attempt->round->entry->size ||
           try_edit(attempt, edit, false, error);
}

static bool try_field(struct attempt *attempt, const struct goal *goal, const struct field *field,
                      struct error *error)
{
    struct edit edits[MAX_SOLUTIONS];
    uint32_t count = field_solve(field, goal->operands, edits);
    bool ok = true;
    for (uint32_t i = 0; ok && i < count; i++)
        ok = try_edit(attempt, edits[i], i == 0 && goal->located, error);
    for (uint32_t i = 0; ok && i < count && goal->located && goal->open; i++)
        ok = try_as_length(attempt, field, edits[i], error);
    return ok;
}

static bool try_goal(struct attempt *attempt, const struct goal *goal, struct error *error)
{
    for (uint32_t i = 0; i < goal->fields.count; i++)
        if (!try_field(attempt, goal, &goal->fields.items[i], error))
            return false;
    return goal->length.size == 0 || try_field(attempt, goal, &goal->length, error);
}

static bool try_cases(struct attempt *attempt, const struct goal *goal, struct error *error)
{
    for (uint32_t index = 0; goal->located && index < goal->cases; index++) {
        struct edit edit;
        if (field_assign(&goal->fields.items[0], goal->operands, index, &edit) &&
            !try_edit(attempt, edit, false, error))
            return false;
    }
    return true;
}

static bool try_keyword(struct attempt *attempt, const struct goal *goal, struct error *error)
{
    struct round *round = attempt->round;
    struct edit edits[MAX_WORD_EDITS];
    uint32_t count = keyword_edits(goal, entry_input(round->entry), round->random, edits);
    for (uint32_t i = 0; i < count; i++)
        if (!try_edit(attempt, edits[i], false, error))
            return false;
    return true;
}

static bool try_input(struct round *round, struct input input, struct error *error)
{
    batch_add_copy(round->batch, input, round_origin(round));
    return round_flush(round, error);
}

static bool try_fixup(struct attempt *attempt, struct input input, struct error *error)
{
    struct round *round = attempt->round;
    struct operand_log log = cmplog_of(round, input);
    struct edit edits[MAX_FIELDS];
    uint32_t count = fixup(attempt->log, log, input, round->random, edits);
    operand_log_free(log);
    for (uint32_t i = 0; i < count; i++)
        if (edit_draft(round, input, &edits[i]) && batch_is_full(round->batch) &&
            !round_flush(round, error))
            return false;
    return round_flush(round, error);
}

static bool fixup_setback(struct attempt *attempt, const struct edit *setback, struct error *error)
{
    uint32_t size = attempt->combined_size;
    if (round_is_over(attempt->round) ||
        edited_size(size, setback) > round_max_length(attempt->round))
        return true;
    uint8_t *data = memcpy(attempt->scratch, attempt->combined, size);
    return try_fixup(attempt, (struct input){data, edit_apply(data, size, setback)}, error);
}

static bool try_goals(struct attempt *attempt, const struct goals *goals, struct error *error)
{
    const struct goal *end = goals->items + goals->count;
    bool ok = true;
    for (const struct goal *goal = goals->items; ok && goal < end; goal++)
        ok = try_goal(attempt, goal, error);
    for (const struct goal *goal = goals->items; ok && goal < end; goal++)
        ok = try_cases(attempt, goal, error) && try_keyword(attempt, goal, error);
    ok = ok && flush(attempt, error);
    struct input combined = {attempt->combined, attempt->combined_size};
    if (ok && attempt->steps > 0)
        ok = try_input(attempt->round, combined, error) && try_fixup(attempt, combined, error);
    for (const struct goal *goal = goals->items; ok && goal < end; goal++)
        ok = follow_chain(attempt->round, goal, attempt->scratch, error);
    for (uint32_t i = 0; ok && i < MIN(attempt->setback_count, MAX_SETBACKS); i++)
        ok = fixup_setback(attempt, &attempt->setbacks[i], error);
    return ok;
}

bool attempt_goals(struct round *round, struct operand_log log, const struct goals *goals,
                   struct attempt_buffers *buffers, struct error *error)
{
    size_t room = (size_t)MAX(round->entry->size, USUAL_MAX_SIZE) + DRAFT_GROWTH;
    RESERVE(buffers->bytes, buffers->capacity, 2 * room);
    struct attempt attempt = {
        .round = round,
        .log = log,
        .combined = memcpy(buffers->bytes, round->entry->data, round->entry->size),
        .combined_size = round->entry->size,
        .scratch = buffers->bytes + room,
    };
    bool ok = try_goals(&attempt, goals, error);
    map_close(&attempt.tried);
    return ok;
}
