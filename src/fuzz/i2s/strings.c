#include "fuzz/i2s/strings.h"

#include <ctype.h>
#include <sys/param.h>

enum {
    MIN_PROOF = 2,    // characters that must match where nothing else speaks for a field
    MIN_NARROWED = 4, // that must match to show that a program narrows its input
};

struct narrow_string string_narrow(const struct operands *operands, enum side side)
{
    struct narrow_string string = {.length = side_size(operands, side) / character_size(operands)};
    for (size_t i = 0; i < string.length; i++)
        string.bytes[i] = side_bytes(operands, side)[i * character_size(operands)];
    return string;
}

// How many of the characters the input has from `at` on. Programs often fold case.
static uint32_t match(struct input input, uint32_t at, uint32_t stride,
                      const struct narrow_string *string)
{
    uint32_t count = 0;
    for (; count < string->length && at < input.size; at += stride, count++)
        if (tolower(input.data[at]) != tolower(string->bytes[count]))
            break;
    return count;
}

// The fields, one for each byte order, whose first character has its low byte at `at`.
static uint32_t place(struct field placed[2], uint32_t at, uint32_t length, uint32_t stride,
                      enum side side)
{
    placed[0] = placed[1] =
        (struct field){at, length * stride, ENCODING_BYTES, side, .stride = stride};
    placed[1].at -= stride - 1;
    placed[1].big_endian = true;
    return stride > 1 && at >= stride - 1 ? 2 : 1;
}

// Few programs narrow their input, so that is the last thing to assume.
static bool may_have_stride(const struct operands *operands, enum side side, uint32_t stride,
                            const struct fields *fields)
{
    return stride == 1 || operands->wide ||
           (fields->offered == 0 && side_size(operands, side) >= MIN_NARROWED);
}

void strings_by_value(struct fields *fields, struct input input, struct byte_range range,
                      const struct operands *operands, enum side side, struct random *random)
{
    struct narrow_string string = string_narrow(operands, side);
    uint32_t limit = fields->offered + MAX_MATCHES;
    for (uint32_t stride = 1; stride <= MAX_STRIDE && string.length > 0 &&
                              may_have_stride(operands, side, stride, fields);
         stride *= 2) {
        for (uint32_t at = range.from; at < range.to && fields->offered < limit; at++) {
            uint32_t count = match(input, at, stride, &string);
            bool is_cut_short = stride == 1 && at + count == input.size && count >= MIN_PROOF;
            if (count < string.length && !is_cut_short)
                continue;
            struct field placed[2];
            for (uint32_t i = place(placed, at, string.length, stride, side); i-- > 0;)
                fields_offer_by_size(fields, placed[i], random);
        }
    }
}

// Looks in the range for the part of the new side that begins at its first changed character.
void strings_by_change(struct fields *fields, const struct change *change,
                       const struct operands *before, const struct operands *after, enum side side)
{
    struct narrow_string old = string_narrow(before, side), new = string_narrow(after, side);
    uint32_t same = 0;
    while (same < MIN(new.length, old.length) && old.bytes[same] == new.bytes[same])
        same++;
    if (same == new.length || before->skipped != after->skipped)
        return;
    for (uint32_t stride = 1; stride <= MAX_STRIDE && may_have_stride(after, side, stride, fields);
         stride *= 2) {
        for (uint32_t at = MAX(change->range.from, same * stride); at < change->range.to; at++) {
            uint32_t start = at - same * stride;
            uint32_t count = match(change->after, start, stride, &new);
            uint32_t needed =
                stride == 1 && !after->wide ? same + change->range.to - at : new.length;
            if (count < MIN(new.length, needed))
                continue;
            struct field placed[2];
            uint32_t orders = place(placed, start, old.length, stride, side);
            for (uint32_t i = 0; i < orders; i++)
                fields_offer(fields, placed[i], count);
        }
    }
}

uint32_t string_solve(const struct field *field, const struct operands *operands,
                      struct edit edits[MAX_SOLUTIONS])
{
    size_t width = character_size(operands), stride = field->stride;
    const uint8_t *wanted = side_bytes(operands, opposite(field->side));
    size_t length = side_size(operands, opposite(field->side)) / width;
    uint32_t size = (uint32_t)(length * stride);
    struct edit edit = {field->at, size, size, .least_size = 0};
    for (size_t i = 0; i < length; i++)
        integer_store(edit.bytes + i * stride, field->stride, field->big_endian,
                      integer_load(wanted + i * width, (uint32_t)width, false));
    edits[STRING_TERMINATED] = edits[STRING_SPLICED] = edits[STRING_OVERWRITTEN] = edit;
    if (operands->kind != OPERANDS_STRING || size == field->size)
        return 1;
    edits[STRING_TERMINATED].removed = edits[STRING_TERMINATED].size = size + field->stride;
    edits[STRING_SPLICED].removed = field->size;
    return MAX_SOLUTIONS;
}
