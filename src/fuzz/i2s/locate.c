// Finding fields.
#include <ctype.h>
#include <sys/param.h>

#include "base/memory.h"
#include "fuzz/i2s/field.h"
#include "fuzz/i2s/floats.h"
#include "fuzz/i2s/strings.h"

enum {
    // Among more bytes than this, one will differ by the right amount through chance alone.
    MAX_RANGE_FOR_BIASED_BYTE = 8,
};

static const uint32_t widths[] = {8, 4, 3, 2, 1};
static const uint32_t radices[] = {10, 16, 8};

void fields_offer(struct fields *fields, struct field field, uint32_t merit)
{
    fields->offered++;
    if (fields->count == MAX_FIELDS && merit <= fields->merits[MAX_FIELDS - 1])
        return;
    fields->count = MIN(fields->count + 1, MAX_FIELDS);
    uint32_t i = fields->count - 1;
    for (; i > 0 && fields->merits[i - 1] < merit; i--) {
        fields->items[i] = fields->items[i - 1];
        fields->merits[i] = fields->merits[i - 1];
    }
    fields->items[i] = field;
    fields->merits[i] = merit;
}

void fields_offer_by_size(struct fields *fields, struct field field, struct random *random)
{
    fields_offer(fields, field, field.size << 16 | random_below(random, 1 << 16));
}

static uint8_t byte_at(struct input input, uint32_t at)
{
    return at < input.size ? input.data[at] : 0;
}

static uint64_t load(struct input input, const struct field *field, bool with_sign)
{
    uint8_t bytes[sizeof(uint64_t)];
    for (uint32_t i = 0; i < field->size; i++)
        bytes[i] = byte_at(input, field->at + i);
    uint64_t value = integer_load(bytes, field->size, field->encoding == ENCODING_BIG);
    return with_sign ? integer_extend(value, field->size) : value;
}

// Places a binary field whose byte of this significance is at `at`.
static bool place(struct field *field, uint32_t at, uint32_t significance)
{
    uint32_t offset =
        field->encoding == ENCODING_BIG ? field->size - 1 - significance : significance;
    field->at = at - offset;
    return significance < field->size && offset <= at;
}

static uint32_t digit_value(uint8_t byte)
{
    if (isdigit(byte))
        return byte - (uint32_t)'0';
    return isxdigit(byte) ? (uint32_t)tolower(byte) - 'a' + 10 : UINT32_MAX;
}

// Stretches a numeral from its `at` to the last digit. False if it does not begin there.
static bool parse_numeral(struct input input, struct field *field, uint64_t *value)
{
    if (field->at > 0 && digit_value(byte_at(input, field->at - 1)) < field->radix)
        return false;
    *value = 0;
    for (field->size = 0; field->size < NUMERAL_DIGITS; field->size++) {
        uint32_t digit = digit_value(byte_at(input, field->at + field->size));
        if (digit >= field->radix)
            break;
        *value = *value * field->radix + digit;
    }
    return field->size > 0;
}

// Offers the widest field of this byte order that has its least significant byte at `at`.
static void binary_by_value(struct fields *fields, struct input input, struct field field,
                            uint32_t at, const struct operands *operands, struct random *random)
{
    uint32_t size = side_size(operands, field.side);
    uint64_t value = side_value(operands, field.side);
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        field.size = widths[i];
        if (field.size > size || !place(&field, at, 0) || field.at + field.size > input.size)
            continue;
        if (load(input, &field, false) != value &&
            integer_truncate(load(input, &field, true), size) != value)
            continue;
        if (field.size > 1 || field.encoding == ENCODING_LITTLE)
            fields_offer_by_size(fields, field, random);
        return;
    }
}

static void numbers_by_value(struct fields *fields, struct input input, struct byte_range range,
                             const struct operands *operands, enum side side, struct random *random)
{
    uint64_t value = side_value(operands, side);
    uint32_t limit = fields->offered + MAX_MATCHES;
    for (uint32_t at = range.from; at < range.to && fields->offered < limit; at++) {
        if (input.data[at] == (uint8_t)value)
            for (enum encoding order = ENCODING_LITTLE; order <= ENCODING_BIG; order++)
                binary_by_value(fields, input, (struct field){.encoding = order, .side = side}, at,
                                operands, random);
        for (size_t i = 0; i < COUNT_OF(radices) && isdigit(input.data[at]); i++) {
            struct field field = {at, 0, ENCODING_NUMERAL, side, .radix = radices[i]};
            uint64_t parsed;
            if (parse_numeral(input, &field, &parsed) && parsed == value) {
                fields_offer_by_size(fields, field, random);
                break;
            }
        }
    }
}

static void sides_by_value(struct fields *fields, struct input input, struct byte_range range,
                           const struct operands *operands, struct random *random)
{
    for (enum side side = SIDE_LEFT; side < variable_sides(operands); side++) {
        if (compares_bytes(operands))
            strings_by_value(fields, input, range, operands, side, random);
        else if (compares_floats(operands))
            floats_by_value(fields, input, range, operands, side, random);
        else
            numbers_by_value(fields, input, range, operands, side, random);
    }
}

void fields_by_value(struct fields *fields, struct input input, struct byte_range range,
                     const struct operands *operands, struct random *random)
{
    range.to = MIN(range.to, input.size);
    if (is_wide(range, input)) {
        struct byte_range start = {range.from, range.from + END_BYTES};
        sides_by_value(fields, input, start, operands, random);
        range.from = range.to - END_BYTES;
    }
    sides_by_value(fields, input, range, operands, random);
}

bool may_hold_field(struct input input, struct byte_range range, const struct operands *operands)
{
    range.to = MIN(range.to, input.size);
    for (enum side side = SIDE_LEFT; side < variable_sides(operands); side++) {
        uint8_t first = side_size(operands, side) > 0 ? side_bytes(operands, side)[0] : 0;
        if (range.from < range.to && memchr(input.data + range.from, first, range.to - range.from))
            return true;
    }
    return false;
}

// How one side of a comparison of numbers moved.
struct shift {
    uint64_t before, after;
    uint32_t size;
    enum side side;
};

// Whether the field moved by as much. Past the end of the input there was no telling what it held.
static bool explains(const struct change *change, struct field *field, const struct shift *shift)
{
    for (int with_sign = 0; with_sign < 2; with_sign++) {
        uint64_t after = load(change->after, field, with_sign);
        uint64_t before = load(change->before, field, with_sign);
        field->bias = integer_truncate(shift->after - after, shift->size);
        if (field->at + field->size > change->before.size && field->bias == 0)
            return true;
        if (integer_truncate(before + field->bias, shift->size) == shift->before)
            return field->bias == 0 || field->size > 1 ||
                   change->range.to - change->range.from <= MAX_RANGE_FOR_BIASED_BYTE;
    }
    return false;
}

// Offers the widest field of this byte order, and one without a bias if there is any.
static void binary_by_change(struct fields *fields, const struct change *change, struct field field,
                             uint32_t at, uint32_t significance, const struct shift *shift)
{
    struct field best = {0};
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        field.size = widths[i];
        if (field.size <= shift->size && place(&field, at, significance) &&
            explains(change, &field, shift) && (best.size == 0 || (best.bias && !field.bias)))
            best = field;
    }
    if (best.size > 1 || (best.size == 1 && best.encoding == ENCODING_LITTLE))
        fields_offer(fields, best, best.size + (best.bias ? 0 : widths[0]));
}

// The lowest byte in which a number changed did so by as much as its byte in the input.
static void binaries_by_change(struct fields *fields, const struct change *change,
                               const struct shift *shift)
{
    uint64_t difference = shift->after - shift->before;
    uint32_t significance = (uint32_t)__builtin_ctzll(difference) / 8;
    uint8_t step = (uint8_t)(difference >> 8 * significance);
    uint8_t lowest = (uint8_t)(shift->after >> 8 * significance);
    for (uint32_t at = change->range.from; at < change->range.to; at++) {
        uint8_t byte = change->after.data[at];
        bool is_new = at >= change->before.size;
        if ((uint8_t)(byte - byte_at(change->before, at)) != step && !(is_new && byte == lowest))
            continue;
        for (enum encoding order = ENCODING_LITTLE; order <= ENCODING_BIG; order++)
            binary_by_change(fields, change, (struct field){.encoding = order, .side = shift->side},
                             at, significance, shift);
    }
}

static void numerals_by_change(struct fields *fields, const struct change *change,
                               const struct shift *shift)
{
    uint32_t from = change->range.from - MIN(change->range.from, NUMERAL_DIGITS);
    for (uint32_t at = from; at < MIN(change->range.to, change->before.size); at++) {
        for (size_t i = 0; i < COUNT_OF(radices) && isxdigit(change->before.data[at]); i++) {
            struct field field = {at, 0, ENCODING_NUMERAL, shift->side, .radix = radices[i]};
            uint64_t before;
            uint64_t after;
            if (parse_numeral(change->after, &field, &after) &&
                integer_truncate(after, shift->size) == shift->after &&
                parse_numeral(change->before, &field, &before) &&
                integer_truncate(before, shift->size) == shift->before) {
                fields_offer(fields, field, NUMERAL_DIGITS);
                break;
            }
        }
    }
}

struct field length_field(const struct operands *operands, enum side side, uint32_t size)
{
    return (struct field){0, size, ENCODING_LENGTH, side,
                          .bias = side_value(operands, side) - size};
}

static void numbers_by_change(struct fields *fields, const struct change *change,
                              const struct operands *before, const struct operands *after,
                              enum side side)
{
    struct shift shift = {side_value(before, side), side_value(after, side),
                          side_size(before, side), side};
    uint32_t growth = change->after.size - change->before.size;
    if (shift.size != side_size(after, side))
        return;
    if (growth > 0 && integer_truncate(shift.after - shift.before, shift.size) == growth) {
        fields_offer(fields, length_field(before, side, change->before.size), 0);
        return;
    }
    binaries_by_change(fields, change, &shift);
    numerals_by_change(fields, change, &shift);
}

void fields_by_change(struct fields *fields, const struct change *change,
                      const struct operands *before, const struct operands *after)
{
    if (is_wide(change->range, change->before))
        return;
    for (enum side side = SIDE_LEFT; side < variable_sides(before); side++) {
        if (!side_changed(before, after, side))
            continue;
        if (compares_bytes(before))
            strings_by_change(fields, change, before, after, side);
        else if (compares_floats(before))
            floats_by_change(fields, change, after, side);
        else
            numbers_by_change(fields, change, before, after, side);
    }
}
