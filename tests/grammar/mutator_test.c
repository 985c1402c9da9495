#include <criterion/criterion.h>
#include <stdlib.h>

#include "base/memory.h"
#include "fuzz/base.h"
#include "fuzz/mutators/mutators.h"
#include "grammar/load.h"

enum {
    ENTRIES = 1100, // more than keep their trees
    BATCHES = 20000,
};

// Counts the mutants of an entry that have the text, each from a batch of its own.
static int count_mutants_with(struct mutator *mutator, struct entry *entry, int batches,
                              const char *text)
{
    struct random random = {1};
    int count = 0;
    while (batches-- > 0) {
        uint8_t data[256];
        struct mutant mutant = {.data = memcpy(data, entry->data, entry->size),
                                .size = entry->size,
                                .min_size = 1,
                                .max_size = sizeof data,
                                .random = &random};
        mutator->begin_batch(mutator, &(struct round){.entry = entry, .random = &random},
                             &(struct base){0});
        mutator->mutate(mutator, &mutant, &(struct origin){0});
        count += memmem(data, mutant.size, text, strlen(text)) != NULL;
    }
    return count;
}

Test(grammar_mutator, only_the_latest_trees_are_kept)
{
    struct grammar grammar = {0};
    cr_assert(grammar_load(&grammar, "json", &(struct error){0}));
    struct mutator *mutator = grammar_mutator(&grammar);
    struct entry *entries = allocate(ENTRIES, sizeof *entries);
    for (uint32_t id = 0; id < ENTRIES; id++) {
        const char *text = id < ENTRIES - 1024 ? "[\"early\"]" : "[\"later\"]";
        entries[id] = (struct entry){.id = id, .data = (uint8_t *)text, .size = 9};
        count_mutants_with(mutator, &entries[id], 1, "");
    }
    cr_expect_eq(count_mutants_with(mutator, &entries[ENTRIES - 1], BATCHES, "early"), 0);
    cr_expect_gt(count_mutants_with(mutator, &entries[0], BATCHES, "later"), 0);
    part_free(&mutator->part);
    free(entries);
    grammar_close(&grammar);
}
