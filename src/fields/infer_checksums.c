// A checksum is a number in the input that the target finds equal to one that it has worked out.
// Its algorithm and its span are then sought by value.
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "exec/comparison.h"
#include "fields/checksum.h"
#include "fields/prober.h"
#include "truzz/protection.h"

enum {
    // A span starts near its field, soon after the checksum before it, or near the input's start.
    NEAR_FIELD = 128, // bytes
    NEAR_OTHERS = 32,
    MIN_SPAN = 2,
    MAX_STEPS = 1 << 25, // bytes to be summed for one input: a tenth of a second
    MAX_PLACES = 4,      // at which a value may stand, and yet be taken for a checksum
    TEST_BYTES = 4,
};

struct search {
    struct prober *prober;
    uint8_t *zeroed; // the input, without the field that is being tried
    uint64_t steps;
};

// A span of any other kind would often match by chance.
static bool is_strong(const struct checksum_algorithm *algorithm)
{
    return algorithm->size == sizeof(uint32_t) && algorithm->family != BYTE_SUM;
}

// Whether a change within the span gets further with the checksum kept true than without.
static bool passes_test(struct prober *prober, struct format_field field)
{
    for (uint32_t i = 0; i < TEST_BYTES; i++) {
        uint32_t at = field.span.to - 1 - i * (range_size(field.span) - 1) / (TEST_BYTES - 1);
        probe_begin(prober)->data[at] ^= 1;
        uint32_t damaged = probe_run(prober).distance;
        field_map_put(prober->draft.map, field);
        if (probe_run(prober).distance * 2 < damaged)
            return true;
    }
    return false;
}

static bool try_start(struct search *search, struct format_field *field, uint32_t start)
{
    struct input input = search->prober->input;
    struct input rest = {search->zeroed + start, input.size - start};
    uint32_t value = (uint32_t)field_value(field, input.data);
    bool is_certain = is_strong(&checksum_algorithms[field->algorithm]);
    uint32_t size = 0;
    if (is_certain || start == field_bytes(field).to) {
        size = checksum_seek(field->algorithm, rest, MIN_SPAN, value);
    } else if (start + MIN_SPAN <= field->at) {
        rest.size = field->at - start;
        size = checksum_of(field->algorithm, rest) == value ? rest.size : 0;
    }
    search->steps += rest.size;
    field->span = (struct byte_range){start, start + size};
    return size > 0 && (is_certain || passes_test(search->prober, *field));
}

static uint32_t end_of_earlier_checksum(const struct field_map *map, uint32_t at)
{
    uint32_t end = 0;
    FOR_EACH_FIELD (field, map)
        if (field->kind == FIELD_CHECKSUM && field->at < at)
            end = field_bytes(field).to;
    return end;
}

static bool try_algorithm(struct search *search, struct format_field *field)
{
    uint32_t earlier = end_of_earlier_checksum(search->prober->map, field->at);
    const struct byte_range starts[] = {
        {earlier, earlier + NEAR_OTHERS},
        {0, earlier ? NEAR_OTHERS : 0},
        {field->at - MIN(field->at, NEAR_FIELD), field->at + NEAR_FIELD},
    };
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        for (uint32_t start = starts[i].from;
             start < MIN(starts[i].to, search->prober->input.size) && search->steps < MAX_STEPS;
             start++)
            if (try_start(search, field, start))
                return true;
    return false;
}

static bool find_span(struct search *search, struct format_field *field)
{
    struct input input = search->prober->input;
    memcpy(search->zeroed, input.data, input.size);
    memset(search->zeroed + field->at, 0, field->size);
    for (field->algorithm = 0; field->algorithm < checksum_algorithm_count; field->algorithm++)
        if (checksum_algorithms[field->algorithm].size == field->size &&
            try_algorithm(search, field))
            return true;
    return false;
}

// Where the value stands in the input, outside of any relation. None if it is a common one.
static uint32_t find_places(const struct prober *prober, struct format_field field, uint64_t value,
                            struct format_field places[MAX_PLACES])
{
    uint32_t count = 0;
    for (field.at = 0; field_bytes(&field).to <= prober->input.size; field.at++) {
        if (field_value(&field, prober->input.data) != value || field_map_at(prober->map, field.at))
            continue;
        if (count == MAX_PLACES)
            return 0;
        places[count++] = field;
    }
    return count;
}

// An archive may state one checksum both in a header and in its directory.
static bool try_value(struct search *search, uint64_t value, uint32_t size,
                      enum field_encoding encoding)
{
    struct prober *prober = search->prober;
    struct format_field places[MAX_PLACES];
    struct format_field blank = {.size = (uint16_t)size,
                                 .kind = FIELD_CHECKSUM,
                                 .encoding = (uint8_t)encoding,
                                 .odds = truzz_odds(prober->oracle->floor),
                                 .step = 1};
    uint32_t count = find_places(prober, blank, value, places), found = 0;
    while (found < count && !find_span(search, &places[found]))
        found++;
    for (uint32_t i = 0; found < count && i < count; i++) {
        struct format_field field = places[found];
        field.at = places[i].at;
        if (i == found || is_strong(&checksum_algorithms[field.algorithm]))
            field_map_put(prober->map, field);
    }
    return found < count;
}

static bool may_be_checksum(const struct operands *operands)
{
    return is_comparison(operands) && !operands->constant && sides_are_equal(operands) &&
           operands->left_size <= sizeof(uint64_t) &&
           side_value(operands, SIDE_LEFT) <= UINT32_MAX &&
           is_remarkable(side_value(operands, SIDE_LEFT), operands->left_size);
}

static bool has_come_before(struct operand_log log, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (may_be_checksum(&log.items[i]) &&
            side_value(&log.items[i], SIDE_LEFT) == side_value(&log.items[index], SIDE_LEFT))
            return true;
    return false;
}

void infer_checksums(struct prober *prober)
{
    struct search search = {prober, allocate(prober->input.size, 1), 0};
    struct operand_log log = prober->operands;
    for (size_t i = 0; i < log.count && search.steps < MAX_STEPS; i++) {
        if (!may_be_checksum(&log.items[i]))
            continue;
        search.steps += i + prober->input.size;
        if (has_come_before(log, i))
            continue;
        uint64_t value = side_value(&log.items[i], SIDE_LEFT);
        bool found = false;
        for (uint32_t size = 4; !found && size >= (value > UINT16_MAX ? 4 : 2); size /= 2)
            found = try_value(&search, value, size, LITTLE_ENDIAN_FIELD) ||
                    try_value(&search, value, size, BIG_ENDIAN_FIELD);
        // What was compared as it lies in memory may have been worked out in the other order.
        if (!found && value > UINT16_MAX)
            try_value(&search, __builtin_bswap32((uint32_t)value), 4, BIG_ENDIAN_FIELD);
    }
    free(search.zeroed);
}
