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

Test(judge, labels_each_distinct_crash_by_its_native_run)
{
    struct rig *rig = rig_open(two_crashes, 5000);
    FUZZ(rig, "0");
    cr_assert(rig->stats.crashes == 1 && rig->stats.unconfirmed_crashes == 1);
    cr_assert_gt(rig->stats.crashing_runs, 100);
    cr_assert_eq(rig->native.runs, 2);
    cr_assert_eq(rig_finding(rig, FINDING_CRASH, 0)->signal, SIGABRT);
    const struct finding *unconfirmed = rig_finding(rig, FINDING_UNCONFIRMED_CRASH, 0);
    cr_assert(unconfirmed->signal == SIGILL && unconfirmed->native_outcome == OUTCOME_EXIT);
    rig_close(rig);
}

static void real_at_the_second_look(struct trial *trial)
{
    cover(trial, is_odd(trial), 1);
    if (is_odd(trial) && !(trial->native && trial->age == 0))
        crash(trial, SIGSEGV);
}

Test(judge, a_false_alarm_does_not_mask_a_crash_with_the_same_edges)
{
    struct rig *rig = rig_open(real_at_the_second_look, 20000);
    FUZZ(rig, "0");
    cr_assert(rig->stats.crashes == 1 && rig->stats.unconfirmed_crashes == 1);
    rig_close(rig);
}

static void signalled_with_the_fuzzer(struct trial *trial)
{
    struct rig *rig = trial->context;
    cover(trial, is_odd(trial), 1);
    if (is_odd(trial) && !trial->native) {
        rig->stop = SIGTERM;
        crash(trial, SIGTERM);
    }
}

Test(judge, the_signal_that_stops_a_whole_job_is_no_crash)
{
    struct rig *rig = rig_open(signalled_with_the_fuzzer, 20000);
    rig->traced.context = rig;
    FUZZ(rig, "0");
    cr_assert(rig->stats.crashing_runs > 0 && rig->stats.unconfirmed_crashes == 0);
    rig_close(rig);
}

static void slow_or_hung(struct trial *trial)
{
    const uint32_t needed_ms[] = {0, 300, 0, UINT32_MAX};
    cover(trial, trial->data[0] % 4, 1);
    if (needed_ms[trial->data[0] % 4] > trial->timeout_ms)
        trial->run.outcome = OUTCOME_HANG;
}

Test(judge, a_hang_must_outlast_a_second)
{
    struct rig *rig = rig_open(slow_or_hung, 5000);
    rig->options.timeout_ms = 20;
    FUZZ(rig, "0");
    cr_assert_eq(rig->stats.hangs, 1);
    cr_assert_eq(rig_finding(rig, FINDING_HANG, 0)->input.data[0] % 4, 3);
    cr_assert_eq(rig->stats.corpus_count, 3, "the slow input is an ordinary find");
    rig_close(rig);
}

static void loses_runs(struct trial *trial)
{
    cover(trial, is_odd(trial), 1);
    if (is_odd(trial)) {
        trial->run.outcome = OUTCOME_LOST;
        trial->run.why_lost = trial->data[0] & 2 ? "first reason" : "second reason";
    }
}

Test(judge, lost_runs_are_counted_and_explained_once_and_teach_nothing)
{
    struct rig *rig = rig_open(loses_runs, 3000);
    FUZZ(rig, "0");
    cr_assert_gt(rig->stats.lost_runs, 100);
    cr_assert(rig_noted(rig, "first reason") == 1 && rig_noted(rig, "second reason") == 1);
    cr_assert_eq(rig->finding_count, 1);
    cr_assert(rig->stats.entries_analysed == 1 && rig->stats.bytes_protected == 0);
    rig_close(rig);
}

static void leaks_state(struct trial *trial)
{
    cover(trial, 0, trial->age > 100 ? 2 : 1);
}

Test(judge, an_edge_that_a_fresh_worker_lacks_is_variable_and_no_find)
{
    struct rig *rig = rig_open(leaks_state, 3000);
    FUZZ(rig, "0");
    cr_assert_eq(rig->stats.corpus_count, 1);
    cr_assert(rig->stats.edges_found == 2 && rig->stats.edges_variable == 1);
    rig_close(rig);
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

Test(judge, spends_fewer_fresh_workers_on_a_target_that_repeats)
{
    for (int steady = 0; steady < 2; steady++) {
        uint32_t workers = 0;
        struct rig *rig = rig_open(steady ? has_many_edges : has_many_edges_and_jitters, 20000);
        rig->traced.context = &workers;
        FUZZ(rig, "0");
        cr_assert_geq(rig->stats.corpus_count, 250);
        cr_expect(steady ? workers > 64 && workers < 100 : workers >= 250, "%u workers", workers);
        rig_close(rig);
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

Test(judge, keeps_a_costly_mutant_only_for_a_new_edge)
{
    struct rig *rig = rig_open(costly_when_odd, 6000);
    FUZZ(rig, "0");
    cr_assert_eq(rig->stats.corpus_count, 3);
    cr_expect_eq(rig->stats.edges_found, 4);
    rig_close(rig);
}

// The costly way to edge 1 is the first that the deterministic stages take.
static void has_two_ways(struct trial *trial)
{
    bool is_costly = trial->data[0] == ('0' ^ 0x80), is_cheap = trial->data[0] == 0x7f;
    trial->counts[0] = is_costly ? 100000000 : 1;
    trial->counts[1] = is_costly || is_cheap;
}

Test(judge, a_costly_entry_does_not_keep_out_a_cheap_way_to_its_edges)
{
    struct rig *rig = rig_open(has_two_ways, 3000);
    rig->options.host = "afl";
    rig->options.deterministic = DETERMINISTIC_FULL;
    FUZZ(rig, "0");
    cr_assert_eq(rig->stats.corpus_count, 3);
    cr_expect_eq(rig_finding(rig, FINDING_QUEUE, 1)->input.data[0], '0' ^ 0x80);
    cr_expect_eq(rig_finding(rig, FINDING_QUEUE, 2)->input.data[0], 0x7f);
    rig_close(rig);
}

static void fails_in_two_ways(struct trial *trial)
{
    cover(trial, 0, 1);
    if (trial->data[0] >= 0x80)
        crash(trial, is_odd(trial) ? SIGFPE : SIGSEGV);
}

Test(judge, tells_crashes_with_the_same_edges_apart_by_their_signals)
{
    struct rig *rig = rig_open(fails_in_two_ways, 3000);
    FUZZ(rig, "0");
    cr_assert_eq(rig->stats.crashes, 2);
    cr_expect_neq(rig_finding(rig, FINDING_CRASH, 0)->signal,
                  rig_finding(rig, FINDING_CRASH, 1)->signal);
    rig_close(rig);
}

static void crashes_where_it_cannot_be_followed(struct trial *trial)
{
    cover(trial, 0, 1);
    if (trial->data[0] >= 0x80 && trial->native)
        crash(trial, SIGSEGV);
    else if (trial->data[0] >= 0x80)
        trial->run = (struct run){OUTCOME_LOST, .why_lost = "a reason"};
}

Test(judge, finds_the_crash_in_a_run_that_was_lost)
{
    struct rig *rig = rig_open(crashes_where_it_cannot_be_followed, 3000);
    FUZZ(rig, "0");
    cr_assert_gt(rig->stats.crashes, 0);
    cr_expect_lt(rig->stats.crashes, 32, "of %lu", rig->stats.lost_runs);
    cr_expect_eq(rig_finding(rig, FINDING_CRASH, 0)->signal, SIGSEGV);
    rig_close(rig);
}
