// FrameShift's test for a length or a count: raising it harms the path, and inserting as much at
// the end of its span mends that.
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "fields/prober.h"

enum {
    MAX_GUESSES = 12, // for one number
    MAX_TWINS = 4,    // numbers that all state one length
    MAX_RECORD = 64,  // bytes
    PASSES = 2,       // an inner length may need one that comes later in the input
};

struct trial {
    struct prober *prober;
    struct format_field twins[MAX_TWINS]; // the number first
    uint32_t twin_count;
    uint32_t value;
    uint32_t repeats; // of the usual growth
};

struct guess {
    uint32_t from, unit;
};

static struct format_field related(const struct trial *trial, size_t twin, struct guess guess)
{
    struct byte_range span = {guess.from, guess.from + trial->value * guess.unit};
    return field_relate(trial->twins[twin], guess.unit > 1 ? FIELD_COUNT : FIELD_LENGTH, span,
                        guess.unit, trial->prober->input.data);
}

static uint32_t distance_grown(const struct trial *trial, struct guess guess, bool with_zeros)
{
    struct prober *prober = trial->prober;
    struct byte_range span = related(trial, 0, guess).span;
    if (span.to > prober->input.size)
        return FAR_AWAY;
    struct mapped_input *draft = probe_begin(prober);
    // Only relations are sure enough of their widths to forbid a guess.
    struct format_field *split = field_map_at(draft->map, span.to);
    if (split && !is_relation(split))
        split->kind = FIELD_DATA;
    for (size_t i = 0; i < trial->twin_count; i++)
        field_map_put(draft->map, related(trial, i, guess));
    struct insertion growth = {span.to, trial->repeats * (guess.unit > 1 ? guess.unit : GROWTH),
                               span};
    return probe_grow(prober, growth, with_zeros) ? probe_run(prober).distance : FAR_AWAY;
}

static uint32_t distance_raised(const struct trial *trial, uint32_t by)
{
    struct mapped_input *draft = probe_begin(trial->prober);
    for (size_t i = 0; i < trial->twin_count; i++)
        field_store(&trial->twins[i], draft->data, trial->value + by * trial->repeats);
    return probe_run(trial->prober).distance;
}

// The size of record at which the bytes after a count repeat best; 0 if they do not.
static uint32_t guess_record_size(struct input input, uint32_t from, uint32_t count)
{
    uint32_t best = 0;
    double best_share = 0.5;
    for (uint32_t unit = 2; unit <= MAX_RECORD && from + unit * count <= input.size; unit++) {
        uint32_t equal = 0, pairs = unit * (count - 1);
        for (uint32_t at = from; at < from + pairs; at++)
            equal += input.data[at] == input.data[at + unit];
        if (equal > best_share * pairs) {
            best_share = (double)equal / pairs;
            best = unit;
        }
    }
    return best;
}

// A span starts where a neighbour's ends or points, after its field, with it, or with the input.
static size_t guess_spans(const struct trial *trial, struct guess guesses[MAX_GUESSES])
{
    const struct format_field *own = &trial->twins[0];
    size_t count = 0;
    FOR_EACH_FIELD (other, trial->prober->map) {
        bool is_near = MAX(other->at, own->at) - MIN(other->at, own->at) <= NEIGHBOURHOOD;
        if (!is_near || !is_relation(other) || other->is_chunk || count == MAX_GUESSES - 3)
            continue;
        uint32_t from = other->kind == FIELD_CHECKSUM ? other->span.from : other->span.to;
        if (other->kind != FIELD_LENGTH || (other->at < own->at && from > own->at))
            guesses[count++] = (struct guess){from, 1};
    }
    guesses[count++] = (struct guess){field_bytes(own).to, 1};
    if (trial->value >= own->size)
        guesses[count++] = (struct guess){own->at, 1};
    if (trial->value >= field_bytes(own).to)
        guesses[count++] = (struct guess){0, 1};
    return count;
}

// An insertion anywhere near the end of a span mends the path, so the span is moved on until one
// does not. It stays if that never happens.
static struct guess skip_header(const struct trial *trial, struct guess guess, bool with_zeros,
                                uint32_t distance)
{
    for (uint32_t rest = 1; rest <= MAX_HEADER_REST; rest++)
        if (distance_grown(trial, (struct guess){guess.from + rest, 1}, with_zeros) >
            distance + trial->prober->clear_distance / 2)
            return (struct guess){guess.from + rest - 1, 1};
    return guess;
}

// In compressed data, a test is passed by chance now and then, but not twice.
static bool holds_again(struct trial trial, struct guess guess, bool with_zeros)
{
    trial.repeats = 3;
    return restores(trial.prober, distance_grown(&trial, guess, with_zeros),
                    distance_raised(&trial, GROWTH));
}

static bool find_span(const struct trial *trial, struct guess *best)
{
    uint32_t damaged = distance_raised(trial, GROWTH), least = FAR_AWAY;
    if (damaged < trial->prober->clear_distance)
        return false;
    struct guess guesses[MAX_GUESSES];
    size_t count = guess_spans(trial, guesses);
    bool with_zeros = false;
    for (size_t i = 0; i < 2 * count && least > 0; i++) {
        uint32_t distance = distance_grown(trial, guesses[i % count], i >= count);
        if (distance < least) {
            least = distance;
            *best = guesses[i % count];
            with_zeros = i >= count;
        }
    }
    if (!restores(trial->prober, least, damaged) || !holds_again(*trial, *best, with_zeros))
        return false;
    if (best->from == field_bytes(&trial->twins[0]).to)
        *best = skip_header(trial, *best, with_zeros, least);
    return true;
}

static bool find_records(const struct trial *trial, struct guess *guess)
{
    uint32_t from = field_bytes(&trial->twins[0]).to;
    *guess =
        (struct guess){from, trial->value < 2 || trial->twins[0].size < 2
                                 ? 0
                                 : guess_record_size(trial->prober->input, from, trial->value)};
    if (!guess->unit)
        return false;
    // A record that comes twice is itself worth a remark to many programs.
    uint32_t damaged = distance_raised(trial, 1);
    return damaged >= trial->prober->clear_distance &&
           distance_grown(trial, *guess, false) * 2 < damaged;
}

static bool add_twins(struct trial *trial)
{
    const struct prober *prober = trial->prober;
    const struct format_field *own = &trial->twins[0];
    FOR_EACH_FIELD (other, prober->map) {
        if (other->at == own->at || other->size != own->size || !is_untested(prober, other) ||
            field_value(other, prober->input.data) != trial->value)
            continue;
        if (trial->twin_count == MAX_TWINS)
            return false;
        trial->twins[trial->twin_count++] = *other;
    }
    return own->size > 1 && trial->twin_count > 1;
}

static bool test_number(struct prober *prober, struct format_field field)
{
    uint64_t value = field_value(&field, prober->input.data);
    if (value == 0 || value > prober->input.size || value + GROWTH > field_max_value(&field))
        return false;
    struct trial trial = {prober, {field}, 1, (uint32_t)value, 1};
    struct guess guess;
    if (!find_records(&trial, &guess) && !find_span(&trial, &guess) &&
        !(add_twins(&trial) && find_span(&trial, &guess)))
        return false;
    for (size_t i = 0; i < trial.twin_count; i++)
        field_map_put(prober->map, related(&trial, i, guess));
    return true;
}

void infer_lengths(struct prober *prober)
{
    bool found = true;
    for (int pass = 0; found && pass < PASSES; pass++) {
        found = false;
        for (uint32_t i = 0; i < prober->map->count; i++)
            if (is_untested(prober, &prober->map->fields[i]))
                found |= test_number(prober, prober->map->fields[i]);
    }
}
