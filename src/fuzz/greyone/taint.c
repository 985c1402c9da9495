#include "fuzz/greyone/taint.h"

#include <stdlib.h>

#include "base/memory.h"
#include "fuzz/cmplog.h"

enum probe_rule {
    FLIP_ONE_BIT,
    FLIP_ALL_BITS,
    ADD_A_LITTLE,
    RULE_COUNT,
};

static bool is_untouched(const struct operands *operands, const struct map *met)
{
    return (is_comparison(operands) && operands->one_sided) ||
           (expects_magic(operands) && map_get(met, operands->site, 0) == MAP_ABSENT);
}

// Gives the turn in which each untouched branch had the most equal bits, and their number.
static size_t find_closest(struct operand_log log, const struct map *met,
                           const struct operands **closest)
{
    struct map indices = {0};
    size_t count = 0;
    for (const struct operands *record = log.items; record < log.items + log.count; record++) {
        if (!is_untouched(record, met))
            continue;
        uint32_t index = map_get(&indices, record->site, 0);
        if (index == MAP_ABSENT) {
            map_put(&indices, record->site, 0, (uint32_t)count);
            closest[count++] = record;
        } else if (equal_bits(record) > equal_bits(closest[index])) {
            closest[index] = record;
        }
    }
    map_close(&indices);
    return count;
}

struct taint *taint_open(struct operand_log log, struct map *met, struct byte_range window,
                         struct random *random)
{
    struct taint *taint = allocate(1, sizeof *taint);
    taint->window = window;
    const struct operands **closest = allocate(log.count, sizeof(const struct operands *));
    for (size_t i = 0; i < log.count; i++)
        if (expects_magic(&log.items[i]) && sides_are_equal(&log.items[i]))
            map_put(met, log.items[i].site, 0, 0);
    size_t count = find_closest(log, met, closest);
    for (size_t i = 0; i < count; i++)
        if (random_below(random, (uint32_t)(count - i)) < MAX_BRANCHES - taint->matcher.count)
            operand_matcher_add(&taint->matcher, closest[i]);
    free(closest);
    return taint;
}

void taint_close(struct taint *taint)
{
    operand_matcher_close(&taint->matcher);
    free(taint);
}

static uint8_t apply_rule(enum probe_rule rule, uint8_t byte, struct random *random)
{
    if (rule == ADD_A_LITTLE)
        return (uint8_t)(byte + 1 + random_below(random, MAX_ADDEND));
    return (uint8_t)(byte ^ (rule == FLIP_ALL_BITS ? UINT8_MAX : 1 << random_below(random, 8)));
}

// The probe of a field's lowest byte may explain it too narrowly, so the widest copy is kept.
static void note_copies(struct branch *branch, const struct change *change,
                        const struct operands *before, const struct operands *after)
{
    struct fields found = {0};
    fields_by_change(&found, change, before, after);
    if (found.count > 0 && found.items[0].bias == 0 &&
        (branch->copies.count == 0 || found.items[0].size > branch->copies.items[0].size))
        branch->copies = found;
}

// A probe that does not reach a comparison says nothing of it, so control flow taints nothing.
static void digest(struct taint *taint, const struct change *change, struct operand_log log)
{
    const struct operands *counterparts[MAX_BRANCHES];
    operand_matcher_find(&taint->matcher, log, counterparts);
    for (size_t i = 0; i < taint->matcher.count; i++) {
        const struct operands *before = taint->matcher.members[i];
        const struct operands *after = counterparts[i];
        if (!after || !operands_changed(before, after))
            continue;
        taint->branches[i].depends_on[change->range.from - taint->window.from] = true;
        note_copies(&taint->branches[i], change, before, after);
    }
}

static bool run_probes(struct taint *taint, struct round *round, struct error *error)
{
    const struct batch *batch = round->batch;
    cmplog_execute(round, ALL_SITES);
    for (size_t i = 0; i < batch->count; i++) {
        uint32_t at = batch->origins[i].position;
        digest(taint, &(struct change){entry_input(round->entry), batch->inputs[i], {at, at + 1}},
               batch->runs[i].operands);
    }
    return round_flush(round, error);
}

static void weigh(struct taint *taint)
{
    struct branch *end = taint->branches + taint->matcher.count;
    for (const struct branch *branch = taint->branches; branch < end; branch++)
        for (size_t i = 0; i < TAINT_WINDOW; i++)
            taint->byte_weights[i] += branch->depends_on[i];
    for (struct branch *branch = taint->branches; branch < end; branch++) {
        for (size_t i = 0; i < TAINT_WINDOW; i++)
            branch->weight += branch->depends_on[i] ? taint->byte_weights[i] : 0;
        taint->total_weight += branch->weight;
    }
}

bool taint_infer(struct taint *taint, struct round *round, struct error *error)
{
    struct origin origin = round_origin(round);
    for (uint32_t at = taint->window.from; at < taint->window.to && !round_is_over(round); at++) {
        origin.position = at;
        for (enum probe_rule rule = 0; rule < RULE_COUNT; rule++) {
            uint8_t *data = batch_draft(round->batch, entry_input(round->entry));
            data[at] = apply_rule(rule, data[at], round->random);
            batch_add(round->batch, round->entry->size, origin);
            if (batch_is_full(round->batch) && !run_probes(taint, round, error))
                return false;
        }
    }
    if (!run_probes(taint, round, error))
        return false;
    weigh(taint);
    return true;
}
