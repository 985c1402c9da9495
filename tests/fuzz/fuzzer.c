#include <criterion/criterion.h>

#include "base/memory.h"
#include "fixture.h"

static const char password[] = "Tr\x9cZz!\xe1\x05";

static void chain(struct trial *trial)
{
    cover(trial, 0, 10);
    for (uint32_t i = 0; i < 8; i++) {
        bool passes = i < trial->size && trial->data[i] == (uint8_t)password[i];
        cover(trial, 10 + 2 * i + passes, 1);
        if (!passes)
            return;
    }
    crash(trial, SIGSEGV);
}

// Tag, length and value records, with much to find.
static void records(struct trial *trial)
{
    cover(trial, 0, 1);
    for (uint32_t at = 0; at + 1 < trial->size; at += 2U + trial->data[at + 1] % 8)
        cover(trial, 1U + trial->data[at] % 16U * 2 + trial->data[at + 1] % 2, 1);
}

static uint64_t execs_to_crash(const char *host, uint64_t random_seed, uint64_t limit)
{
    struct fixture *fixture = fixture_open(chain, limit);
    fixture->options.host = host_named(host);
    fixture->options.random_seed = random_seed;
    fixture->stop_at_crash = true;
    FUZZ(fixture, "an unrelated seed, of forty-odd characters");
    const struct finding *found = fixture_finding(fixture, FINDING_CRASH, 0);
    cr_assert_not_null(found, "host %s, -s %lu", host, random_seed);
    cr_assert_arr_eq(found->input.data, password, 8);
    cr_assert_eq(found->signal, SIGSEGV);
    uint64_t execs = found->execs;
    fixture_close(fixture);
    return execs;
}

Test(fuzzer, the_default_host_passes_eight_chained_checks)
{
    for (uint64_t random_seed = 0; random_seed < 8; random_seed++)
        cr_assert_lt(execs_to_crash("auto", random_seed, 100000), 100000);
}

static void keyword(struct trial *trial)
{
    cover(trial, 0, 1);
    if (memmem(trial->data, trial->size, "\x89keyword", 8))
        crash(trial, SIGABRT);
}

Test(fuzzer, every_host_uses_the_dictionary)
{
    struct token token = {8, "\x89keyword"};
    struct dictionary dictionary = {&token, 1, 1};
    for (int i = 0; i < 4; i++) {
        struct fixture *fixture = fixture_open(keyword, 3000);
        fixture->options.host = host_named(i / 2 ? "afl" : "auto");
        fixture->options.dictionary = i % 2 ? &dictionary : NULL;
        fixture->options.deterministic = DETERMINISTIC_OFF;
        FUZZ(fixture, "seed");
        cr_assert_eq(fixture->stats.crashes, (uint32_t)i % 2);
        fixture_close(fixture);
    }
}

static bool same_findings(const struct fixture *a, const struct fixture *b)
{
    for (size_t i = 0; i < a->finding_count && i < b->finding_count; i++) {
        const struct finding *left = &a->findings[i];
        const struct finding *right = &b->findings[i];
        if (left->execs != right->execs || left->input.size != right->input.size ||
            memcmp(left->input.data, right->input.data, left->input.size) != 0)
            return false;
    }
    return a->finding_count == b->finding_count;
}

Test(fuzzer, the_same_random_seed_gives_the_same_queue)
{
    struct fixture *rigs[3];
    for (uint64_t i = 0; i < 3; i++) {
        rigs[i] = fixture_open(records, 20000);
        rigs[i]->options.random_seed = i / 2;
        FUZZ(rigs[i], "a1b2c3", "other seed");
    }
    cr_assert_gt(rigs[0]->stats.corpus_found, 30);
    cr_assert_eq(rigs[0]->stats.timeout_ms, 1000);
    cr_assert(same_findings(rigs[0], rigs[1]));
    cr_assert_not(same_findings(rigs[0], rigs[2]));
    for (size_t i = 0; i < 3; i++)
        fixture_close(rigs[i]);
}

// Each campaign's hangs get a different way, as they would by the clock.
static void records_or_hang(struct trial *trial)
{
    records(trial);
    if (trial->data[0] != 0xff)
        return;
    trial->run.outcome = OUTCOME_HANG;
    trial->counts[0] = *(const uint32_t *)trial->context;
}

Test(fuzzer, how_far_a_hang_gets_does_not_change_the_queue)
{
    struct fixture *rigs[2];
    for (size_t i = 0; i < 2; i++) {
        rigs[i] = fixture_open(records_or_hang, 20000);
        rigs[i]->traced.context = &(uint32_t){i ? 1000000 : 3000000};
        FUZZ(rigs[i], "a\1b\2c\3");
    }
    cr_assert_gt(rigs[0]->stats.timed_out_runs, 3);
    cr_assert(same_findings(rigs[0], rigs[1]));
    fixture_close(rigs[0]);
    fixture_close(rigs[1]);
}

Test(fuzzer, statistics_add_up_and_batches_are_full)
{
    struct fixture *fixture = fixture_open(records, 60000);
    FUZZ(fixture, "a1b2c3");
    const struct fuzzer_stats *stats = &fixture->stats;
    cr_assert_eq(stats->execs, fixture->traced.runs);
    cr_assert(stats->execs >= 60000 && stats->execs < 60200);
    cr_assert_eq(stats->edges_found, 33);
    cr_assert_eq(stats->edges_variable, 0);
    cr_assert_eq(stats->corpus_count, fixture->finding_count);
    cr_assert_eq(stats->corpus_found, stats->corpus_count - 1);
    cr_assert(stats->corpus_favoured > 0 && stats->corpus_favoured <= stats->edges_found);
    cr_assert_lt(stats->pending_total, stats->corpus_count);
    cr_assert_gt(fixture->traced.runs / fixture->traced.batches,
                 20); // trimming small entries makes short ones
    fixture_close(fixture);
}

struct tally {
    uint64_t valid, invalid;
};

static void validator(struct trial *trial)
{
    struct tally *tally = trial->context;
    bool valid = trial->size >= 16 && memcmp(trial->data, "MAGICNUM", 8) == 0;
    cover(trial, 0, valid ? 120 : 4);
    tally->valid += valid;
    tally->invalid += !valid;
}

static double valid_share(const char *host, bool byte_analysis)
{
    struct tally tally = {0};
    struct fixture *fixture = fixture_open(validator, 20000);
    fixture->traced.context = &tally;
    fixture->options.host = host_named(host);
    fixture->options.byte_analysis = byte_analysis;
    fixture->options.min_length = 16;
    FUZZ(fixture, "MAGICNUM\1\2\3\4\5\6\7\1");
    cr_assert_eq(fixture->stats.entries_analysed, byte_analysis);
    cr_assert_eq(fixture->stats.bytes_protected, byte_analysis ? 8 : 0);
    fixture_close(fixture);
    return (double)tally.valid / (double)(tally.valid + tally.invalid);
}

Test(fuzzer, byte_analysis_raises_the_share_of_valid_inputs)
{
    cr_assert_gt(valid_share("auto", true), valid_share("auto", false) + 0.3);
    cr_assert_gt(valid_share("afl", true), valid_share("afl", false) + 0.3);
}

static void three_regions(struct trial *trial)
{
    uint32_t region = trial->data[0] == 'b' ? 1 : trial->data[0] == 'c' ? 2 : 0;
    const uint32_t edges[] = {5, 50, 20};
    cover(trial, 100 * region, edges[region]);
}

// The entries in the order of their first rounds.
static void first_picks(bool seed_rank, char picks[4])
{
    size_t count = 0;
    for (uint64_t execs = 40; count < 3; execs += 100) {
        struct fixture *fixture = fixture_open(three_regions, execs);
        fixture->options.host = host_named("afl");
        fixture->options.seed_rank = seed_rank;
        fixture->options.deterministic = DETERMINISTIC_OFF;
        FUZZ(fixture, "a", "b", "c");
        char pick = (char)('a' + fixture->stats.current_entry);
        if (count == 0 || picks[count - 1] != pick)
            picks[count++] = pick;
        fixture_close(fixture);
    }
}

Test(fuzzer, seed_rank_goes_by_new_edges_and_the_host_by_queue_order)
{
    char picks[4] = "";
    first_picks(true, picks);
    cr_assert_str_eq(picks, "bca");
    first_picks(false, picks);
    cr_assert_str_eq(picks, "abc");
}

// Only a walk reaches the last word of this input so soon, and with nothing else changed.
static void one_sum_away(struct trial *trial)
{
    uint8_t wanted[64];
    memset(wanted, 0xfe, sizeof wanted);
    memcpy(wanted + 60, (uint8_t[]){0x1e, 0xff}, 2);
    cover(trial, trial->size == sizeof wanted, 1);
    if (trial->size == sizeof wanted && memcmp(trial->data, wanted, sizeof wanted) == 0)
        crash(trial, SIGFPE);
}

Test(fuzzer, deterministic_stages_run_in_full_only_on_request)
{
    char seed[65] = "";
    memset(seed, 0xfe, 64);
    for (enum deterministic_mode mode = 0; mode <= DETERMINISTIC_OFF; mode++) {
        struct fixture *fixture = fixture_open(one_sum_away, 15000);
        fixture->options.deterministic = mode;
        FUZZ(fixture, seed);
        const struct finding *found = fixture_finding(fixture, FINDING_CRASH, 0);
        cr_assert_eq(found != NULL, mode == DETERMINISTIC_FULL);
        if (found) {
            cr_assert_str_eq(found->origin.stage, "arith16");
            cr_assert(found->origin.position == 60 && found->origin.value == 32);
        }
        fixture_close(fixture);
    }
}

static void first_bit(struct trial *trial)
{
    cover(trial, trial->data[0] >> 7, 1);
}

Test(fuzzer, deterministic_stages_come_before_havoc_unless_they_are_off)
{
    for (enum deterministic_mode mode = 0; mode <= DETERMINISTIC_OFF; mode++) {
        struct fixture *fixture = fixture_open(first_bit, 500);
        fixture->options.deterministic = mode;
        fixture->options.byte_analysis = false;
        FUZZ(fixture, "\1\2\3\4");
        cr_assert_str_eq(fixture_finding(fixture, FINDING_QUEUE, 1)->origin.stage,
                         mode == DETERMINISTIC_OFF ? "havoc" : "flip8");
        fixture_close(fixture);
    }
}

static void bounded(struct trial *trial)
{
    if (trial->size < 10 || trial->size > 40)
        crash(trial, SIGBUS);
    records(trial);
}

Test(fuzzer, no_run_is_shorter_than_g_or_longer_than_G)
{
    struct token token = {7, "a token"};
    struct dictionary dictionary = {&token, 1, 1};
    struct fixture *fixture = fixture_open(bounded, 40000);
    fixture->options.min_length = 10;
    fixture->options.max_length = 40;
    fixture->options.dictionary = &dictionary;
    FUZZ(fixture, "short", "a seed that is longer than the forty bytes which are allowed");
    cr_assert_eq(fixture->stats.crashing_runs, 0);
    cr_assert_eq(fixture_noted(fixture, "using the first 40 bytes"), 1);
    fixture_close(fixture);
}

static void needle(struct trial *trial)
{
    cover(trial, memchr(trial->data, '#', trial->size) != NULL, 1);
}

Test(fuzzer, trimming_keeps_what_the_path_needs)
{
    char seed[4000] = "";
    memset(seed, '.', sizeof seed - 1);
    seed[1234] = seed[3000] = '#';
    struct fixture *fixture = fixture_open(needle, 1000);
    FUZZ(fixture, seed);
    struct input trimmed = fixture_finding(fixture, FINDING_QUEUE, 0)->input;
    cr_assert_leq(trimmed.size, 16);
    cr_assert_not_null(memchr(trimmed.data, '#', trimmed.size));
    fixture_close(fixture);
}

Test(fuzzer, an_observers_failure_ends_it)
{
    struct fixture *fixture = fixture_open(records, 20000);
    fixture->refuse_finds = true;
    cr_assert_not(fixture_fuzz(fixture, SEEDS("a1b2c3")));
    cr_assert_str_eq(fixture->error.message, "no room");
    fixture_close(fixture);
}

Test(fuzzer, refuses_bad_options)
{
    struct fuzzer_options bad[6];
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        bad[i] = fuzzer_defaults();
    struct error error;
    cr_assert(fuzzer_check_options(&bad[0], &error));
    bad[0].min_length = 0;
    bad[1].min_length = 1 + (bad[1].max_length = 5);
    bad[2].analysis.floor = 0;
    bad[3].analysis.threshold = 2;
    bad[4].analysis.min_interval = 0;
    bad[5].domains = DOMAIN_CMP;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        cr_assert_not(fuzzer_check_options(&bad[i], &error));
    cr_assert_not_null(strstr(error.message, "--host fuzzfactory"));
}
