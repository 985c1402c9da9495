#include <criterion/criterion.h>

#include "fuzz/hosts/hosts.h"

static struct entry *add(struct corpus *corpus, uint32_t size, uint64_t branches, uint32_t first,
                         uint32_t count)
{
    static const uint8_t zeros[100];
    struct edge_hit hits[8];
    for (uint32_t i = 0; i < count; i++)
        hits[i] = (struct edge_hit){first + i, 1};
    struct run run = {.edges = {hits, count}, .branches = branches};
    return corpus_add(corpus, (struct input){zeros, size}, NO_ENTRY, &run, SPEED_USUAL);
}

Test(corpus, favours_the_cheapest_cover_and_the_scheduler_follows)
{
    struct fuzzer_stats stats = {0};
    struct corpus corpus = {.stats = &stats};
    struct entry *large = add(&corpus, 100, 10, 0, 4);
    corpus_cull(&corpus);
    cr_assert(large->favoured);

    struct entry *slow = add(&corpus, 10, 1000000, 0, 4);
    struct entry *left = add(&corpus, 10, 10, 0, 2);
    struct entry *right = add(&corpus, 10, 10, 2, 2);
    corpus_cull(&corpus);
    cr_assert(!large->favoured && !slow->favoured && left->favoured && right->favoured);
    corpus_finish_round(&corpus, left);
    cr_assert(stats.pending_favoured == 1 && stats.pending_total == 3);

    struct scheduler *scheduler = afl_scheduler();
    struct random random = {5};
    int picks_of_right = 0;
    for (int i = 0; i < 1000; i++)
        picks_of_right += scheduler->next(scheduler, &corpus, &random) == right;
    cr_assert_gt(picks_of_right, 940);
    cr_assert_lt(scheduler->energy(scheduler, &corpus, slow) * 3,
                 scheduler->energy(scheduler, &corpus, large));
    part_free(&scheduler->part);
    corpus_close(&corpus);
}
