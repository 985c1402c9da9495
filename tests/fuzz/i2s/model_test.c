// Campaigns on a target that is a C function, with a cmplog executor that is another.
#include <criterion/criterion.h>

#include "../fixture.h"
#include "base/memory.h"
#include "fuzz/cmplog.h"
#include "fuzz/greyone/conformance.h"
#include "fuzz/greyone/taint.h"
#include "fuzz/hosts/hosts.h"
#include "records.h"

enum {
    MAGIC = 0x1badb002,
    LOG_SIZE = 3,
};

struct model_cmplog {
    struct executor executor;
    uint64_t runs, breaks_at;
    struct operands logs[BATCH_MAX_INPUTS][LOG_SIZE];
};

static uint64_t word_at(const uint8_t *data, uint32_t size, uint32_t at)
{
    return size >= at + 4 ? integer_load(data + at, 4, false) : 0;
}

// Every other value of the first word ends the run early, so byte analysis protects all of it. Its
// other good value leads on to a crash.
static void target(struct trial *trial)
{
    uint64_t word = word_at(trial->data, trial->size, 0);
    cover(trial, 0, word == 0x64636261 ? 100 : 1);
    if (word == MAGIC)
        crash(trial, SIGSEGV);
}

static bool cmplog_run(struct executor *self, const struct input *inputs, size_t count,
                       struct run *runs, struct error *error)
{
    struct model_cmplog *cmplog = (struct model_cmplog *)self;
    if (cmplog->breaks_at && cmplog->runs >= cmplog->breaks_at)
        return fail(error, "it has fallen over");
    for (size_t i = 0; i < count; i++, cmplog->runs++) {
        cmplog->logs[i][0] = numbers(0, 4, word_at(inputs[i].data, inputs[i].size, 0), MAGIC);
        runs[i] = (struct run){.operands = {cmplog->logs[i], 1}};
    }
    return true;
}

static const char *const hosts[] = {"auto", "fuzzfactory", "greyone"};

Test(model, protected_bytes_are_solved_and_the_spys_runs_are_counted)
{
    for (size_t i = 0; i < COUNT_OF(hosts); i += 2) {
        struct model_cmplog cmplog = {.executor.run = cmplog_run};
        struct fixture *fixture = fixture_open(target, 1000);
        fixture->cmplog = &cmplog.executor;
        fixture->options.host = host_named(hosts[i]);
        fixture->options.analysis.floor = 0.001F;
        FUZZ(fixture, "abcd");
        cr_expect_geq(fixture->stats.bytes_protected, 4);
        cr_expect_eq(fixture->stats.crashes, 1, "%s", hosts[i]);
        cr_expect_eq(fixture->stats.execs, fixture->traced.runs + cmplog.runs);
        fixture_close(fixture);
    }
}

Test(model, a_campaign_outlives_its_cmplog_with_one_note)
{
    for (size_t i = 0; i < 2 * COUNT_OF(hosts); i++) {
        struct model_cmplog cmplog = {.executor.run = cmplog_run, .breaks_at = 1};
        struct fixture *fixture = fixture_open(target, 5000);
        fixture->cmplog = i % 2 ? &cmplog.executor : NULL;
        fixture->options.host = host_named(hosts[i / 2]);
        FUZZ(fixture, "abcd");
        cr_expect_geq(fixture->stats.execs, 5000);
        cr_expect_eq(fixture_noted(fixture, "going on without the operands"), 1);
        cr_expect_eq(fixture_noted(fixture, "fallen over"), i % 2);
        fixture_close(fixture);
    }
}

// Sites 0 and 1 share byte 1, and site 2 has gone both ways.
static bool cmplog_on_sums(struct executor *self, const struct input *inputs, size_t count,
                           struct run *runs, struct error *error)
{
    (void)error;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *data = inputs[i].data;
        struct operands *log = ((struct model_cmplog *)self)->logs[i];
        log[0] = numbers(0, 4, data[0] * 3U + data[1] * 5U, 7);
        log[1] = numbers(1, 1, data[1], 7);
        log[2] = numbers(2, 1, data[2], 7);
        log[2].one_sided = false;
        runs[i] = (struct run){.operands = {log, LOG_SIZE}};
    }
    return true;
}

static bool check_weights(struct stage *self, struct round *round, struct error *error)
{
    (void)self;
    struct map met = {0};
    struct operand_log log = cmplog_of(round, entry_input(round->entry));
    struct taint *taint = taint_open(log, &met, (struct byte_range){0, 4}, round->random);
    cr_assert(taint_infer(taint, round, error));
    cr_assert_eq(taint->matcher.count, 2);
    cr_expect_arr_eq(taint->byte_weights, ((uint32_t[]){1, 2, 0, 0}), 4 * sizeof(uint32_t));
    cr_expect_eq(taint->branches[0].weight, 3);
    cr_expect_eq(taint->branches[0].copies.count, 0);
    cr_expect_eq(taint->branches[1].weight, 2);
    cr_expect_eq(taint->branches[1].copies.items[0].at, 1);
    taint_close(taint);
    operand_log_free(log);
    map_close(&met);
    return fail(error, "checked");
}

static void compose_check(struct host *host, const struct fuzzer_options *options)
{
    host_add_basics(host, options, analysis_stage);
    host->scheduler = afl_scheduler();
    struct stage stage = {.name = "check", .run = check_weights};
    host_add_stage(host, duplicate(&stage, sizeof stage));
}

Test(model, bytes_weigh_their_untouched_branches_and_branches_their_bytes)
{
    struct model_cmplog cmplog = {.executor.run = cmplog_on_sums};
    struct fixture *fixture = fixture_open(target, 1000);
    fixture->cmplog = &cmplog.executor;
    fixture->options.host = &(struct recipe){.name = "check", .compose = compose_check};
    cr_expect_not(fixture_fuzz(fixture, SEEDS("abcd")));
    cr_expect_str_eq(fixture->error.message, "checked");
    fixture_close(fixture);
}

Test(model, a_better_input_replaces_the_entry_and_an_equal_one_joins_it)
{
    struct conformance_queue *queue = conformance_queue_open(afl_scheduler());
    uint8_t data[] = "a";
    struct entry entry = {.data = data, .size = 1};
    struct conformance_node *node = node_of(queue, &entry);
    struct random random = {1};
    node->conformance = (struct conformance){10, 1};
    node_offer(node, &entry, (const uint8_t *)"b", (struct conformance){9, 2}, &random);
    node_offer(node, &entry, (const uint8_t *)"c", (struct conformance){10, 1}, &random);
    cr_expect_eq(node->peer_count, 0);
    node_offer(node, &entry, (const uint8_t *)"d", (struct conformance){10, 2}, &random);
    cr_expect(data[0] == 'a' && node->peer_count == 1 && node->peers[0][0] == 'd');
    node_offer(node, &entry, (const uint8_t *)"e", (struct conformance){11, 3}, &random);
    cr_expect(data[0] == 'e' && node->peer_count == 0);

    part_free(&conformance_scheduler(queue)->part);
}

// The loop's count stays in one bucket, so every cut keeps the path.
static void spinner(struct trial *trial)
{
    trial->counts[0] = 200 + (trial->size < 64 ? trial->size : 64);
}

Test(model, trimming_spares_what_a_waypoint_was_kept_for)
{
    for (unsigned waypoints = 0; waypoints < 2; waypoints++) {
        struct fixture *fixture = fixture_open(spinner, 200);
        fixture->options.host = host_named(waypoints ? "fuzzfactory" : "afl");
        fixture->options.domains = waypoints ? DOMAIN_SLOW : 0;
        FUZZ(fixture,
             "sixty-four bytes that matter, sixty-four bytes that matter, and sixteen more...");
        uint32_t size = fixture_finding(fixture, FINDING_QUEUE, 0)->input.size;
        cr_expect_eq(size >= 64, waypoints, "%u bytes", size);
        cr_expect_lt(size, 79);
        fixture_close(fixture);
    }
}
