#include <criterion/criterion.h>

#include "fuzz/hosts/hosts.h"
#include "fuzz/neuzz/drafts.h"
#include "truzz/protection.h"

enum {
    PUSHES = 2000
};

Test(drafts, validation_bytes_are_pushed_together_and_seldom_whatever_their_fitness)
{
    uint8_t data[] = {9, 9, 9};
    uint8_t protection[] = {truzz_odds(0.9F), truzz_odds(0.7F), truzz_odds(0.1F)};
    const struct byte_gradient group[] = {{0, 1}, {1, 1}, {2, -1}};
    struct fuzzer_options options = fuzzer_defaults();
    struct batch batch;
    batch_open(&batch);
    struct round round = {
        .entry = &(struct entry){.data = data, .size = sizeof data, .protection = protection},
        .batch = &batch,
        .random = &(struct random){0},
        .options = &options,
        .runner = &(struct runner){.stats.stage = "gradient"},
    };

    int moved = 0;
    for (int i = 0; i < PUSHES; i++, batch.count = 0) {
        draft_push(&round, group, 3, 4);
        cr_assert_eq(batch.count, 1);
        const uint8_t *mutant = batch.inputs[0].data;
        bool spared = mutant[1] == 9;
        cr_assert_arr_eq(mutant, spared ? "\x0d\x09\x09" : "\x0d\x0d\x05", sizeof data);
        moved += !spared;
    }
    cr_expect_float_eq((float)moved / PUSHES, options.analysis.floor, 0.02);
    batch_close(&batch);
}
