#include <criterion/criterion.h>

#include "../fixture.h"
#include "fuzz/hosts/hosts.h"
#include "fuzz/neuzz/blas.h"
#include "fuzz/neuzz/neuzz.h"

enum {
    SIZE = 32,
    PAIRS = 8,
    MAX_EXTREMES = 2, // bytes that are 0 or 255
    NOISE_EDGES = 64,
    FIRST_SLOPE = 100, // an edge id
    FIRST_SUMMIT = 200,
    UNITS = 256,
};

static void require_blas(void)
{
    struct blas blas;
    struct error error;
    if (!blas_open(&blas, &error))
        cr_skip_test("%s", error.message);
    blas_close(&blas);
}

TestSuite(neuzz, .init = require_blas);

// A pair of bytes has one edge for a modest difference, and another, the summit, for the greatest.
// No edge leads from one to the other, and a blind push of many bytes is rejected.
static void hills(struct trial *trial)
{
    const uint8_t *data = trial->data;
    uint32_t extremes = 0;
    uint64_t hash = 0;
    for (size_t i = 0; i < SIZE; i++) {
        extremes += data[i] == 0 || data[i] == UINT8_MAX;
        hash = scramble(hash + data[i]);
    }
    if (extremes > MAX_EXTREMES)
        return;
    for (size_t pair = 0; pair < PAIRS; pair++) {
        int difference = data[2 * pair] - data[SIZE - 1 - 2 * pair];
        trial->counts[FIRST_SLOPE + pair] = difference > 16;
        trial->counts[FIRST_SUMMIT + pair] = difference == UINT8_MAX;
    }
    // Hit counts make no labels, so this only fills the queue.
    cover(trial, 0, NOISE_EDGES);
    trial->counts[hash % NOISE_EDGES] = 2U << (hash >> 32) % 7;
}

static void compose(struct host *host, const struct fuzzer_options *options, uint32_t epochs)
{
    host_add_basics(host, options, analysis_stage);
    host->scheduler = draw_scheduler();
    struct stage *gradients = gradient_stage(UNITS, epochs);
    host_add_stage(host, gradients);
    host_add_stage(host, warm_up_stage(havoc_stage(stacking_mutator(3, 5)), gradients));
}

static void trained(struct host *host, const struct fuzzer_options *options)
{
    compose(host, options, 50);
}

static void untrained(struct host *host, const struct fuzzer_options *options)
{
    compose(host, options, 0);
}

static struct fixture *open_hills(const struct recipe *recipe, uint64_t max_execs)
{
    struct fixture *fixture = fixture_open(hills, max_execs);
    fixture->options.host = recipe;
    fixture->options.min_length = fixture->options.max_length = SIZE;
    fixture->options.byte_analysis = fixture->options.seed_rank = false;
    return fixture;
}

static void fuzz_hills(struct fixture *fixture)
{
    char seed[2 * SIZE] = "";
    FUZZ(fixture, memset(seed, 0x80, fixture->options.max_length));
}

static size_t summits_reached(struct recipe recipe, uint64_t random_seed)
{
    struct fixture *fixture = open_hills(&recipe, 30000);
    fixture->options.random_seed = random_seed;
    fuzz_hills(fixture);
    uint32_t summits = 0; // a bit for each
    for (size_t i = 0; i < fixture->finding_count; i++) {
        struct trial trial = {.data = fixture->findings[i].input.data};
        hills(&trial);
        for (size_t pair = 0; pair < PAIRS; pair++)
            summits |= trial.counts[FIRST_SUMMIT + pair] << pair;
    }
    fixture_close(fixture);
    return (size_t)__builtin_popcount(summits);
}

Test(neuzz, a_trained_network_leads_to_summits_that_an_untrained_one_misses)
{
    size_t with_training = 0;
    size_t without = 0;
    for (uint64_t seed = 0; seed < 4; seed++) {
        with_training += summits_reached((struct recipe){.compose = trained}, seed);
        without += summits_reached((struct recipe){.compose = untrained}, seed);
    }
    cr_expect_geq(with_training, 9, "%zu", with_training);
    cr_expect_lt(without, 9, "%zu", without);
}

enum {
    MAGIC_SIZE = 8
};

struct tally {
    uint64_t runs, valid;
};

// The hills, and much else, behind a magic number.
static void guarded_hills(struct trial *trial)
{
    bool valid = true;
    for (size_t i = 0; i < MAGIC_SIZE; i++)
        valid &= trial->data[SIZE + i] == 0x80;
    cover(trial, 300, valid ? 500 : 1);
    if (valid)
        hills(trial);
    struct tally *tally = trial->context;
    tally->runs++;
    tally->valid += valid;
}

static double valid_share(bool byte_analysis)
{
    struct tally tally = {0};
    struct fixture *fixture = open_hills(&(struct recipe){.compose = untrained}, 30000);
    fixture->traced.target = guarded_hills;
    fixture->traced.context = &tally;
    fixture->options.min_length = fixture->options.max_length = SIZE + MAGIC_SIZE;
    fixture->options.byte_analysis = byte_analysis;
    fuzz_hills(fixture);
    cr_assert_gt(fixture_noted(fixture, "trained the network"), 0);
    fixture_close(fixture);
    return (double)tally.valid / (double)tally.runs;
}

Test(neuzz, gradients_obey_protection)
{
    double with = valid_share(true);
    double without = valid_share(false);
    cr_expect(with > 0.9 && without < 0.7, "%.2f and %.2f", with, without);
}

static void few_paths(struct trial *trial)
{
    cover(trial, trial->data[0] / 64U, 1);
}

static void one_path(struct trial *trial)
{
    cover(trial, 0, 1);
}

static size_t trainings(fake_target *target, uint64_t max_execs)
{
    struct fixture *fixture = fixture_open(target, max_execs);
    fixture->options.host = &(struct recipe){.compose = trained};
    FUZZ(fixture, "s");
    cr_expect_geq(fixture->stats.execs, max_execs);
    size_t count = fixture_noted(fixture, "trained the network");
    fixture_close(fixture);
    return count;
}

Test(neuzz, warms_up_by_itself_and_trains_once_there_is_something_to_learn)
{
    cr_expect_eq(trainings(few_paths, 30000), 0);
    cr_expect_eq(trainings(few_paths, 35000), 1);
    cr_expect_eq(trainings(one_path, 35000), 0);
}

static void many_paths(struct trial *trial)
{
    uint32_t hash = (uint32_t)scramble((uint64_t)trial->data[0] << 8 | trial->data[1]);
    cover(trial, hash % 16 ? 0 : hash / 16 % FAKE_EDGES, 1);
}

Test(neuzz, trains_again_when_the_queue_has_doubled)
{
    struct fixture *fixture = fixture_open(many_paths, 120000);
    fixture->options.host = &(struct recipe){.compose = untrained};
    fixture->options.min_length = fixture->options.max_length = 2;
    FUZZ(fixture, "ab");
    cr_expect_gt(fixture->stats.corpus_count, 2 * WARM_QUEUE);
    cr_expect_eq(fixture_noted(fixture, "trained the network"), 2, "%s", fixture->notes);
    fixture_close(fixture);
}

static void counts_only(struct trial *trial)
{
    uint64_t hash = scramble((uint64_t)trial->data[0] << 8 | trial->data[trial->size - 1]);
    cover(trial, 0, NOISE_EDGES);
    trial->counts[hash % NOISE_EDGES] = 2U << (hash >> 32) % 7;
}

Test(neuzz, goes_on_with_havoc_when_a_full_queue_teaches_nothing, .timeout = 120)
{
    struct fixture *fixture = fixture_open(counts_only, 15000);
    fixture->options.host = host_named("neuzz");
    FUZZ(fixture, "ab");
    cr_expect_gt(fixture->stats.corpus_count, WARM_QUEUE);
    cr_expect_geq(fixture->stats.execs, 15000);
    cr_expect_eq(fixture_noted(fixture, "trained the network"), 0);
    fixture_close(fixture);
}
