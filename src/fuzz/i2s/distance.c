#include "fuzz/i2s/distance.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "fuzz/cmplog.h"
#include "fuzz/i2s/floats.h"
#include "fuzz/messages.h"

enum {
    MAX_INFLUENCE = 80, // bytes, each of which takes a run to test
    MAX_SOURCE = 8,     // bytes from which an operand is computed
    MAX_GAP = 2,        // bytes among those that seem to have no effect
};

struct search {
    struct round *round;
    struct input entry;
    const struct operands *operands; // the entry's
    struct byte_range source;        // the bytes that they depend on
    struct error *error;
    bool failed;
    bool solved; // some run has made unequal sides equal
};

// The left side less the right, in one run.
struct sample {
    bool reached;
    uint64_t difference; // modulo the size of an integer
    long double distance;
};

static struct sample sample_of(const struct operands *operands)
{
    if (!operands)
        return (struct sample){0};
    uint32_t size = operands->left_size;
    uint64_t left = side_value(operands, SIDE_LEFT), right = side_value(operands, SIDE_RIGHT);
    long double distance =
        compares_floats(operands)
            ? (long double)side_float(operands, SIDE_LEFT) - side_float(operands, SIDE_RIGHT)
            : (long double)(int64_t)integer_extend(left, size) -
                  (long double)(int64_t)integer_extend(right, size);
    return (struct sample){!isnan(distance), integer_truncate(left - right, size), distance};
}

static bool draft(struct search *search, const struct edit *edit)
{
    struct round *round = search->round;
    return !search->failed && !round_is_over(round) &&
           !(round_has_sessions(round) &&
             touches_separator(search->entry, edit->at, edit->removed)) &&
           edit_draft(round, search->entry, edit);
}

static void judge(struct search *search, struct edit edit)
{
    if (draft(search, &edit))
        search->failed = !round_flush(search->round, search->error);
}

static struct sample measure(struct search *search, struct edit edit)
{
    const struct operands *operands = search->operands;
    if (!draft(search, &edit))
        return (struct sample){0};
    cmplog_execute(search->round, (struct site_list){&operands->site, 1, 0});
    struct sample sample = sample_of(
        operand_log_find(search->round->batch->runs[0].operands, operands->site, operands->turn));
    search->failed = !cmplog_dismiss(search->round, search->error);
    return sample;
}

// Inverts these bits of a little-endian number.
static struct edit flip(const struct search *search, struct byte_range range, uint64_t bits)
{
    uint32_t size = range_size(range);
    struct edit edit = {range.from, size, size, .least_size = 0};
    integer_store(edit.bytes, size, false,
                  integer_load(search->entry.data + range.from, size, false) ^ bits);
    return edit;
}

// Finding the source.

// A byte may also hold bits that an earlier check reads, and then each end is tried alone.
static bool has_effect(struct search *search, uint32_t at)
{
    static const uint8_t masks[] = {0xff, 0x01, 0x80};
    for (size_t i = 0; i < sizeof masks; i++) {
        struct sample sample =
            measure(search, flip(search, (struct byte_range){at, at + 1}, masks[i]));
        if (sample.reached && sample.difference != sample_of(search->operands).difference)
            return true;
        if (sample.reached && i == 0)
            break;
    }
    return false;
}

// False if there is none, or it has too many bytes.
static bool find_source(struct search *search, struct byte_range influence)
{
    struct byte_range *source = &search->source;
    uint32_t first = influence.from;
    while (first < influence.to && !has_effect(search, first))
        first++;
    if (first == influence.to)
        return false;
    *source = (struct byte_range){first, first + 1};
    for (uint32_t at = first + 1;
         at < MIN(source->to + MAX_GAP, search->entry.size) && range_size(*source) <= MAX_SOURCE;
         at++)
        if (has_effect(search, at))
            source->to = at + 1;
    for (uint32_t at = influence.from;
         at-- > 0 && at + MAX_GAP >= source->from && range_size(*source) <= MAX_SOURCE;)
        if (has_effect(search, at))
            source->from = at;
    return range_size(*source) <= MAX_SOURCE;
}

// Linear functions, of which a bit field is one: each bit adds its own weight to the difference.

// The bits whose weights add up to `rest`, or to as many of its low bits as they can. Each bit of
// `rest`, from the lowest up, needs the weight that begins there.
static uint64_t choose_bits(const uint64_t *weights, uint32_t count, uint64_t rest)
{
    uint64_t bits = 0;
    for (uint64_t place = 1; place; place <<= 1) {
        for (uint32_t i = 0; i < count && rest & place; i++) {
            if ((weights[i] & -weights[i]) == place) {
                bits |= 1ULL << i;
                rest -= weights[i];
            }
        }
    }
    return bits;
}

static void solve_linear(struct search *search)
{
    uint64_t weights[8 * MAX_SOURCE], any = 0;
    uint64_t difference = sample_of(search->operands).difference;
    uint32_t count = 8 * range_size(search->source);
    for (uint32_t i = 0; i < count; i++) {
        struct sample sample = measure(search, flip(search, search->source, 1ULL << i));
        weights[i] = sample.reached ? integer_truncate(sample.difference - difference,
                                                       search->operands->left_size)
                                    : 0;
        any |= weights[i];
    }
    const uint64_t step = any & -any, goals[] = {0, step, -step};
    for (size_t i = 0; i < MAX_SOLUTIONS; i++) {
        struct edit edit =
            flip(search, search->source, choose_bits(weights, count, goals[i] - difference));
        if (i == 0) {
            struct sample sample = measure(search, edit);
            search->solved = sample.reached && sample.difference == 0;
        }
        judge(search, edit);
    }
}

// Monotonic functions.

static struct edit spell(const struct field *field, uint64_t value)
{
    struct edit edit;
    field_assign(field, &(struct operands){.left_size = sizeof value}, value, &edit);
    return edit;
}

static bool is_short_of_zero(struct sample sample, long double distance)
{
    return sample.reached && (distance > 0 ? sample.distance > 0 && sample.distance <= distance
                                           : sample.distance < 0 && sample.distance >= distance);
}

// Moves the field from `near` towards `far`, to where the distance changes its sign. A value that
// misses the comparison, or makes the distance grow, is taken to be too far.
static void bisect(struct search *search, const struct field *field, uint64_t near, uint64_t far)
{
    struct sample first = measure(search, spell(field, near));
    long double distance = first.distance;
    bool has_crossed = false;
    while (first.reached && !search->solved && MAX(near, far) - MIN(near, far) > 1) {
        uint64_t middle = MIN(near, far) + (MAX(near, far) - MIN(near, far)) / 2;
        struct sample sample = measure(search, spell(field, middle));
        if (is_short_of_zero(sample, distance)) {
            near = middle;
            distance = sample.distance;
        } else {
            far = middle;
            has_crossed = sample.reached && sample.distance * distance <= 0;
            search->solved = sample.reached && sample.distance == 0;
        }
    }
    for (uint64_t i = 0; has_crossed && i < MAX_SOLUTIONS; i++)
        judge(search, spell(field, far - 1 + i));
}

// Overflow mostly spares small numbers, so the search from zero comes first.
static void solve_binary(struct search *search, enum encoding order)
{
    struct field field = {search->source.from, range_size(search->source), .encoding = order};
    uint64_t value = integer_load(search->entry.data + field.at, field.size, order == ENCODING_BIG);
    uint64_t highest = integer_truncate(UINT64_MAX, field.size);
    const uint64_t ends[][2] = {{0, highest}, {value, 0}, {value, highest}};
    for (size_t i = 0; i < COUNT_OF(ends) && !search->solved; i++)
        bisect(search, &field, ends[i][0], ends[i][1]);
}

static void solve_numeral(struct search *search, struct byte_range influence)
{
    const uint8_t *data = search->entry.data;
    for (uint32_t at = influence.from; at < influence.to && !search->solved; at++) {
        if (!isdigit(data[at]))
            continue;
        struct sample sample = measure(search, flip(search, (struct byte_range){at, at + 1}, 1));
        if (!sample.reached || sample.difference == sample_of(search->operands).difference)
            continue;
        struct field field = {at, 0, ENCODING_NUMERAL, .radix = 10};
        while (field.at > 0 && isdigit(data[field.at - 1]))
            field.at--;
        while (field.at + field.size < search->entry.size && field.size < NUMERAL_DIGITS &&
               isdigit(data[field.at + field.size]))
            field.size++;
        bisect(search, &field, 0, INT32_MAX);
        return;
    }
}

bool is_worth_a_search(const struct goal *goal)
{
    uint32_t size = range_size(goal->influence);
    return goal->open && !goal->chained && !goal->cases && goal->length.size == 0 &&
           (!goal->located || goal->retried) && !compares_bytes(goal->operands) && size > 0 &&
           size <= MAX_INFLUENCE;
}

static void solve(struct search *search, struct byte_range influence)
{
    solve_numeral(search, influence);
    if (search->solved || !find_source(search, influence))
        return;
    if (!compares_floats(search->operands))
        solve_linear(search);
    solve_binary(search, ENCODING_LITTLE);
    if (range_size(search->source) > 1)
        solve_binary(search, ENCODING_BIG);
}

// Trimming may have cut the source off. What is added serves as binary numbers and as numerals.
static void solve_extended(struct search *search, const struct goal *goal)
{
    uint8_t *data = memcpy(allocate(goal->needed_size, 1), search->entry.data, search->entry.size);
    for (uint32_t at = search->entry.size; at < goal->needed_size; at++)
        data[at] = at % 2 ? ' ' : '1';
    search->entry = (struct input){data, goal->needed_size};
    uint32_t site = goal->operands->site;
    struct operand_log log =
        operand_log_copy(cmplog_at(search->round, search->entry, (struct site_list){&site, 1, 0}));
    search->operands = operand_log_find(log, site, goal->operands->turn);
    if (search->operands)
        solve(search, goal->influence);
    operand_log_free(log);
    free(data);
}

bool search_by_distance(struct round *round, const struct goal *goal, struct error *error)
{
    struct search search = {round, entry_input(round->entry), goal->operands, .error = error};
    if (goal->needed_size > 0)
        solve_extended(&search, goal);
    else
        solve(&search, goal->influence);
    return !search.failed;
}
