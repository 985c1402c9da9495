#include "fuzz/greyone/guided.h"

enum {
    MAX_CHANGES_LOG2 = 2, // a mutant has 1, 2 or 4 changes
    STRAY_RARITY = 16,    // one change in so many is beside its byte, in case taint was missed
};

static const struct branch *draw_branch(const struct taint *taint, struct random *random)
{
    const struct branch *branch = taint->branches;
    for (uint32_t draw = random_below(random, taint->total_weight); draw >= branch->weight;)
        draw -= branch++->weight;
    return branch;
}

static uint32_t draw_byte(const struct taint *taint, const struct branch *branch,
                          struct random *random)
{
    uint32_t draw = random_below(random, branch->weight);
    for (uint32_t i = 0;; i++) {
        uint32_t weight = branch->depends_on[i] ? taint->byte_weights[i] : 0;
        if (draw < weight)
            return taint->window.from + i;
        draw -= weight;
    }
}

static void change_byte(uint8_t *byte, struct random *random)
{
    uint32_t addend = 1 + random_below(random, MAX_ADDEND);
    if (random_one_in(random, 2))
        *byte ^= (uint8_t)(1 << random_below(random, 8));
    else
        *byte = (uint8_t)(random_one_in(random, 2) ? *byte + addend : *byte - addend);
}

void draft_guided(struct round *round, const struct taint *taint, const uint8_t *base)
{
    struct random *random = round->random;
    uint32_t size = round->entry->size;
    uint8_t *data = batch_draft(round->batch, (struct input){base, size});
    const struct branch *branch = draw_branch(taint, random);
    struct origin origin = round_origin(round);
    for (uint32_t n = 1U << random_below(random, MAX_CHANGES_LOG2 + 1); n > 0; n--) {
        uint32_t at = draw_byte(taint, branch, random);
        if (random_one_in(random, STRAY_RARITY))
            at = random_one_in(random, 2) ? at + 1 : at - 1;
        if (at < size && round_accepts(round, at, 1)) {
            change_byte(&data[at], random);
            origin.repeats++;
        }
    }
    if (origin.repeats > 0)
        batch_add(round->batch, size, origin);
}
