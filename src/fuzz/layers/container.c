#include "fuzz/layers/container.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <zlib.h>

#include "base/integer.h"
#include "base/memory.h"

enum {
    MAX_RELATIONS = 1024,
    WIDTH = 4,          // bytes, of a binary number
    MAX_DIGITS = 10,    // of a decimal one, which is the width of PDF's offsets
    HEADER_REACH = 256, // bytes before the layer, in which its header may lie
    RECORD_REACH = 16,  // between numbers that are stored together, or the layer and its trailer
    MAX_PREAMBLE = 32,  // bytes before the layer that a bold guess at its length may include
};

enum meaning {
    PLAIN_CRC, // CRC-32 of the decoded bytes
    PLAIN_ADLER,
    SIZE, // of something that encloses the layer
    PLAIN_SIZE,
    OFFSET,    // of something after it
    OUTER_CRC, // of all from `value` up to the relation itself
};

enum form {
    LITTLE,
    BIG,
    DECIMAL,
};

struct relation {
    uint32_t at, size;
    enum form form;
    enum meaning meaning;
    uint32_t value;
};

static uint32_t end_of(const struct encoded_span *layer)
{
    return layer->at + layer->size;
}

// The first to claim some bytes keeps them.
static void claim(struct container *self, struct relation new)
{
    const struct encoded_span *layer = self->layer;
    size_t index = 0;
    while (index < self->count && self->relations[index].at + self->relations[index].size <= new.at)
        index++;
    if (self->count == MAX_RELATIONS || (new.at < end_of(layer) && layer->at < new.at + new.size) ||
        (index < self->count && self->relations[index].at < new.at + new.size))
        return;
    RESERVE(self->relations, self->capacity, self->count + 1);
    memmove(self->relations + index + 1, self->relations + index,
            (self->count++ - index) * sizeof new);
    self->relations[index] = new;
}

static bool is_near_layer(const struct encoded_span *layer, uint32_t at)
{
    return at + HEADER_REACH >= layer->at && at < end_of(layer) + RECORD_REACH;
}

// Whether a relation with this meaning starts within so many bytes before the place.
static bool follows(const struct container *self, uint32_t at, enum meaning meaning, uint32_t reach)
{
    for (size_t i = 0; i < self->count; i++)
        if (self->relations[i].meaning == meaning && at - self->relations[i].at <= reach)
            return true;
    return false;
}

// Where there is a checksum, as in each of ZIP's headers, the sizes lie behind it. Elsewhere the
// decoded size is often a width or a count too.
static bool may_describe_layer(const struct container *self, struct relation number, bool is_bold)
{
    if (is_bold || follows(self, number.at, PLAIN_CRC, RECORD_REACH))
        return true;
    return !follows(self, number.at, PLAIN_CRC, UINT32_MAX) &&
           (number.meaning == SIZE || is_near_layer(self->layer, number.at));
}

// A chunk's length counts from its end, from a tag after it, from itself or from a tag before it.
static bool is_length_of_chunk(const struct container *self, struct relation number)
{
    if (number.at >= self->layer->at || number.value < self->layer->size)
        return false;
    for (int shift = -WIDTH; shift <= 2 * WIDTH; shift += WIDTH) {
        int64_t from = (int64_t)number.at + shift, to = from + number.value;
        if (from >= 0 && from <= self->layer->at &&
            ((to == end_of(self->layer) && is_near_layer(self->layer, number.at)) ||
             (to == self->input.size && number.at < RECORD_REACH)))
            return true;
    }
    return false;
}

static bool is_size(const struct container *self, struct relation number, bool is_bold)
{
    uint32_t extra = number.value - self->layer->size;
    if (extra <= (is_bold ? MAX_PREAMBLE : 0) && may_describe_layer(self, number, is_bold))
        return number.value != self->layer->plain_size || !follows(self, number.at, SIZE, WIDTH);
    return is_length_of_chunk(self, number);
}

// It points just behind the layer, or at a record of ZIP.
static bool is_offset(const struct container *self, uint32_t value, bool is_bold)
{
    uint32_t end = end_of(self->layer);
    if (value < end || value > self->input.size - WIDTH)
        return false;
    return is_bold || value - end < WIDTH || memcmp(self->input.data + value, "PK", 2) == 0;
}

// `checksum` is that of the decoded bytes, where the meaning has one.
static bool fits(const struct container *self, struct relation number, uint32_t checksum,
                 bool is_bold)
{
    switch (number.meaning) {
    case PLAIN_SIZE:
        return number.value == self->layer->plain_size && may_describe_layer(self, number, is_bold);
    case SIZE:
        return is_size(self, number, is_bold);
    case OFFSET:
        return is_offset(self, number.value, is_bold);
    default:
        return number.value == checksum;
    }
}

// A small number between zeros reads the same in both byte orders. The order of a relation that is
// known already settles that, and otherwise aligned numbers go first.
static void claim_numbers(struct container *self, enum meaning meaning, uint32_t checksum,
                          bool is_bold)
{
    for (uint32_t odd = 0; odd < 2; odd++)
        for (uint32_t at = odd; at + WIDTH <= self->input.size; at += 2)
            for (enum form form = LITTLE; form <= BIG; form++) {
                uint32_t value = (uint32_t)integer_load(self->input.data + at, WIDTH, form == BIG);
                struct relation number = {at, WIDTH, form, meaning, value};
                if ((!self->count || form == self->relations[0].form) &&
                    fits(self, number, checksum, is_bold))
                    claim(self, number);
            }
}

// As in PNG: it follows the layer, and covers some of the header too.
static void claim_outer_crc(struct container *self)
{
    const struct encoded_span *layer = self->layer;
    const uint8_t *data = self->input.data;
    uint32_t end = end_of(layer);
    if (self->input.size - end < WIDTH)
        return;
    uLong own = crc32(0, data + layer->at, layer->size);
    for (uint32_t lead = 0; lead <= MIN(layer->at, HEADER_REACH); lead++) {
        uLong crc = crc32_combine(crc32(0, data + layer->at - lead, lead), own, layer->size);
        for (enum form form = LITTLE; form <= BIG; form++)
            if (crc == integer_load(data + end, WIDTH, form == BIG))
                claim(self, (struct relation){end, WIDTH, form, OUTER_CRC, layer->at - lead});
    }
}

static bool starts_line(struct input input, uint32_t at)
{
    return at == 0 || input.data[at - 1] == '\n' || input.data[at - 1] == '\r';
}

// As in PDF: a length, which may count a line ending, and offsets of lines, each first on its own.
static void claim_numerals(struct container *self)
{
    const struct encoded_span *layer = self->layer;
    struct input input = self->input;
    struct relation length = {0};
    for (uint32_t at = 0, end; at < input.size; at = end + 1) {
        uint64_t value = 0;
        for (end = at; end < input.size && isdigit(input.data[end]); end++)
            value = value * 10 + input.data[end] - '0';
        if (end == at || end - at > MAX_DIGITS || value >= input.size)
            continue;
        struct relation numeral = {at, end - at, DECIMAL, OFFSET, (uint32_t)value};
        bool is_before = end <= layer->at, is_after = at >= end_of(layer);
        if (is_after && value >= end_of(layer) && starts_line(input, at) &&
            starts_line(input, numeral.value))
            claim(self, numeral);
        else if (value - layer->size <= 2 &&
                 (is_before ? layer->at - at < HEADER_REACH
                            : is_after && !length.size && at - end_of(layer) < HEADER_REACH))
            length = numeral;
    }
    length.meaning = SIZE;
    if (length.size)
        claim(self, length);
}

void container_open(struct container *self, struct input input, const struct encoded_span *layer,
                    bool is_bold)
{
    *self = (struct container){input, layer, .count = 0};
    claim_outer_crc(self);
    claim_numbers(self, PLAIN_CRC, (uint32_t)crc32(0, layer->plain, layer->plain_size), false);
    claim_numbers(self, PLAIN_ADLER, (uint32_t)adler32(1, layer->plain, layer->plain_size), false);
    for (int boldness = 0; boldness <= is_bold; boldness++)
        for (enum meaning meaning = SIZE; meaning <= OFFSET; meaning++)
            claim_numbers(self, meaning, 0, boldness);
    claim_numerals(self);
}

void container_close(struct container *self)
{
    free(self->relations);
    free(self->rebuilt);
    *self = (struct container){0};
}

// What the layer's new contents come to. Growth may be negative, and is added modulo 2^32.
struct contents {
    struct input plain;
    uint32_t growth; // of the layer
    uint32_t shift;  // of what follows it: its length may have got another digit too
};

static uint32_t count_digits(const struct relation *numeral, const struct container *self,
                             uint32_t value)
{
    uint32_t digits = (uint32_t)snprintf(NULL, 0, "%u", value);
    return self->input.data[numeral->at] == '0' ? MAX(digits, numeral->size) : digits;
}

static uint32_t value_for(const struct relation *relation, struct contents contents,
                          struct input written)
{
    struct input plain = contents.plain;
    switch (relation->meaning) {
    case PLAIN_CRC:
        return (uint32_t)crc32(0, plain.data, plain.size);
    case PLAIN_ADLER:
        return (uint32_t)adler32(1, plain.data, plain.size);
    case PLAIN_SIZE:
        return plain.size;
    case SIZE:
        return relation->value + contents.growth;
    case OFFSET:
        return relation->value + contents.shift;
    default: {
        uint32_t covered = MIN(relation->at - relation->value + contents.growth, written.size);
        return (uint32_t)crc32(0, written.data + written.size - covered, covered);
    }
    }
}

static struct contents contents_of(const struct container *self, struct input plain)
{
    uint32_t growth = layer_size_for(self->layer, plain.size) - self->layer->size, shift = growth;
    for (const struct relation *it = self->relations; it && it < self->relations + self->count;
         it++)
        if (it->form == DECIMAL && it->meaning == SIZE)
            shift += count_digits(it, self, it->value + growth) - it->size;
    return (struct contents){plain, growth, shift};
}

// Copies a stretch that has no relation, and so has all of the layer or none of it.
static uint8_t *copy(const struct container *self, uint32_t from, uint32_t to, struct input plain,
                     uint8_t *out)
{
    const struct encoded_span *layer = self->layer;
    if (from <= layer->at && layer->at < to) {
        out = mempcpy(out, self->input.data + from, layer->at - from);
        layer_encode(layer, self->input, plain, out);
        out += layer_size_for(layer, plain.size);
        from = end_of(layer);
    }
    return mempcpy(out, self->input.data + from, to - from);
}

struct input container_rebuild(struct container *self, struct input plain)
{
    struct contents contents = contents_of(self, plain);
    RESERVE(self->rebuilt, self->rebuilt_capacity,
            (size_t)(self->input.size + contents.growth) + (self->count + 1) * MAX_DIGITS);
    uint8_t *out = self->rebuilt;
    uint32_t done = 0;
    for (size_t i = 0; i < self->count; i++) {
        const struct relation *relation = &self->relations[i];
        out = copy(self, done, relation->at, plain, out);
        uint32_t value = value_for(relation, contents,
                                   (struct input){self->rebuilt, (uint32_t)(out - self->rebuilt)});
        if (relation->form == DECIMAL) {
            out += sprintf((char *)out, "%0*u", (int)count_digits(relation, self, value), value);
        } else {
            integer_store(out, WIDTH, relation->form == BIG, value);
            out += WIDTH;
        }
        done = relation->at + relation->size;
    }
    out = copy(self, done, self->input.size, plain, out);
    return (struct input){self->rebuilt, (uint32_t)(out - self->rebuilt)};
}
