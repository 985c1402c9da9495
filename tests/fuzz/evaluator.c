#include <criterion/criterion.h>

#include "fixture.h"

static bool is_odd(const struct trial *trial)
{
    return trial->data[0] % 2;
}

static void two_crashes(struct trial *trial)
{
    cover(trial, trial->data[0] % 4, 1);
    if (trial->data[0] % 4 == 1)
        crash(trial, trial->native ? SIGABRT : SIGSEGV);
    else if (trial->data[0] % 4 == 3 && !trial->native)
        crash(trial, SIGILL);
}

Test(evaluator, labels_each_distinct_crash_by_its_native_run)
{
    struct fixture *fixture = fixture_open(two_crashes, 5000);
    FUZZ(fixture, "0");
    cr_assert(fixture->stats.crashes == 1 && fixture->stats.unconfirmed_crashes == 1);
    cr_assert_gt(fixture->stats.crashing_runs, 100);
    cr_assert_eq(fixture->native.runs, 2);
    cr_assert_eq(fixture_finding(fixture, FINDING_CRASH, 0)->signal, SIGABRT);
    const struct finding *unconfirmed = fixture_finding(fixture, FINDING_UNCONFIRMED_CRASH, 0);
    cr_assert(unconfirmed->signal == SIGILL && unconfirmed->native_outcome == OUTCOME_EXIT);
    fixture_close(fixture);
}

static void real_at_the_second_look(struct trial *trial)
{
    cover(trial, is_odd(trial), 1);
    if (is_odd(trial) && !(trial->native && trial->age == 0))
        crash(trial, SIGSEGV);
}

Test(evaluator, a_false_alarm_does_not_mask_a_crash_with_the_same_edges)
{
    struct fixture *fixture = fixture_open(real_at_the_second_look, 20000);
    FUZZ(fixture, "0");
    cr_assert(fixture->stats.crashes == 1 && fixture->stats.unconfirmed_crashes == 1);
    fixture_close(fixture);
}

static void signalled_with_the_fuzzer(struct trial *trial)
{
    struct fixture *fixture = trial->context;
    cover(trial, is_odd(trial), 1);
    if (is_odd(trial) && !trial->native) {
        fixture->stop = SIGTERM;
        crash(trial, SIGTERM);
    }
}

Test(evaluator, the_signal_that_stops_a_whole_job_is_no_crash)
{
    struct fixture *fixture = fixture_open(signalled_with_the_fuzzer, 20000);
    fixture->traced.context = fixture;
    FUZZ(fixture, "0");
    cr_assert(fixture->stats.crashing_runs > 0 && fixture->stats.unconfirmed_crashes == 0);
    fixture_close(fixture);
}

static void slow_or_hung(struct trial *trial)
{
    const uint32_t needed_ms[] = {0, 300, 0, UINT32_MAX};
    cover(trial, trial->data[0] % 4, 1);
    if (needed_ms[trial->data[0] % 4] > trial->timeout_ms)
        trial->run.outcome = OUTCOME_HANG;
}

Test(evaluator, a_hang_must_outlast_a_second)
{
    struct fixture *fixture = fixture_open(slow_or_hung, 5000);
    fixture->options.timeout_ms = 20;
    FUZZ(fixture, "0");
    cr_assert_eq(fixture->stats.hangs, 1);
    cr_assert_eq(fixture_finding(fixture, FINDING_HANG, 0)->input.data[0] % 4, 3);
    cr_assert_eq(fixture->stats.corpus_count, 3, "the slow input is an ordinary find");
    fixture_close(fixture);
}

static void loses_runs(struct trial *trial)
{
    cover(trial, is_odd(trial), 1);
    if (is_odd(trial)) {
        trial->run.outcome = OUTCOME_LOST;
        trial->run.why_lost = trial->data[0] & 2 ? "first reason" : "second reason";
    }
}

Test(evaluator, lost_runs_are_counted_and_explained_once_and_teach_nothing)
{
    struct fixture *fixture = fixture_open(loses_runs, 3000);
    FUZZ(fixture, "0");
    cr_assert_gt(fixture->stats.lost_runs, 100);
    cr_assert(fixture_noted(fixture, "first reason") == 1 &&
              fixture_noted(fixture, "second reason") == 1);
    cr_assert_eq(fixture->finding_count, 1);
    cr_assert(fixture->stats.entries_analysed == 1 && fixture->stats.bytes_protected == 0);
    fixture_close(fixture);
}

static void leaks_state(struct trial *trial)
{
    cover(trial, 0, trial->age > 100 ? 2 : 1);
}

Test(evaluator, an_edge_that_a_fresh_worker_lacks_is_variable_and_no_find)
{
    struct fixture *fixture = fixture_open(leaks_state, 3000);
    FUZZ(fixture, "0");
    cr_assert_eq(fixture->stats.corpus_count, 1);
    cr_assert(fixture->stats.edges_found == 2 && fixture->stats.edges_variable == 1);
    fixture_close(fixture);
}

// Each value of the first byte is an edge. The context counts fresh workers.
static void has_many_edges(struct trial *trial)
{
    *(uint32_t *)trial->context += trial->age == 0;
    cover(trial, trial->data[0], 1);
}

static void has_many_edges_and_jitters(struct trial *trial)
{
    has_many_edges(trial);
    cover(trial, 256 + (uint32_t)(trial->age % 2), 1);
}

Test(evaluator, spends_fewer_fresh_workers_on_a_target_that_repeats)
{
    for (int steady = 0; steady < 2; steady++) {
        uint32_t workers = 0;
        struct fixture *fixture =
            fixture_open(steady ? has_many_edges : has_many_edges_and_jitters, 20000);
        fixture->traced.context = &workers;
        FUZZ(fixture, "0");
        cr_assert_geq(fixture->stats.corpus_count, 250);
        cr_expect(steady ? workers > 64 && workers < 100 : workers >= 250, "%u workers", workers);
        fixture_close(fixture);
    }
}

// Odd bytes are costly. Two of them have edges of their own, and the rest only new hit counts.
static void costly_when_odd(struct trial *trial)
{
    trial->counts[0] = is_odd(trial) ? 100000000 : 1;
    trial->counts[1] = is_odd(trial) ? trial->data[0] : 1;
    if (trial->data[0] == 0x7f || trial->data[0] == 0xff)
        trial->counts[trial->data[0]] = 1;
}

Test(evaluator, keeps_a_costly_mutant_only_for_a_new_edge)
{
    struct fixture *fixture = fixture_open(costly_when_odd, 6000);
    FUZZ(fixture, "0");
    cr_assert_eq(fixture->stats.corpus_count, 3);
    cr_expect_eq(fixture->stats.edges_found, 4);
    fixture_close(fixture);
}

// The costly way to edge 1 is the first that the deterministic stages take.
static void has_two_ways(struct trial *trial)
{
    bool is_costly = trial->data[0] == ('0' ^ 0x80), is_cheap = trial->data[0] == 0x7f;
    trial->counts[0] = is_costly ? 100000000 : 1;
    trial->counts[1] = is_costly || is_cheap;
}

Test(evaluator, a_costly_entry_does_not_keep_out_a_cheap_way_to_its_edges)
{
    struct fixture *fixture = fixture_open(has_two_ways, 3000);
    fixture->options.host = host_named("afl");
    fixture->options.deterministic = DETERMINISTIC_FULL;
    FUZZ(fixture, "0");
    cr_assert_eq(fixture->stats.corpus_count, 3);
    cr_expect_eq(fixture_finding(fixture, FINDING_QUEUE, 1)->input.data[0], '0' ^ 0x80);
    cr_expect_eq(fixture_finding(fixture, FINDING_QUEUE, 2)->input.data[0], 0x7f);
    fixture_close(fixture);
}

static void fails_in_two_ways(struct trial *trial)
{
    cover(trial, 0, 1);
    if (trial->data[0] >= 0x80)
        crash(trial, is_odd(trial) ? SIGFPE : SIGSEGV);
}

Test(evaluator, tells_crashes_with_the_same_edges_apart_by_their_signals)
{
    struct fixture *fixture = fixture_open(fails_in_two_ways, 3000);
    FUZZ(fixture, "0");
    cr_assert_eq(fixture->stats.crashes, 2);
    cr_expect_neq(fixture_finding(fixture, FINDING_CRASH, 0)->signal,
                  fixture_finding(fixture, FINDING_CRASH, 1)->signal);
    fixture_close(fixture);
}

static void crashes_where_it_cannot_be_followed(struct trial *trial)
{
    cover(trial, 0, 1);
    if (trial->data[0] >= 0x80 && trial->native)
        crash(trial, SIGSEGV);
    else if (trial->data[0] >= 0x80)
        trial->run = (struct run){OUTCOME_LOST, .why_lost = "a reason"};
}

Test(evaluator, finds_the_crash_in_a_run_that_was_lost)
{
    struct fixture *fixture = fixture_open(crashes_where_it_cannot_be_followed, 3000);
    FUZZ(fixture, "0");
    cr_assert_gt(fixture->stats.crashes, 0);
    cr_expect_lt(fixture->stats.crashes, 32, "of %lu", fixture->stats.lost_runs);
    cr_expect_eq(fixture_finding(fixture, FINDING_CRASH, 0)->signal, SIGSEGV);
    fixture_close(fixture);
}
