#include "fuzz/checkpoint.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/memory.h"
#include "base/random.h"
#include "fuzz/stages/steps.h"

struct fixture {
    struct fuzzer_stats stats;
    struct corpus corpus;
};

static void open_corpus(struct fixture *fixture, const char *const *contents)
{
    *fixture = (struct fixture){.corpus.stats = &fixture->stats};
    for (; *contents; contents++)
        corpus_add(&fixture->corpus,
                   (struct input){(const uint8_t *)*contents, (uint32_t)strlen(*contents)},
                   NO_ENTRY, &(struct run){0}, SPEED_USUAL);
}

static const char *const texts[] = {"first", "the second entry", "3", NULL};

static uint8_t *encode_example(size_t *size)
{
    struct fixture old;
    open_corpus(&old, texts);
    struct entry *entry = old.corpus.entries[1];
    corpus_finish_round(&old.corpus, entry);
    corpus_protect(&old.corpus, entry, duplicate("0123456789abcdef", entry->size), 5);
    entry->rank = 7;
    entry->stalls = 2;
    entry->walk = (struct walk){1, 9, 3, duplicate((bool[]){false, true, false}, 3)};
    old.corpus.cycle = (struct cycle){2, 3};
    struct fuzzer_options options = fuzzer_defaults();
    uint8_t *bytes = checkpoint_encode(&old.corpus, &options.analysis, size);
    corpus_close(&old.corpus);
    return bytes;
}

Test(checkpoint, entries_are_known_by_their_contents)
{
    size_t size;
    uint8_t *bytes = encode_example(&size);
    struct fuzzer_options options = fuzzer_defaults();
    struct fixture now;
    struct error why;
    open_corpus(&now, (const char *[]){"the second entry", "the second entrY", NULL});
    cr_assert(checkpoint_apply(&now.corpus, &options, bytes, size, &why));

    const struct entry *known = now.corpus.entries[0], *other = now.corpus.entries[1];
    cr_expect(known->rank == 7 && known->rounds == 1 && known->stalls == 2 && known->analysed);
    cr_expect_arr_eq(known->protection, "0123456789abcdef", known->size);
    cr_expect(known->walk.step == 1 && known->walk.position == 9 && known->walk.variant == 3);
    cr_expect(!known->walk.block_matters[0] && known->walk.block_matters[1]);
    cr_expect(other->rank == 0 && other->rounds == 0 && !other->protection);
    cr_expect(now.stats.pending_total == 1 && now.stats.bytes_protected == 5);
    cr_expect(now.corpus.cycle.cursor == 2 && now.corpus.cycle.count_at_start == 2);
    corpus_close(&now.corpus);
    free(bytes);
}

Test(checkpoint, analyses_made_in_another_way_are_left_out)
{
    size_t size;
    uint8_t *bytes = encode_example(&size);
    struct fuzzer_options options[] = {fuzzer_defaults(), fuzzer_defaults()};
    options[0].byte_analysis = false;
    options[1].analysis.floor = 0.5F;
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        struct fixture now;
        struct error why;
        open_corpus(&now, texts);
        cr_assert(checkpoint_apply(&now.corpus, &options[i], bytes, size, &why));
        cr_expect(!now.corpus.entries[1]->protection && now.corpus.entries[1]->rank == 7);
        corpus_close(&now.corpus);
    }
    free(bytes);
}

// Applies a copy of exactly this size, and checks what the stages rely on.
static bool try_bytes(const uint8_t *bytes, size_t size)
{
    struct fuzzer_options options = fuzzer_defaults();
    struct fixture now;
    struct error why;
    uint8_t *exact = duplicate(bytes, size);
    open_corpus(&now, texts);
    bool taken = checkpoint_apply(&now.corpus, &options, exact, size, &why);
    cr_assert_leq(now.corpus.cycle.cursor, now.corpus.count);
    for (size_t i = 0; i < now.corpus.count; i++) {
        const struct entry *entry = now.corpus.entries[i];
        cr_assert(entry->walk.step <= step_count && entry->protected_bytes <= entry->size);
        cr_assert(taken || (entry->rounds == 0 && !entry->protection));
    }
    corpus_close(&now.corpus);
    free(exact);
    return taken;
}

Test(checkpoint, every_cut_and_every_changed_byte_is_refused)
{
    size_t size;
    uint8_t *bytes = encode_example(&size);
    for (size_t at = 0; at < size; at++) {
        cr_assert_not(try_bytes(bytes, at));
        bytes[at] ^= 0x10;
        cr_assert_not(try_bytes(bytes, size));
        bytes[at] ^= 0x10;
    }
    cr_expect(try_bytes(bytes, size));
    free(bytes);
}

Test(checkpoint, nonsense_under_a_good_checksum_does_no_harm)
{
    enum {
        TRIALS = 5000
    };
    size_t size, taken = 0;
    uint8_t *good = encode_example(&size);
    struct random random = {1};
    for (int trial = 0; trial < TRIALS; trial++) {
        uint8_t *bytes = duplicate(good, size);
        uint64_t checksum;
        uint32_t body = (uint32_t)(size - sizeof checksum);
        if (random_one_in(&random, 4))
            body = 1 + random_below(&random, body);
        for (uint32_t changes = 1 + random_below(&random, 4); changes > 0; changes--)
            bytes[random_below(&random, body)] = (uint8_t)random_next(&random);
        checksum = XXH3_64bits(bytes, body);
        memcpy(bytes + body, &checksum, sizeof checksum);
        taken += try_bytes(bytes, body + sizeof checksum);
        free(bytes);
    }
    cr_expect(taken > 0 && taken < TRIALS);
    free(good);
}
