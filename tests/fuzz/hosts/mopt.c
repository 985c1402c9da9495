#include <criterion/criterion.h>

#include "../fixture.h"
#include "base/memory.h"
#include "fuzz/hosts/hosts.h"
#include "fuzz/round.h"

enum {
    EXECS = 40000,
    SHORT_PERIOD = 400, // runs, so that the swarms move often within the test
};

// Accepts only runs of one letter, and has an edge for each length. So the operators that pay are
// those that cut and copy blocks, and every other one spoils the input.
static void lengths(struct trial *trial)
{
    for (uint32_t i = 0; i < trial->size; i++)
        if (trial->data[i] != 'a')
            return;
    cover(trial, trial->size % FAKE_EDGES, 1);
}

static void compose(struct host *host, const struct fuzzer_options *options, uint32_t period,
                    uint64_t random_seed)
{
    host_add_basics(host, options, analysis_stage);
    host->scheduler = afl_scheduler();
    host_add_havoc_stages(host, swarm_mutator(period, period, random_seed));
}

static void with_moving_swarms(struct host *host, const struct fuzzer_options *options)
{
    compose(host, options, SHORT_PERIOD, options->random_seed);
}

static void with_one_still_swarm(struct host *host, const struct fuzzer_options *options)
{
    compose(host, options, UINT32_MAX, options->random_seed);
}

static uint32_t lengths_found(struct recipe recipe, uint64_t random_seed)
{
    struct fixture *fixture = fixture_open(lengths, EXECS);
    fixture->options.host = &recipe;
    fixture->options.random_seed = random_seed;
    fixture->options.byte_analysis = fixture->options.seed_rank = false;
    FUZZ(fixture, "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa");
    uint32_t found = fixture->stats.edges_found;
    fixture_close(fixture);
    return found;
}

Test(mopt, moving_swarms_learn_the_operators_that_pay)
{
    uint32_t moving = 0;
    uint32_t still = 0;
    for (uint64_t seed = 0; seed < 3; seed++) {
        moving += lengths_found((struct recipe){.compose = with_moving_swarms}, seed);
        still += lengths_found((struct recipe){.compose = with_one_still_swarm}, seed);
    }
    cr_expect_geq(moving, 740, "%u", moving);
    cr_expect_lt(still, 740, "%u", still);
}

static bool count_round(struct stage *self, struct round *round, struct error *error)
{
    (void)self, (void)error;
    round->energy++;
    return true;
}

static struct stage *pacemaker(uint32_t minutes)
{
    return pacemaker_stage(duplicate(&(struct stage){.run = count_round}, sizeof(struct stage)),
                           minutes);
}

// Whether the stage lets the one inside run, in a campaign that has got so far.
static bool lets_through(struct stage *stage, uint64_t second, uint64_t last_find, uint32_t entries)
{
    struct runner runner = {.stats = {.elapsed_ms = second * 1000,
                                      .last_find_ms = last_find * 1000,
                                      .corpus_count = entries}};
    struct round round = {.runner = &runner};
    cr_assert(stage->run(stage, &round, NULL));
    return round.energy > 0;
}

Test(mopt, the_pacemaker_starts_after_a_lull_and_stops_after_a_revival)
{
    struct stage *stage = pacemaker(2);
    cr_expect(lets_through(stage, 129, 10, 90));
    cr_expect_not(lets_through(stage, 130, 10, 90));
    cr_expect_not(lets_through(stage, 140, 139, 100));
    cr_expect(lets_through(stage, 150, 149, 101));
    cr_expect_not(lets_through(stage, 269, 149, 101));
    part_free(&stage->part);
}

static void any_byte(struct trial *trial)
{
    cover(trial, trial->data[0], 1);
}

// Finds of the deterministic stages, which have a position instead of a stack.
static size_t walked_finds(uint32_t minutes)
{
    struct fixture *fixture = fixture_open(any_byte, 3000);
    fixture->options.host = host_named("mopt");
    fixture->options.byte_analysis = false;
    fixture->options.deterministic = DETERMINISTIC_FULL;
    fixture->options.pacemaker_given = true;
    fixture->options.pacemaker_minutes = minutes;
    FUZZ(fixture, "s");
    size_t count = 0;
    for (size_t i = 1; i < fixture->finding_count; i++)
        count += fixture->findings[i].origin.repeats == 0;
    fixture_close(fixture);
    return count;
}

Test(mopt, a_lull_of_zero_never_runs_the_deterministic_stages)
{
    cr_expect_eq(walked_finds(0), 0);
    cr_expect_gt(walked_finds(60), 50);
}
