#include "fuzz/i2s/floats.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    MAX_DECIMAL = 32, // characters, which is enough for any double
};

union number {
    uint64_t bits;
    float single;
    double twice;
};

static double decode(uint64_t bits, uint32_t size)
{
    union number number = {bits};
    return size == sizeof(float) ? (double)number.single : number.twice;
}

static uint64_t encode(double value, uint32_t size)
{
    union number number = {0};
    if (size == sizeof(float))
        number.single = (float)value;
    else
        number.twice = value;
    return number.bits;
}

double side_float(const struct operands *operands, enum side side)
{
    return decode(side_value(operands, side), side_size(operands, side));
}

static bool is_value_of(const struct operands *operands, enum side side, double value)
{
    return encode(value, side_size(operands, side)) == side_value(operands, side);
}

// Gives the size of the decimal that begins at `at`, or 0.
static uint32_t parse_decimal(struct input input, uint32_t at, double *value)
{
    uint8_t first = input.data[at];
    bool begins =
        isdigit(first) ? at == 0 || !isdigit(input.data[at - 1]) : first == '-' || first == '.';
    if (!begins)
        return 0;
    char text[MAX_DECIMAL + 1] = {0};
    char *end;
    memcpy(text, input.data + at, MIN(MAX_DECIMAL, input.size - at));
    *value = strtod(text, &end);
    return (uint32_t)(end - text);
}

static bool holds_binary(struct input input, const struct field *field,
                         const struct operands *operands)
{
    if (field->at + field->size > input.size)
        return false;
    uint64_t bits = integer_load(input.data + field->at, field->size, field->big_endian);
    return is_value_of(operands, field->side, decode(bits, field->size));
}

void floats_by_value(struct fields *fields, struct input input, struct byte_range range,
                     const struct operands *operands, enum side side, struct random *random)
{
    uint32_t limit = fields->offered + MAX_MATCHES;
    for (uint32_t at = range.from - MIN(range.from, MAX_DECIMAL);
         at < range.to && fields->offered < limit; at++) {
        double value = 0;
        struct field field = {at, parse_decimal(input, at, &value), ENCODING_DECIMAL, .side = side};
        if (field.size > 0 && at + field.size > range.from && is_value_of(operands, side, value))
            fields_offer_by_size(fields, field, random);
        field.encoding = ENCODING_FLOAT;
        for (uint32_t form = 0; form < 4; form++) {
            field.size = form / 2 ? sizeof(double) : sizeof(float);
            field.big_endian = form % 2;
            if (at + field.size > range.from && holds_binary(input, &field, operands))
                fields_offer_by_size(fields, field, random);
        }
    }
}

// A value that has just appeared along with a change is no accident, unless it is zero.
void floats_by_change(struct fields *fields, const struct change *change,
                      const struct operands *after, enum side side)
{
    struct fields found = {0};
    if (side_value(after, side) != 0)
        floats_by_value(&found, change->after, change->range, after, side, &(struct random){1});
    for (struct field *field = found.items; field < found.items + found.count; field++) {
        double value;
        if (field->encoding == ENCODING_DECIMAL) // the change may have cut it short
            field->size = field->at < change->before.size
                              ? parse_decimal(change->before, field->at, &value)
                              : 0;
        fields_offer(fields, *field, field->size);
    }
}

// With the fewest digits that give the value back, and no exponent where few will do without.
static uint32_t print_decimal(uint8_t *bytes, double value, uint32_t size)
{
    char *text = (char *)bytes;
    int length = 0;
    for (int digits = FLT_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        length = snprintf(text, MAX_DECIMAL, "%.*g", digits, value);
        if (encode(strtod(text, NULL), size) == encode(value, size))
            break;
    }
    return (uint32_t)length;
}

uint32_t float_solve(const struct field *field, const struct operands *operands,
                     struct edit edits[MAX_SOLUTIONS])
{
    bool is_binary = field->encoding == ENCODING_FLOAT;
    uint32_t size = MIN(side_size(operands, field->side), is_binary ? field->size : sizeof(double));
    uint64_t bits = encode(side_float(operands, opposite(field->side)), size);
    uint64_t sign = 1ULL << (8 * size - 1);
    const uint64_t wanted[] = {bits, bits + 1, bits & ~sign ? bits - 1 : (bits ^ sign) + 1};
    if (!isfinite(decode(bits, size)))
        return 0;
    for (uint32_t i = 0; i < MAX_SOLUTIONS; i++) {
        double value = decode(wanted[i], size);
        edits[i] = (struct edit){field->at, field->size, field->size, .least_size = 0};
        if (is_binary)
            integer_store(edits[i].bytes, field->size, field->big_endian,
                          encode(value, field->size));
        else
            edits[i].size = print_decimal(edits[i].bytes, value, size);
    }
    return MAX_SOLUTIONS;
}
