// Rewriting fields.
#include <sys/param.h>

#include "fuzz/entry_fields.h"
#include "fuzz/i2s/field.h"
#include "fuzz/i2s/floats.h"
#include "fuzz/i2s/mapped_edit.h"
#include "fuzz/i2s/strings.h"
#include "fuzz/messages.h"

enum {
    MAX_GROWTH = 1 << 16, // bytes: enough for any 16-bit length
    MAX_MESSAGE = 8192,   // bytes, to which a message grows when its length prefix is edited
};

static bool assign_binary(const struct field *field, uint64_t value, uint32_t size,
                          struct edit *edit)
{
    integer_store(edit->bytes, field->size, field->encoding == ENCODING_BIG, value);
    uint64_t stored = integer_truncate(value, field->size);
    return stored == value || integer_truncate(integer_extend(stored, field->size), size) == value;
}

// Keeps the width where zeros in front can, as formats with fixed columns need.
static bool assign_numeral(const struct field *field, uint64_t value, uint32_t size,
                           struct edit *edit)
{
    bool negative = field->radix == 10 && size >= 4 && (int64_t)integer_extend(value, size) < 0 &&
                    (int64_t)integer_extend(value, size) >= INT16_MIN;
    if (negative)
        value = -integer_extend(value, size);
    uint32_t digits = 1;
    for (uint64_t rest = value / field->radix; rest > 0; rest /= field->radix)
        digits++;
    edit->size = MAX(field->size, digits + negative);
    for (uint32_t i = edit->size; i-- > 0; value /= field->radix)
        edit->bytes[i] = (uint8_t) "0123456789abcdef"[value % field->radix];
    if (negative)
        edit->bytes[0] = '-';
    return true;
}

static bool assign_length(const struct field *field, uint64_t length, struct edit *edit)
{
    if (length == field->size || length > field->size + MAX_GROWTH)
        return false;
    uint32_t kept = MIN((uint32_t)length, field->size);
    *edit = (struct edit){kept, field->size - kept, 0, .least_size = (uint32_t)length};
    return true;
}

bool field_assign(const struct field *field, const struct operands *operands, uint64_t value,
                  struct edit *edit)
{
    uint32_t size = side_size(operands, field->side);
    value = integer_truncate(value - field->bias, size);
    *edit = (struct edit){field->at, field->size, field->size, .least_size = 0};
    if (field->encoding == ENCODING_LENGTH)
        return assign_length(field, value, edit);
    if (field->encoding == ENCODING_NUMERAL)
        return assign_numeral(field, value, size, edit);
    return assign_binary(field, value, size, edit);
}

uint32_t field_solve(const struct field *field, const struct operands *operands,
                     struct edit edits[MAX_SOLUTIONS])
{
    if (field->encoding == ENCODING_BYTES)
        return string_solve(field, operands, edits);
    if (compares_floats(operands))
        return float_solve(field, operands, edits);
    uint64_t wanted = side_value(operands, opposite(field->side));
    uint32_t count = field_assign(field, operands, wanted, edits);
    count += field_assign(field, operands, wanted + 1, edits + count);
    return count + field_assign(field, operands, wanted - 1, edits + count);
}

// Unlike zeros, a jumble of letters shows where each later operand was read from.
static uint8_t filler(uint32_t at)
{
    return (uint8_t)('a' + scramble(at) % 26);
}

uint32_t edited_size(uint32_t size, const struct edit *edit)
{
    size = MAX(size, edit->at + edit->removed) - edit->removed + edit->size;
    return MAX(size, edit->least_size);
}

uint32_t edit_apply(uint8_t *data, uint32_t size, const struct edit *edit)
{
    uint32_t end = edit->at + edit->removed;
    if (edit->at > size)
        memset(data + size, 0, edit->at - size);
    if (end < size)
        memmove(data + edit->at + edit->size, data + end, size - end);
    memcpy(data + edit->at, edit->bytes, edit->size);
    for (size = MAX(size, end) - edit->removed + edit->size; size < edit->least_size; size++)
        data[size] = filler(size);
    return size;
}

// Keeps a message in step with the length prefix that it had: if the edit changed the prefix, the
// message gets that size, and otherwise the prefix gets the message's. Returns that size.
static uint32_t reframe(struct length_prefix prefix, const struct edit *edit, uint8_t *message,
                        uint32_t size)
{
    if (prefix.width == 0 || size < prefix.at + prefix.width)
        return size;
    if (edit->at >= prefix.at + prefix.width) {
        length_prefix_store(prefix, message, size);
        return size;
    }
    uint64_t wanted = length_prefix_load(prefix, message);
    if (wanted < prefix.at + prefix.width || wanted > MAX_MESSAGE)
        return size;
    for (; size < wanted; size++)
        message[size] = filler(size);
    return (uint32_t)wanted;
}

// Edits one message as if it were the whole input, and keeps its line ending. Returns the size of
// the session, or 0 if the edit starts inside a separator.
static uint32_t edit_session(uint8_t *draft, struct input session, struct edit edit)
{
    struct span span = message_around(session, edit.at);
    if (edit.at > span_end(span) && span_end(span) < session.size)
        return 0;
    struct length_prefix prefix = length_prefix_find(span_bytes(session, span));
    uint32_t ending = prefix.width ? 0 : line_ending_size(span_bytes(session, span));
    edit.at -= span.at;
    edit.least_size -= MIN(edit.least_size, span.at);
    if (edit.size > ending && edit.at + ending <= span.size)
        span.size -= ending;

    uint8_t *message = draft + span.at;
    uint32_t size = reframe(prefix, &edit, message, edit_apply(message, span.size, &edit));
    uint32_t rest = session.size - span_end(span);
    memcpy(message + size, session.data + span_end(span), rest);
    return span.at + size + rest;
}

static bool draft_by_map(struct round *round, const struct edit *edit, struct origin origin)
{
    struct batch *batch = round->batch;
    const struct entry *entry = round->entry;
    struct mapped_input input = {batch_draft(batch, entry_input(entry)), entry->size,
                                 entry->size + DRAFT_GROWTH, batch_draft_fields(batch)};
    field_map_copy(input.map, entry_fields(entry));
    if (!edit_mapped(&input, edit) || !round_allows_size(round, input.size))
        return false;
    origin.fields = input.map;
    batch_add(batch, input.size, origin);
    return true;
}

bool edit_draft(struct round *round, struct input input, const struct edit *edit)
{
    struct origin origin = round_origin(round);
    origin.position = edit->at;
    if (edit->way != EDIT_PLAINLY)
        return draft_by_map(round, edit, origin);
    if (round->entry->fields && input.data == round->entry->data && edit->size != edit->removed &&
        draft_by_map(round, edit, origin))
        return true;
    if (!round_allows_size(round, edited_size(input.size, edit)))
        return false;
    uint8_t *draft = batch_draft(round->batch, input);
    uint32_t size = round_has_sessions(round) ? edit_session(draft, input, *edit)
                                              : edit_apply(draft, input.size, edit);
    if (!round_allows_size(round, size))
        return false;
    batch_add(round->batch, size, origin);
    return true;
}
