#include "fuzz/mutators/numbers.h"

#include "base/integer.h"
#include "truzz/protection.h"

static uint32_t draw(struct mutant *mutant, uint32_t limit)
{
    return random_below(mutant->random, limit);
}

// Mostly 1 or 2.
static uint64_t draw_addend(struct mutant *mutant)
{
    uint64_t addend = 1 + draw(mutant, 1 + draw(mutant, MAX_ADDEND));
    return draw(mutant, 2) ? addend : -addend;
}

// A table's other records, and other entries, have values that mean something to the target.
static uint64_t borrow_value(struct mutant *mutant, const struct format_field *field)
{
    bool from_donor = mutant->donor_fields && mutant->donor_fields->count && draw(mutant, 2);
    const struct field_map *map = from_donor ? mutant->donor_fields : mutant->fields;
    const struct format_field *other =
        from_donor && draw(mutant, 2) ? field_map_at(map, field->at) : NULL;
    if (!other)
        other = &map->fields[draw(mutant, map->count)];
    if (other->encoding == BYTES_FIELD)
        return 0;
    return field_value(other, from_donor ? mutant->donor.data : mutant->data);
}

// What takes a span to the end of the input, or a little short of that, or past it.
static uint64_t value_near_end(struct mutant *mutant, const struct format_field *field)
{
    uint32_t from = is_relation(field) ? field->span.from : draw(mutant, 2) * field_bytes(field).to;
    return (mutant->size - from) / field_unit(field) + draw_addend(mutant) * draw(mutant, 2);
}

static uint64_t draw_value(struct mutant *mutant, const struct format_field *field)
{
    uint64_t value = field_value(field, mutant->data), max = field_max_value(field);
    uint32_t bits = (uint32_t)__builtin_popcountll(max);
    switch (draw(mutant, 12)) {
    case 0:
    case 1:
        return value + draw_addend(mutant);
    case 2:
    case 3:
        return draw(mutant, 1U << (1 + draw(mutant, 6)));
    case 4:
        return draw(mutant, 256);
    case 5:
        return value ^ 1ULL << draw(mutant, bits);
    case 6:
        return draw(mutant, 2) ? value << (1 + draw(mutant, 3)) : value / 2;
    case 7:
        return (uint64_t)interesting_value(draw(mutant, interesting_count(field->size)));
    case 8:
        return (draw(mutant, 2) ? max : max / 2) + draw_addend(mutant) * draw(mutant, 2);
    case 9:
        return value_near_end(mutant, field);
    default:
        return borrow_value(mutant, field);
    }
}

bool mutate_number(struct mutant *mutant)
{
    const struct format_field *field = mutant_draw_field(mutant);
    if (!field || field->kind == FIELD_CHECKSUM ||
        (mutant->protection && !truzz_accepts(&field->odds, 1, (uint8_t)draw(mutant, 256))))
        return false;
    struct format_field number = *field;
    if (field->encoding == BYTES_FIELD)
        number = (struct format_field){field->at + draw(mutant, field->size), .size = 1,
                                       .kind = FIELD_NUMBER};
    uint64_t value = draw_value(mutant, &number) & field_max_value(&number);
    if (value == field_value(&number, mutant->data))
        return false;
    field_store(&number, mutant->data, value);
    return true;
}
