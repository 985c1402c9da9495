#include "fuzz/checkpoint.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/memory.h"
#include "base/random.h"
#include "fuzz/checkpoint_format.h"
#include "fuzz/hosts/hosts.h"

struct fixture {
    struct fuzzer_options options;
    struct fuzzer_stats stats;
    struct corpus corpus;
    struct host host;
};

static void open_corpus(struct fixture *fixture, const char *const *contents)
{
    *fixture = (struct fixture){fuzzer_defaults(), .corpus.stats = &fixture->stats};
    fixture->options.host = &afl_host;
    host_open(&fixture->host, &fixture->options);
    for (; *contents; contents++)
        corpus_add(&fixture->corpus,
                   (struct input){(const uint8_t *)*contents, (uint32_t)strlen(*contents)},
                   NO_ENTRY, &(struct run){0}, SPEED_USUAL);
}

static void close_corpus(struct fixture *fixture)
{
    corpus_close(&fixture->corpus);
    host_close(&fixture->host);
}

static uint8_t *encode(const struct fixture *fixture, size_t *size)
{
    return checkpoint_encode(&fixture->corpus, &fixture->host, &fixture->options.analysis, size);
}

static bool apply(struct fixture *fixture, const uint8_t *bytes, size_t size)
{
    struct error why;
    return checkpoint_apply(&fixture->corpus, &fixture->host, &fixture->options, bytes, size, &why);
}

static const char *const texts[] = {"first", "the second entry", "3", NULL};

// Its step, position and variant, and its effector map.
static const char walk[15] = "\1\0\0\0\11\0\0\0\3\0\0\0\0\1\0";

static bool has_item(const struct fixture *fixture, const char *tag, const void *data,
                     uint32_t size)
{
    size_t length;
    uint8_t *bytes = encode(fixture, &length), item[64];
    memcpy(mempcpy(mempcpy(item, tag, 4), &size, sizeof size), data, size);
    bool has = memmem(bytes, length, item, sizeof(struct checkpoint_item) + size);
    free(bytes);
    return has;
}

// One record for the second text, as version 1 stored it.
static uint8_t *version_1(size_t *size)
{
    const struct __attribute__((packed)) {
        struct checkpoint_header header;
        uint64_t hash, handicap;
        uint32_t fields[10];
        char protection[16], effects[3];
    } body = {{CHECKPOINT_MAGIC, 1, 1, 2, 3, 0, 1, 0.2F, 0.05F},
              XXH3_64bits(texts[1], 16),
              6,
              {16, 3, 7, 1, 2, 5, 1, 9, 3, 0},
              "0123456789abcdef",
              {0, 1, 0}};
    uint64_t checksum = XXH3_64bits(&body, sizeof body);
    *size = sizeof body + sizeof checksum;
    uint8_t *bytes = allocate(*size, 1);
    memcpy(mempcpy(bytes, &body, sizeof body), &checksum, sizeof checksum);
    return bytes;
}

// The same, as today's.
static uint8_t *encode_example(size_t *size)
{
    struct fixture old;
    open_corpus(&old, texts);
    uint8_t *bytes = version_1(size);
    cr_assert(apply(&old, bytes, *size));
    free(bytes);
    bytes = encode(&old, size);
    close_corpus(&old);
    return bytes;
}

Test(checkpoint, entries_are_known_by_their_contents_in_both_versions)
{
    for (uint32_t version = 1; version <= CHECKPOINT_VERSION; version++) {
        size_t size;
        uint8_t *bytes = (version == 1 ? version_1 : encode_example)(&size);
        cr_assert_eq(((const struct checkpoint_header *)bytes)->version, version);
        struct fixture now;
        open_corpus(&now, (const char *[]){"the second entry", "the second entrY", NULL});
        cr_assert_not(has_item(&now, "walk", walk, sizeof walk));
        cr_assert(apply(&now, bytes, size));

        const struct entry *known = now.corpus.entries[0], *other = now.corpus.entries[1];
        cr_expect(known->rank == 7 && known->rounds == 1 && known->stalls == 2 && known->analysed);
        cr_expect_arr_eq(known->protection, "0123456789abcdef", known->size);
        cr_expect(has_item(&now, "walk", walk, sizeof walk));
        cr_expect(has_item(&now, "owed", &(uint64_t){6}, sizeof(uint64_t)));
        cr_expect(other->rank == 0 && other->rounds == 0 && !other->protection);
        cr_expect(now.stats.pending_total == 1 && now.stats.bytes_protected == 5);
        cr_expect(now.corpus.cycle.cursor == 2 && now.corpus.cycle.count_at_start == 2);
        close_corpus(&now);
        free(bytes);
    }
}

Test(checkpoint, analyses_made_in_another_way_are_left_out)
{
    size_t size;
    uint8_t *bytes = encode_example(&size);
    for (int analyses = 0; analyses <= 1; analyses++) {
        struct fixture now;
        open_corpus(&now, texts);
        now.options.byte_analysis = analyses;
        now.options.analysis.floor = analyses ? 0.5F : now.options.analysis.floor;
        cr_assert(apply(&now, bytes, size));
        cr_expect(!now.corpus.entries[1]->protection && now.corpus.entries[1]->rank == 7);
        close_corpus(&now);
    }
    free(bytes);
}

// Applies a copy of exactly this size, and checks what the stages rely on.
static bool try_bytes(const uint8_t *bytes, size_t size)
{
    struct fixture now;
    uint8_t *exact = duplicate(bytes, size);
    open_corpus(&now, texts);
    bool taken = apply(&now, exact, size);
    cr_assert_leq(now.corpus.cycle.cursor, now.corpus.count);
    for (size_t i = 0; i < now.corpus.count; i++) {
        const struct entry *entry = now.corpus.entries[i];
        cr_assert(entry->protected_bytes <= entry->size);
        cr_assert(taken || (entry->rounds == 0 && !entry->protection));
    }
    free(encode(&now, &size)); // which reads all that the parts have loaded
    close_corpus(&now);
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
    size_t sizes[2], taken = 0;
    uint8_t *good[] = {version_1(&sizes[0]), encode_example(&sizes[1])};
    struct random random = {1};
    for (int trial = 0; trial < TRIALS; trial++) {
        size_t size = sizes[trial % 2];
        uint8_t *bytes = duplicate(good[trial % 2], size);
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
    free(good[0]);
    free(good[1]);
}

// A checkpoint is written from a tick, while a stage holds a pointer to its entry's data.
Test(checkpoint, saving_moves_no_data_of_a_part)
{
    struct fixture fixture;
    open_corpus(&fixture, texts);
    const struct host *host = &fixture.host;
    const struct entry *first = fixture.corpus.entries[0];
    void *held[HOST_MAX_PARTS] = {0};
    for (size_t i = 0; i < host->part_count; i++)
        if (host->parts[i]->data_type)
            held[i] = part_data(host->parts[i], first);

    size_t size;
    free(encode(&fixture, &size));
    for (size_t i = 0; i < host->part_count; i++)
        if (held[i])
            cr_assert_eq(part_data(host->parts[i], first), held[i]);
    close_corpus(&fixture);
}
