// Groups bytes into numbers, magic values and selectors. Each byte that matters is inverted, and
// the operands that change by just that much tell which number it is a part of, and which part.
#include <ctype.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "exec/comparison.h"
#include "fields/prober.h"
#include "truzz/protection.h"

enum {
    RIVAL_WINDOW = 8,       // comparisons after one with a constant, in which others are sought
    MIN_TEXT = 4,           // letters
    MAX_USES = 24,          // the first comparisons that a byte reaches are enough to place it
    MAX_BYTE_PROBES = 2048, // for one input
    // Bytes in a row that are neither zero nor compared with a constant. What follows is taken
    // for data, of which only samples are probed.
    DATA_RUN = 24,
    DATA_SAMPLE = 8,
};

// Of a byte, in one comparison.
struct use {
    uint32_t operand; // twice its index in the log, plus its side
    uint32_t rank;    // in a number, from the least significant byte; or its place in a string
};

struct byte_facts {
    struct use uses[MAX_USES];
    uint32_t use_count;
    bool matters, is_in_string;
    bool meets_constant;  // it is compared with one,
    bool equals_constant; // which it equals,
    bool has_rivals;      // and with another too, or it indexes a jump table
    float fitness;
};

// False if the change of the side is not just that of one byte by `change`.
static bool find_rank(const struct operands *old, const struct operands *new, enum side side,
                      int change, uint32_t *rank)
{
    uint32_t size = side_size(old, side);
    if (compares_bytes(old)) {
        const uint8_t *before = side_bytes(old, side), *after = side_bytes(new, side);
        for (*rank = 0; *rank < MIN(size, side_size(new, side)); ++*rank)
            if (before[*rank] != after[*rank])
                return after[*rank] - before[*rank] == change;
        return false;
    }
    uint64_t difference = side_value(new, side) - side_value(old, side);
    for (*rank = 0; *rank < size; ++*rank) {
        // The highest byte of a signed number takes those above it along.
        uint64_t below = integer_truncate(difference, *rank + 1);
        if (below == integer_truncate((uint64_t)change << 8 * *rank, *rank + 1))
            return integer_truncate(difference - ((uint64_t)change << 8 * *rank), size) == 0 ||
                   integer_truncate(difference - integer_extend(below, *rank + 1), size) == 0;
    }
    return false;
}

// Whether the changed value goes on to meet a constant that is not the one of `own`.
static bool meets_other_constant(struct operand_log log, size_t index, const struct operands *own)
{
    const struct operands *changed = &log.items[index];
    for (const struct operands *later = changed + 1;
         later < log.items + MIN(log.count, index + RIVAL_WINDOW); later++)
        if (later->constant && later->kind == own->kind &&
            !side_changed(changed, later, SIDE_LEFT) && side_changed(own, later, SIDE_RIGHT))
            return true;
    return false;
}

// A small number may equal another by chance, and zero is what flags are tested against.
static bool is_expected(const struct operands *operands)
{
    if (!sides_are_equal(operands) || compares_bytes(operands))
        return sides_are_equal(operands);
    uint64_t value = side_value(operands, SIDE_RIGHT);
    return operands->constant
               ? value != 0
               : value > MAX_MAPPED_SIZE && is_remarkable(value, operands->right_size);
}

static void note_use(struct byte_facts *facts, const struct operands *old, struct operand_log log,
                     struct use use)
{
    if (facts->use_count < MAX_USES)
        facts->uses[facts->use_count++] = use;
    facts->is_in_string |= compares_bytes(old);
    facts->has_rivals |= old->kind == OPERANDS_SWITCH;
    facts->equals_constant |= old->kind == OPERANDS_SWITCH;
    if (is_expected(old)) {
        facts->equals_constant = true;
        facts->has_rivals |= meets_other_constant(log, use.operand / 2, old);
    } else if (old->constant && compares_bytes(old)) {
        facts->has_rivals = true;
    }
    facts->meets_constant |= old->constant;
}

// The logs can be compared for as long as they agree on the sites.
static struct byte_facts probe_byte(struct prober *prober, uint32_t at)
{
    uint8_t byte = prober->input.data[at];
    probe_begin(prober)->data[at] = (uint8_t)~byte;
    struct response response = probe_run_for_operands(prober);
    struct byte_facts facts = {.matters = response.differs, .fitness = response.fitness};
    struct operand_log before = prober->operands, after = response.operands;
    for (uint32_t i = 0; i < MIN(before.count, after.count); i++) {
        const struct operands *old = &before.items[i], *new = &after.items[i];
        if (old->site != new->site)
            break;
        for (enum side side = SIDE_LEFT; side < variable_sides(old) && !compares_floats(old);
             side++) {
            struct use use = {2 * i + side, 0};
            if (side_changed(old, new, side) &&
                find_rank(old, new, side, (uint8_t)~byte - byte, &use.rank))
                note_use(&facts, old, after, use);
        }
    }
    facts.matters |= facts.use_count > 0;
    return facts;
}

static void probe_bytes(struct prober *prober, struct byte_facts *facts)
{
    uint32_t probes = 0, run = 0;
    for (uint32_t at = 0; at < prober->input.size && !prober->is_over; at++) {
        bool is_zero = prober->input.data[at] == 0;
        if (!prober->matters[at] || field_map_at(prober->map, at)) {
            run = 0;
        } else if (probes == MAX_BYTE_PROBES || (run >= DATA_RUN && at % DATA_SAMPLE && !is_zero)) {
            facts[at] =
                (struct byte_facts){.matters = true, .fitness = at ? facts[at - 1].fitness : 0};
        } else {
            probes++;
            facts[at] = probe_byte(prober, at);
            run = is_zero || facts[at].meets_constant ? 0 : run + 1;
        }
    }
}

// Whether some operand has the next byte just above this one, or just below it.
static bool is_followed(const struct byte_facts *facts, int direction)
{
    for (uint32_t i = 0; i < facts[0].use_count; i++)
        for (uint32_t j = 0; j < facts[1].use_count; j++)
            if (facts[0].uses[i].operand == facts[1].uses[j].operand &&
                facts[1].uses[j].rank == facts[0].uses[i].rank + (uint32_t)direction)
                return true;
    return false;
}

static struct format_field describe(const struct prober *prober, const struct byte_facts *facts,
                                    struct byte_range range, enum field_encoding encoding)
{
    struct byte_facts all = {0};
    for (const struct byte_facts *byte = facts + range.from; byte < facts + range.to; byte++) {
        all.equals_constant |= byte->equals_constant;
        all.has_rivals |= byte->has_rivals;
        all.fitness = MAX(all.fitness, byte->fitness);
    }
    enum field_kind kind = encoding == BYTES_FIELD ? FIELD_DATA : FIELD_NUMBER;
    if (all.equals_constant && (all.has_rivals || all.fitness > 0))
        kind = all.has_rivals ? FIELD_SELECTOR : FIELD_MAGIC;
    return (struct format_field){
        range.from, (uint16_t)range_size(range), (uint8_t)kind, (uint8_t)encoding,
        .odds = truzz_odds(truzz_probability(all.fitness, prober->oracle->floor))};
}

// Returns by how many the big-endian numbers outnumber the others.
static int group_by_operands(struct prober *prober, const struct byte_facts *facts)
{
    int balance = 0;
    for (uint32_t at = 0, end; at + 1 < prober->input.size; at = end) {
        int direction = is_followed(facts + at, 1) ? 1 : -1;
        uint32_t longest = facts[at].is_in_string ? OPERAND_MAX_BYTES : sizeof(uint64_t);
        for (end = at + 1; end < MIN(prober->input.size, at + longest) &&
                           is_followed(facts + end - 1, direction);)
            end++;
        if (end - at == 1)
            continue;
        enum field_encoding encoding = facts[at].is_in_string ? BYTES_FIELD
                                       : direction > 0        ? LITTLE_ENDIAN_FIELD
                                                              : BIG_ENDIAN_FIELD;
        struct format_field field = describe(prober, facts, (struct byte_range){at, end}, encoding);
        balance += field.kind == FIELD_NUMBER ? -direction : 0;
        field_map_put(prober->map, field);
    }
    return balance;
}

static bool is_loose(const struct prober *prober, const struct byte_facts *facts, uint32_t at)
{
    return at < prober->input.size && facts[at].matters && !facts[at].equals_constant &&
           !field_map_at(prober->map, at);
}

// Names are mostly read a byte at a time.
static void group_text(struct prober *prober, const struct byte_facts *facts)
{
    for (uint32_t at = 0, end; at < prober->input.size; at = end + 1) {
        for (end = at; end < prober->input.size && end - at < UINT16_MAX && facts[end].matters &&
                       isprint(prober->input.data[end]) && !field_map_at(prober->map, end);)
            end++;
        if (end - at < MIN_TEXT)
            continue;
        end += is_loose(prober, facts, end) && prober->input.data[end] == 0 && end - at > MIN_TEXT;
        field_map_put(prober->map,
                      describe(prober, facts, (struct byte_range){at, end}, BYTES_FIELD));
        end--;
    }
}

// The upper bytes of a number may fail a check before they reach its comparison.
static void widen(struct prober *prober, const struct byte_facts *facts)
{
    FOR_EACH_FIELD (field, prober->map) {
        uint32_t size = field->size;
        bool is_big = field->encoding == BIG_ENDIAN_FIELD;
        if (field->kind != FIELD_NUMBER || (size != 2 && size != 4) || (is_big && field->at < size))
            continue;
        uint32_t upper = is_big ? field->at - size : field->at + size;
        bool fits = MIN(upper, field->at) % (2 * size) == 0;
        for (uint32_t at = upper; fits && at < upper + size; at++)
            fits =
                is_loose(prober, facts, at) && !facts[at].use_count && prober->input.data[at] == 0;
        if (fits) {
            field->at = MIN(upper, field->at);
            field->size *= 2;
        }
    }
}

// Offsets and sizes often go to no comparison, but are small: their upper half is zero.
static bool looks_like_number(const struct prober *prober, const struct byte_facts *facts,
                              const struct format_field *field)
{
    for (uint32_t at = field->at; at < field_bytes(field).to; at++)
        if (!is_loose(prober, facts, at))
            return false;
    uint64_t value = field_value(field, prober->input.data);
    return value > 0 && (value >> 4 * field->size == 0 || value <= prober->input.size);
}

// Aligned ones go first, and wide ones before those that would be a part of them.
static void group_by_values(struct prober *prober, const struct byte_facts *facts,
                            enum field_encoding encoding)
{
    static const struct {
        uint16_t size, alignment;
    } shapes[] = {{8, 8}, {4, 4}, {4, 2}, {2, 2}, {4, 1}, {2, 1}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        struct format_field field = {.size = shapes[i].size, .encoding = (uint8_t)encoding};
        for (; field.at < prober->input.size; field.at += shapes[i].alignment)
            if (looks_like_number(prober, facts, &field) &&
                (field.size < 8 || field_value(&field, prober->input.data) <= UINT16_MAX))
                field_map_put(prober->map, describe(prober, facts, field_bytes(&field), encoding));
    }
}

static void group_the_rest(struct prober *prober, const struct byte_facts *facts)
{
    for (uint32_t at = 0, end; at < prober->input.size; at = end) {
        for (end = at;
             is_loose(prober, facts, end) && !facts[end].use_count && end - at < UINT16_MAX;)
            end++;
        bool is_data = end - at > 1;
        end = MAX(end, at + 1);
        if (facts[at].matters && !field_map_at(prober->map, at))
            field_map_put(prober->map, describe(prober, facts, (struct byte_range){at, end},
                                                is_data ? BYTES_FIELD : LITTLE_ENDIAN_FIELD));
    }
}

static int known_balance(const struct field_map *map)
{
    int balance = 0;
    FOR_EACH_FIELD (field, map)
        if (field->size > 1 && (field->kind == FIELD_NUMBER || is_relation(field)))
            balance +=
                (field->encoding == BIG_ENDIAN_FIELD) - (field->encoding == LITTLE_ENDIAN_FIELD);
    return balance;
}

void infer_numbers(struct prober *prober)
{
    struct byte_facts *facts = allocate(prober->input.size, sizeof *facts);
    int balance = known_balance(prober->map);
    probe_bytes(prober, facts);
    balance += group_by_operands(prober, facts);
    group_text(prober, facts);
    widen(prober, facts);
    group_by_values(prober, facts, balance > 0 ? BIG_ENDIAN_FIELD : LITTLE_ENDIAN_FIELD);
    group_by_values(prober, facts, balance > 0 ? LITTLE_ENDIAN_FIELD : BIG_ENDIAN_FIELD);
    group_the_rest(prober, facts);
    free(facts);
}
