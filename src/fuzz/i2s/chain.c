#include "fuzz/i2s/chain.h"

#include <sys/param.h>

#include "fuzz/cmplog.h"
#include "fuzz/i2s/strings.h"

enum {
    MAX_PIECES = 1024,
    MAX_REPEATS = 32, // of one expected value: a loop that skips blanks would never end
};

struct chain {
    struct round *round;
    uint8_t *data; // the entry, with the pieces so far
    uint32_t size;
    struct field field;    // of the next piece,
    struct operands piece; // and its comparison
};

static struct input chain_input(const struct chain *chain)
{
    return (struct input){chain->data, chain->size};
}

// Leaves the batch empty, as it was.
static bool apply(struct chain *chain, const struct edit *edit)
{
    struct batch *batch = chain->round->batch;
    if (round_is_over(chain->round) || !edit_draft(chain->round, chain_input(chain), edit))
        return false;
    chain->size = batch->inputs[0].size;
    memcpy(chain->data, batch->inputs[0].data, chain->size);
    batch->count = 0;
    return true;
}

static bool judge(const struct chain *chain, struct error *error)
{
    struct round *round = chain->round;
    batch_add_copy(round->batch, chain_input(chain), round_origin(round));
    return round_flush(round, error);
}

// The next piece needs bytes to be read from, but a loop that has ended may want none.
static struct input padded(struct chain *chain)
{
    uint32_t end = chain->field.at + 2 * chain->field.size;
    uint32_t size = MAX(chain->size, MIN(end, round_max_length(chain->round)));
    memset(chain->data + chain->size, UINT8_MAX, size - chain->size);
    return (struct input){chain->data, size};
}

// Solves this turn of a loop, and moves on to the next if there is one.
static bool pass_turn(struct chain *chain)
{
    struct operands *piece = &chain->piece;
    struct edit edit;
    if (!field_assign(&chain->field, piece, side_value(piece, opposite(chain->field.side)),
                      &edit) ||
        !apply(chain, &edit))
        return false;
    uint32_t turn = piece->turn;
    struct operand_log log =
        cmplog_at(chain->round, padded(chain), (struct site_list){&piece->site, 1, turn});
    const struct operands *solved = operand_log_find(log, piece->site, 0);
    const struct operands *next = operand_log_find(log, piece->site, 1);
    if (!solved || !sides_are_equal(solved) || !next)
        return false;
    *piece = *next;
    piece->turn = turn + 1;
    chain->field.at += chain->field.size;
    return true;
}

static void follow_loop(struct chain *chain)
{
    enum side expected = opposite(chain->field.side);
    for (uint32_t count = 0, repeats = 0; count < MAX_PIECES && repeats < MAX_REPEATS; count++) {
        uint64_t value = side_value(&chain->piece, expected);
        if (!pass_turn(chain))
            break;
        repeats = side_value(&chain->piece, expected) == value ? repeats + 1 : 0;
    }
}

// Solves this part of a string, and moves on to the next if there is one.
static bool pass_part(struct chain *chain, enum string_solution solution)
{
    struct operands *piece = &chain->piece;
    struct field *field = &chain->field;
    struct edit edits[MAX_SOLUTIONS];
    string_solve(field, piece, edits);
    if (!apply(chain, &edits[solution]))
        return false;
    struct operand_log log =
        cmplog_at(chain->round, chain_input(chain), (struct site_list){&piece->site, 1, 0});
    const struct operands *next = operand_log_find(log, piece->site, piece->turn);
    if (!next || next->skipped <= piece->skipped || sides_are_equal(next))
        return false;
    field->at += (uint32_t)(next->skipped - piece->skipped) / character_size(next) * field->stride;
    field->size = side_size(next, field->side) / character_size(next) * field->stride;
    *piece = *next;
    return true;
}

static struct chain start(struct round *round, const struct goal *goal, const struct field *field,
                          uint8_t *scratch)
{
    const struct entry *entry = round->entry;
    return (struct chain){round, memcpy(scratch, entry->data, entry->size), entry->size, *field,
                          *goal->operands};
}

static bool follow_string(struct round *round, const struct goal *goal, const struct field *field,
                          uint8_t *scratch, struct error *error)
{
    if (side_size(goal->operands, opposite(field->side)) < OPERAND_MAX_BYTES)
        return true;
    enum string_solution last =
        goal->operands->kind == OPERANDS_STRING ? STRING_SPLICED : STRING_TERMINATED;
    for (enum string_solution solution = STRING_TERMINATED; solution <= last; solution++) {
        struct chain chain = start(round, goal, field, scratch);
        while (pass_part(&chain, solution))
            continue;
        if (chain.piece.skipped > goal->operands->skipped && !judge(&chain, error))
            return false;
    }
    return true;
}

bool follow_chain(struct round *round, const struct goal *goal, uint8_t *scratch,
                  struct error *error)
{
    const struct field *fields = goal->fields.items;
    if (is_large(round->entry->size) && round_is_over(round))
        return true;
    if (goal->chained && goal->located && fields[0].encoding <= ENCODING_BIG) {
        struct chain chain = start(round, goal, &fields[0], scratch);
        follow_loop(&chain);
        return judge(&chain, error);
    }
    bool ok = true;
    for (uint32_t i = 0; ok && goal->open && i < goal->fields.count; i++)
        if (fields[i].encoding == ENCODING_BYTES)
            ok = follow_string(round, goal, &fields[i], scratch, error);
    return ok;
}
