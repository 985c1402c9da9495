#include "fuzz/i2s/fixup.h"

#include <sys/param.h>

enum {
    MIN_DIGEST_SIZE = 4,    // bytes
    MAX_CHECKSUM_TURNS = 4, // of one site; a loop that goes on for longer mostly compares offsets
};

static bool may_be_checksum(const struct operands *operands)
{
    if (!is_comparison(operands) || operands->constant || operands->turn >= MAX_CHECKSUM_TURNS ||
        !sides_are_equal(operands))
        return false;
    return compares_bytes(operands)
               ? operands->left_size >= MIN_DIGEST_SIZE
               : is_remarkable(side_value(operands, SIDE_LEFT), operands->left_size);
}

bool has_checksum(struct operand_log log, struct input input, struct random *random)
{
    struct fields fields = {0};
    for (size_t i = 0; i < log.count && fields.count == 0; i++)
        if (may_be_checksum(&log.items[i]))
            fields_by_value(&fields, input, (struct byte_range){0, input.size}, &log.items[i],
                            random);
    return fields.count > 0;
}

// Whether the other side has the value that this one had before.
static bool has_run_away(const struct operands *old, const struct operands *new, enum side side)
{
    return side_size(old, side) == side_size(new, opposite(side)) &&
           memcmp(side_bytes(old, side), side_bytes(new, opposite(side)), side_size(old, side)) ==
               0;
}

// The runs agree on where they go for as long as their logs agree on the sites.
static const struct operands *find_breach(struct operand_log before, struct operand_log after,
                                          enum side *moved)
{
    const struct operands *breach = NULL;
    for (size_t i = 0; i < MIN(before.count, after.count); i++) {
        const struct operands *old = &before.items[i];
        const struct operands *new = &after.items[i];
        if (old->site != new->site)
            break;
        if (!is_comparison(old) || old->constant || sides_are_equal(new))
            continue;
        for (enum side side = SIDE_LEFT; side <= SIDE_RIGHT; side++) {
            if (has_run_away(old, new, side)) {
                *moved = side;
                breach = new;
            }
        }
    }
    return breach;
}

uint32_t fixup(struct operand_log before, struct operand_log after, struct input input,
               struct random *random, struct edit edits[MAX_FIELDS])
{
    enum side moved = SIDE_LEFT;
    const struct operands *breach = find_breach(before, after, &moved);
    if (!breach)
        return 0;

    struct fields fields = {0};
    fields_by_value(&fields, input, (struct byte_range){0, input.size}, breach, random);
    uint32_t count = 0;
    bool may_resize = !compares_bytes(breach);
    for (const struct field *field = fields.items; field < fields.items + fields.count; field++) {
        struct edit solutions[MAX_SOLUTIONS];
        if (field->side != moved) {
            if (field_solve(field, breach, solutions) > 0)
                edits[count++] = solutions[0];
        } else if (may_resize) {
            // The edit was of the field itself. If that is a length, the input has to follow it.
            struct field length = length_field(breach, opposite(moved), input.size);
            count += field_assign(&length, breach, side_value(breach, moved), &edits[count]);
            may_resize = false;
        }
    }
    return count;
}
