#include "fuzz/i2s/colour.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "fuzz/cmplog.h"
#include "fuzz/i2s/mapped_edit.h"
#include "fuzz/messages.h"
#include "fuzz/operand_matcher.h"

enum {
    FIRST_RANGES = 8,     // at most, into which the entry is cut
    TAIL_BYTES = 67,      // that a probe appends: room for a keyword, and no round number
    BASE_PROBES = 24,     // for any entry
    PROBES_PER_GOAL = 4,  // in addition,
    MAX_PROBES = 160,     // up to this
    MIN_BLIND_RANGE = 16, // bytes: smaller ones are halved only if they hold an operand's value
    MIN_BLIND_SHARE = 32, // or, in a short entry, ones smaller than this part of it
};

// A large entry is cut at these distances from either end, where headers and indices lie.
static const uint32_t end_cuts[] = {0, 64, 512, 4096, END_BYTES};

enum {
    LARGE_FIRST_RANGES = 2 * COUNT_OF(end_cuts) - 1,
    LARGE_PROBES = 32, // in addition, for the ten more halvings that its middle may take
    MAX_RANGES = FIRST_RANGES + LARGE_FIRST_RANGES + 1 + 2 * (MAX_PROBES + LARGE_PROBES),
};

// A range, and the goals whose fields it may hold.
struct region {
    struct byte_range range;
    bool candidates[MAX_GOALS];
};

struct search {
    struct round *round;
    struct input entry;
    struct goals *goals;
    struct operand_matcher matcher;
    uint32_t sites[MAX_GOALS];         // the goals'
    struct region regions[MAX_RANGES]; // a queue, and so the widest first
    size_t next, count;
};

// Another byte of the same class, so that words and numbers still parse.
static uint8_t recolour(uint8_t byte, struct random *random)
{
    uint32_t first = isdigit(byte) ? '0' : islower(byte) ? 'a' : isupper(byte) ? 'A' : 0;
    uint32_t size = isdigit(byte) ? 10 : isalpha(byte) ? 26 : 256;
    return (uint8_t)(first + (byte - first + 1 + random_below(random, size - 1)) % size);
}

// A value of some substance that the entry holds exactly once needs no probe.
static void locate_unique(struct search *search, struct goal *goal)
{
    struct fields *fields = &goal->fields;
    fields_by_value(fields, search->entry, (struct byte_range){0, search->entry.size},
                    goal->operands, search->round->random);
    const struct field *best = &fields->items[0];
    struct edit edits[MAX_SOLUTIONS];
    goal->located =
        fields->offered == 1 && best->size > 2 &&
        (compares_bytes(goal->operands) || side_value(goal->operands, best->side) > UINT8_MAX) &&
        field_solve(best, goal->operands, edits) > 0;
    if (!goal->located)
        *fields = (struct fields){0};
}

static void add_first_region(struct search *search, struct byte_range range)
{
    struct region *region = &search->regions[search->count++];
    region->range = range;
    for (size_t i = 0; i < search->goals->count; i++)
        region->candidates[i] = true;
}

// Ranges are aligned powers of two, as the fields of binary formats are.
static void cut_evenly(struct search *search, uint32_t size)
{
    uint32_t step = 8;
    while (step * FIRST_RANGES < size)
        step *= 2;
    for (uint32_t from = 0; from < size; from += step)
        add_first_region(search, (struct byte_range){from, MIN(from + step, size)});
}

static void cut_near_ends(struct search *search, uint32_t size)
{
    for (size_t i = 1; i < COUNT_OF(end_cuts); i++) {
        add_first_region(search, (struct byte_range){end_cuts[i - 1], end_cuts[i]});
        add_first_region(search, (struct byte_range){size - end_cuts[i], size - end_cuts[i - 1]});
    }
    add_first_region(search, (struct byte_range){END_BYTES, size - END_BYTES});
}

// The tail comes last, and finds the goals that depend on the entry's size or on bytes that it
// lacks.
static void add_first_regions(struct search *search)
{
    uint32_t size = search->entry.size;
    (is_large(size) ? cut_near_ends : cut_evenly)(search, size);
    if (size < round_max_length(search->round))
        add_first_region(search, (struct byte_range){size, MIN(size + TAIL_BYTES,
                                                               round_max_length(search->round))});
}

static bool is_open(const struct search *search, const struct region *region, size_t goal)
{
    return region->candidates[goal] && !search->goals->items[goal].located;
}

static bool is_worth_a_probe(const struct search *search, const struct region *region)
{
    for (size_t i = 0; i < search->goals->count; i++)
        if (is_open(search, region, i))
            return true;
    return region->range.from == search->entry.size;
}

// Draws once for each value of a byte, which is enough to show that a range matters.
static void recolour_by_table(uint8_t *data, struct byte_range range, struct random *random)
{
    uint8_t colours[UINT8_MAX + 1];
    for (size_t byte = 0; byte < sizeof colours; byte++)
        colours[byte] = recolour((uint8_t)byte, random);
    for (uint32_t at = range.from; at < range.to; at++)
        data[at] = colours[data[at]];
}

// False if the range holds only a separator.
static bool draft_probe(struct search *search, struct byte_range range)
{
    struct round *round = search->round;
    uint8_t *data = batch_draft(round->batch, search->entry);
    if (is_wide(range, search->entry))
        recolour_by_table(data, range, round->random);
    else
        for (uint32_t at = range.from; at < range.to; at++)
            data[at] = recolour(at < search->entry.size ? data[at] : 0, round->random);
    if (round_has_sessions(round) &&
        !restore_separators(data, search->entry, range.from, range.to - range.from))
        return false;
    struct origin origin = round_origin(round);
    origin.position = range.from;
    batch_add(round->batch, MAX(search->entry.size, range.to), origin);
    return true;
}

static void guess(struct search *search, const struct region *region)
{
    for (size_t i = 0; i < search->goals->count; i++) {
        struct goal *goal = &search->goals->items[i];
        if (is_open(search, region, i))
            fields_by_value(&goal->fields, search->entry, region->range, goal->operands,
                            search->round->random);
    }
}

static void add_half(struct search *search, const struct region *whole, struct byte_range range)
{
    struct region *half = &search->regions[search->count++];
    half->range = range;
    for (size_t i = 0; i < search->goals->count; i++)
        half->candidates[i] =
            is_open(search, whole, i) &&
            (range.to - range.from >= MIN(MIN_BLIND_RANGE, search->entry.size / MIN_BLIND_SHARE) ||
             may_hold_field(search->entry, range, search->goals->items[i].operands));
}

static void halve(struct search *search, const struct region *region)
{
    struct byte_range range = region->range;
    if (range.from == search->entry.size)
        return;
    if (range.to - range.from == 1) {
        guess(search, region);
        return;
    }
    uint32_t middle = range.from + (1U << (31 - __builtin_clz(range.to - range.from - 1)));
    add_half(search, region, (struct byte_range){range.from, middle});
    add_half(search, region, (struct byte_range){middle, range.to});
}

// For a goal that a longer input does not reach, perhaps for want of a length field to match.
static void guess_length(struct goal *goal, uint32_t size)
{
    const struct operands *operands = goal->operands;
    for (enum side side = SIDE_LEFT; side < variable_sides(operands); side++)
        if (!compares_bytes(operands) && !compares_floats(operands) &&
            side_value(operands, side) == size)
            goal->length = length_field(operands, side, size);
}

static void note_influence(struct goal *goal, const struct change *change)
{
    uint32_t narrowest = range_size(goal->influence);
    if (narrowest == 0 || range_size(change->range) < narrowest)
        goal->influence = change->range;
    if (change->after.size > change->before.size)
        goal->needed_size = change->after.size;
}

// Returns whether the probe settles what its range has to do with the goal.
static bool examine(struct goal *goal, const struct change *change, const struct operands *after)
{
    const struct operands *before = goal->operands;
    if (!after) {
        if (change->after.size > change->before.size)
            guess_length(goal, change->before.size);
        return false;
    }
    if (!operands_changed(before, after))
        return true;

    note_influence(goal, change);
    struct fields found = {0};
    fields_by_change(&found, change, before, after);
    if (found.count == 0 || found.offered > MAX_FIELDS)
        return false;
    // A check of a length field against the size can be passed from either side.
    if (found.items[0].encoding == ENCODING_LENGTH) {
        goal->length = found.items[0];
    } else if (!goal->located) {
        goal->fields = found;
        goal->located = true;
    }
    return true;
}

static void digest(struct search *search, struct region *region, struct input probe,
                   const struct run *run)
{
    const struct operands *counterparts[MAX_GOALS];
    operand_matcher_find(&search->matcher, run->operands, counterparts);
    struct change change = {search->entry, probe, region->range};
    bool is_tail = probe.size > search->entry.size;
    for (size_t i = 0; i < search->goals->count; i++)
        if (is_tail || is_open(search, region, i))
            region->candidates[i] = !examine(&search->goals->items[i], &change, counterparts[i]);
}

// Probes the regions at the head of the queue, at most `*allowance` of them.
static bool probe_batch(struct search *search, uint32_t *allowance, struct error *error)
{
    struct batch *batch = search->round->batch;
    struct region *regions[BATCH_MAX_INPUTS];
    size_t count = 0;
    for (; search->next < search->count && count < *allowance && !batch_is_full(batch);
         search->next++) {
        if (!is_worth_a_probe(search, &search->regions[search->next]))
            continue;
        regions[count] = &search->regions[search->next];
        count += draft_probe(search, regions[count]->range);
    }
    *allowance -= (uint32_t)count;
    cmplog_execute(search->round,
                   (struct site_list){.ids = search->sites, .count = search->goals->count});
    for (size_t i = 0; i < count; i++)
        digest(search, regions[i], batch->inputs[i], &batch->runs[i]);
    for (size_t i = 0; i < count; i++)
        halve(search, regions[i]);
    return cmplog_dismiss(search->round, error);
}

bool colour_entry(struct round *round, struct goals *goals, struct error *error)
{
    struct search *search = allocate(1, sizeof *search);
    search->round = round;
    search->entry = entry_input(round->entry);
    search->goals = goals;
    for (size_t i = 0; i < goals->count; i++) {
        search->sites[i] = goals->items[i].operands->site;
        operand_matcher_add(&search->matcher, goals->items[i].operands);
        locate_unique(search, &goals->items[i]);
    }
    add_first_regions(search);

    uint32_t allowance = MIN(BASE_PROBES + PROBES_PER_GOAL * (uint32_t)goals->count, MAX_PROBES);
    allowance += is_large(search->entry.size) ? LARGE_PROBES : 0;
    bool ok = true;
    while (ok && allowance > 0 && search->next < search->count && !round_is_over(round))
        ok = probe_batch(search, &allowance, error);
    for (; search->next < search->count; search->next++)
        guess(search, &search->regions[search->next]);
    for (size_t i = 0; i < goals->count; i++)
        guess_by_map(round->entry, &goals->items[i]);

    operand_matcher_close(&search->matcher);
    free(search);
    return ok;
}
