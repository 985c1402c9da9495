// Input-to-state correspondence: the place in an input from which one side of a comparison was
// read, and the edits of that place that satisfy the comparison.
#pragma once

#include "base/byte_range.h"
#include "exec/comparison.h"
#include "fuzz/round.h"

enum {
    MAX_FIELDS = 6,       // that are tried for one comparison
    MAX_SOLUTIONS = 3,    // for one field
    NUMERAL_DIGITS = 22,  // at most: 64 bits in octal
    MAX_STRIDE = 4,       // UTF-32
    MAX_MATCHES = 64,     // after which the search of a range ends, as one may be all zeros
    END_BYTES = 32 << 10, // that are searched at each end of a wide range
};

enum encoding {
    ENCODING_LITTLE, // a binary number, which the program may widen with or without its sign
    ENCODING_BIG,
    ENCODING_NUMERAL, // ASCII digits
    ENCODING_BYTES,   // a string or a block
    ENCODING_FLOAT,   // a float or a double, which the program may convert to the other
    ENCODING_DECIMAL, // one of those in ASCII
    ENCODING_LENGTH,  // no bytes, but the size of the input
};

// It may reach past the end of the input, where bytes count as 0.
struct field {
    uint32_t at, size;
    enum encoding encoding;
    enum side side;
    uint32_t radix;  // of a numeral
    uint64_t bias;   // what the program adds to a number before comparing it
    uint32_t stride; // bytes for each character of a string
    bool big_endian; // of such characters, or of a float
};

// The likeliest fields of all that were offered.
struct fields {
    struct field items[MAX_FIELDS];
    uint32_t merits[MAX_FIELDS];
    uint32_t count;
    uint32_t offered;
};

// Keeps the field if it is among the likeliest.
void fields_offer(struct fields *fields, struct field field, uint32_t merit);

// The longer a match, the less likely it is an accident.
void fields_offer_by_size(struct fields *fields, struct field field, struct random *random);

// Whether the range is too much of a large input to be searched for each comparison.
static inline bool is_wide(struct byte_range range, struct input input)
{
    return is_large(input.size) && range.to > range.from + 2 * END_BYTES;
}

// An input, and a copy of it in which only `range` differs. That may lie past the end of the first.
struct change {
    struct input before, after;
    struct byte_range range;
};

// Offers each field that starts or ends in the range and holds the value of a side. Chance breaks
// the ties. Of a wide range, only the ends are searched.
void fields_by_value(struct fields *fields, struct input input, struct byte_range range,
                     const struct operands *operands, struct random *random);

// Whether fields_by_value could offer any. It is quick, and errs towards yes.
bool may_hold_field(struct input input, struct byte_range range, const struct operands *operands);

// Offers each field whose change accounts for that of a side. A wide range offers none.
void fields_by_change(struct fields *fields, const struct change *change,
                      const struct operands *before, const struct operands *after);

// The size of the input, taken for what a side depends on.
struct field length_field(const struct operands *operands, enum side side, uint32_t size);

// The last two are for an entry with a field map.
enum edit_way {
    EDIT_PLAINLY,
    EDIT_WITH_SPAN, // of a length or a count, whose span takes that size
    EDIT_A_COPY,    // of the tag of a chunk or a record, which the input may not do without
};

// Replaces `removed` bytes by `size` others.
struct edit {
    uint32_t at, removed, size;
    uint32_t least_size; // to which filler then brings the input
    uint8_t bytes[(OPERAND_MAX_BYTES + 1) * MAX_STRIDE];
    enum edit_way way;
};

// The edit that gives a numeric field's side this value. False if the field cannot hold it.
bool field_assign(const struct field *field, const struct operands *operands, uint64_t value,
                  struct edit *edit);

// Edits that make the sides equal, and then, for numbers, those that miss by one in either
// direction: the log does not tell `==` from `<`. Returns their number.
uint32_t field_solve(const struct field *field, const struct operands *operands,
                     struct edit edits[MAX_SOLUTIONS]);

uint32_t edited_size(uint32_t size, const struct edit *edit);

// `data` has room for the edited size, which is returned.
uint32_t edit_apply(uint8_t *data, uint32_t size, const struct edit *edit);

// Adds the edited input to the round's batch, unless its size would be beyond -g or -G. In a
// session, the edit stays within one message, which keeps its framing.
bool edit_draft(struct round *round, struct input input, const struct edit *edit);
