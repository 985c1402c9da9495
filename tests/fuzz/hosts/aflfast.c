#include <criterion/criterion.h>
#include <signal.h>

#include "../fixture.h"
#include "base/memory.h"
#include "coverage/bucket.h"
#include "fuzz/hosts/hosts.h"

// A queue of like entries, each with an edge of its own, under a power schedule.
struct queue {
    struct fuzzer_stats stats;
    struct corpus corpus;
    struct scheduler *scheduler;
};

static void run_path(struct queue *queue, uint32_t path, uint32_t times, bool is_new)
{
    struct run run = {.edges = {&(struct edge_hit){path, 1}, 1}};
    struct evaluation evaluation = {.input = {(const uint8_t *)"x", 1}, .run = &run};
    if (is_new)
        evaluation.entry =
            corpus_add(&queue->corpus, evaluation.input, NO_ENTRY, &run, SPEED_USUAL);
    while (times--)
        queue->scheduler->part.watch(&queue->scheduler->part, &evaluation);
}

// The paths of its three entries have had 8, 2 and 50 runs.
static void queue_open(struct queue *queue, enum schedule schedule)
{
    *queue = (struct queue){.corpus.stats = &queue->stats, .scheduler = power_scheduler(schedule)};
    const uint32_t runs[] = {8, 2, 50};
    for (uint32_t path = 0; path < COUNT_OF(runs); path++) {
        run_path(queue, path, 1, true);
        run_path(queue, path, runs[path] - 1, false);
    }
    run_path(queue, 99, 1000, false);
}

static void queue_close(struct queue *queue)
{
    part_free(&queue->scheduler->part);
    corpus_close(&queue->corpus);
}

Test(aflfast, each_schedule_follows_its_formula)
{
    const struct {
        enum schedule schedule;
        uint32_t id, rounds, energy;
    } cases[] = {
        {SCHEDULE_DEFAULT, 0, 5, 400},  {SCHEDULE_FAST, 0, 5, 400},     {SCHEDULE_FAST, 2, 0, 2},
        {SCHEDULE_FAST, 2, 5000, 1600}, {SCHEDULE_COE, 0, 3, 800},      {SCHEDULE_COE, 2, 3, 0},
        {SCHEDULE_EXPLORE, 2, 9, 100},  {SCHEDULE_EXPLOIT, 2, 0, 1600}, {SCHEDULE_LIN, 0, 6, 75},
        {SCHEDULE_LIN, 0, 0, 1},        {SCHEDULE_QUAD, 0, 6, 450},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct queue queue;
        queue_open(&queue, cases[i].schedule);
        struct entry *entry = queue.corpus.entries[cases[i].id];
        entry->rounds = cases[i].rounds;
        uint32_t energy = queue.scheduler->energy(queue.scheduler, &queue.corpus, entry);
        cr_expect_eq(energy, cases[i].energy, "case %zu has %u", i, energy);
        queue_close(&queue);
    }
}

static uint32_t pick(struct queue *queue)
{
    return queue->scheduler->next(queue->scheduler, &queue->corpus, &(struct random){0})->id;
}

Test(aflfast, picks_the_least_picked_and_then_the_rarest)
{
    struct queue queue;
    queue_open(&queue, SCHEDULE_FAST);
    queue.corpus.entries[0]->rounds = 1;
    cr_expect_eq(pick(&queue), 1);
    run_path(&queue, 3, 1, true);
    cr_expect_eq(pick(&queue), 3);
    cr_expect_eq(pick(&queue), 2);
    cr_expect_eq(pick(&queue), 0);
    cr_expect_eq(queue.stats.cycles, 0);
    cr_expect_eq(pick(&queue), 3);
    cr_expect_eq(queue.stats.cycles, 1);
    queue_close(&queue);
}

Test(aflfast, a_rare_path_wins_an_edge_from_a_cheaper_common_one)
{
    struct queue queue;
    queue_open(&queue, SCHEDULE_FAST);
    struct run run = {.edges = {(struct edge_hit[]){{2, 1}, {7, 1}}, 2}, .branches = 9000};
    struct entry *rare =
        corpus_add(&queue.corpus, entry_input(queue.corpus.entries[0]), 0, &run, SPEED_USUAL);
    cr_expect_eq(queue.corpus.top_rated[2], rare);
    queue_close(&queue);
}

enum {
    SIZE = 32,
    COMMON_PATHS = 16,
    BUGS = 512,
};
static const char header[] = "A LONG AND BRITTLE HEADER";

// Nearly all mutants are turned away, by one of several common paths. The bugs lie beside the rare
// path of the one entry that has the header.
static void needle(struct trial *trial)
{
    const uint8_t *data = trial->data;
    if (memcmp(data, header, strlen(header)) != 0) {
        cover(trial, BUGS + 1 + (uint32_t)(data[0] + data[9] + data[18]) % COMMON_PATHS, 1);
        return;
    }
    uint64_t hash = 0;
    for (size_t i = strlen(header); i < SIZE; i++)
        hash = scramble(hash + data[i]);
    cover(trial, BUGS, 1);
    if (hash % 2 == 1) {
        cover(trial, (uint32_t)(hash / 2 % BUGS), 1);
        crash(trial, SIGSEGV);
    }
}

static uint32_t bugs_found(enum schedule schedule)
{
    struct fixture *fixture = fixture_open(needle, 100000);
    fixture->options.host = host_named("aflfast");
    fixture->options.schedule = schedule;
    fixture->options.min_length = fixture->options.max_length = SIZE;
    fixture->options.byte_analysis = fixture->options.seed_rank = false;
    fixture->options.deterministic = DETERMINISTIC_OFF;
    FUZZ(fixture, header);
    uint32_t bugs = fixture->stats.crashes;
    fixture_close(fixture);
    return bugs;
}

Test(aflfast, energy_for_the_rare_path_finds_bugs_that_constant_energy_misses)
{
    cr_expect_gt(bugs_found(SCHEDULE_FAST), 50);
    cr_expect_lt(bugs_found(SCHEDULE_EXPLORE), 30);
}
