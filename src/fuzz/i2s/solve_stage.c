// Input-to-state replacement, as in RedQueen and AFL++'s CmpLog: where a program compares bytes of
// its input with a value, writes that value there.
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "fuzz/cmplog.h"
#include "fuzz/i2s/attempt.h"
#include "fuzz/i2s/colour.h"
#include "fuzz/i2s/distance.h"
#include "fuzz/i2s/i2s.h"
#include "fuzz/time_budget.h"
#include "truzz/ranking.h"

// First attempts mostly find several times as much as havoc does, and later ones about as much.
enum {
    FIRST_ATTEMPT_PERCENT = 15,
    RETRY_PERCENT = 5,
    SEARCH_PERCENT = 3,
    MAX_BACKLOG = 16,          // entries that may wait for a first attempt while a search runs
    FIRST_ATTEMPT_RUNS = 4096, // in one round, at their mean effort
    WORTH_SCALE = 1 << 20,     // makes whole numbers of new edges for each branch
};

struct solve_stage {
    struct stage stage;
    struct time_budget first_attempts, retries, searches;
    struct goal_history history;
    struct autodict *autodict;
    struct goals goals;
    struct attempt_buffers buffers;
    struct truzz_ranking *waiting; // for a first attempt, by context
    size_t contexts;
    size_t ranked; // entries
};

static struct truzz_ranking *waiting_in(struct solve_stage *solver, uint32_t context)
{
    RESERVE(solver->waiting, solver->contexts, (size_t)context + 1);
    return &solver->waiting[context];
}

// While entries wait for a first attempt, replacement finds far more for each run than a search
// does.
static bool may_search(struct solve_stage *solver, const struct round *round)
{
    size_t backlog =
        waiting_in(solver, round->runner->context)->count + round->corpus->count - solver->ranked;
    return backlog <= MAX_BACKLOG && time_budget_has_credit(&solver->searches, round);
}

// The goals take turns to be first, as the budget seldom lasts for all.
static bool search_goals(struct solve_stage *solver, struct round *round, struct error *error)
{
    const struct goals *goals = &solver->goals;
    size_t first = random_below(round->random, (uint32_t)goals->count);
    bool ok = true;
    for (size_t i = 0; ok && i < goals->count; i++) {
        const struct goal *goal = &goals->items[(first + i) % goals->count];
        if (!is_worth_a_search(goal) || !may_search(solver, round))
            continue;
        struct mark mark = mark_now(round);
        ok = search_by_distance(round, goal, error);
        time_budget_settle(&solver->searches, round, mark);
    }
    return ok;
}

static bool solve_goals(struct solve_stage *solver, struct round *round, struct operand_log log,
                        struct error *error)
{
    if (!colour_entry(round, &solver->goals, error))
        return false;
    for (size_t i = 0; i < solver->goals.count; i++)
        autodict_learn(solver->autodict, &solver->goals.items[i], round->random);
    return attempt_goals(round, log, &solver->goals, &solver->buffers, error) &&
           search_goals(solver, round, error);
}

static bool solve_entry(struct solve_stage *solver, struct round *round, bool only_new,
                        struct error *error)
{
    struct mark mark = mark_now(round);
    struct operand_log log = cmplog_of(round, entry_input(round->entry));
    goal_history_choose(&solver->history, log, only_new, round->random, &solver->goals);
    bool ok = solver->goals.count == 0 || solve_goals(solver, round, log, error);
    operand_log_free(log);
    time_budget_settle(only_new ? &solver->first_attempts : &solver->retries, round, mark);
    return ok;
}

// Cheap entries go first, and may take the comparisons of slow ones off their hands. Only those on
// the way to changed code come before them.
static void rank_new_entries(struct solve_stage *solver, const struct corpus *corpus)
{
    for (; solver->ranked < corpus->count; solver->ranked++) {
        const struct entry *entry = corpus->entries[solver->ranked];
        uint64_t worth = ((uint64_t)entry->new_edges * WORTH_SCALE + entry->cost - 1) / entry->cost;
        worth = MAX(worth, entry->nearness);
        struct truzz_ranked item = {entry->id, (uint32_t)MIN(worth, UINT32_MAX), entry->id};
        if (!entry->from_twin && entry->speed == SPEED_USUAL &&
            !truzz_ranking_put(waiting_in(solver, entry->context), item))
            out_of_memory();
    }
}

// New edges lead to new comparisons, and most entries wait long for a round of their own.
static bool solve_new_entries(struct solve_stage *solver, struct round *round, struct error *error)
{
    struct runner *runner = round->runner;
    struct round visit = *round;
    struct other_work work = round_begin_other_work(round);
    double length = FIRST_ATTEMPT_RUNS * runner_mean_effort(runner);
    bool ok = true;
    struct truzz_ranked top;
    round_set_deadline(&visit);
    for (rank_new_entries(solver, round->corpus);
         ok && time_budget_has_credit(&solver->first_attempts, round) &&
         (double)(runner_effort(runner) - work.began) < length && !round_is_over(&visit) &&
         truzz_ranking_take(waiting_in(solver, runner->context), &top);
         rank_new_entries(solver, round->corpus)) {
        visit.entry = round->corpus->entries[top.seed];
        round_set_deadline(&visit);
        ok = solve_entry(solver, &visit, true, error);
    }
    round_end_other_work(round, work);
    return ok;
}

static bool solve(struct stage *self, struct round *round, struct error *error)
{
    struct solve_stage *solver = (struct solve_stage *)self;
    autodict_read(solver->autodict, round);
    // Such a turn has been paid for.
    if (round->entry->speed != SPEED_USUAL || round->evaluator->host->scheduler->is_aiming)
        return solve_entry(solver, round, false, error);
    if (time_budget_has_credit(&solver->retries, round) &&
        !solve_entry(solver, round, false, error))
        return false;
    return solve_new_entries(solver, round, error);
}

static void close_stage(struct part *self)
{
    struct solve_stage *solver = (struct solve_stage *)self;
    goal_history_close(&solver->history);
    autodict_close(solver->autodict);
    for (size_t i = 0; i < solver->contexts; i++)
        truzz_ranking_close(&solver->waiting[i]);
    free(solver->waiting);
    free(solver->buffers.bytes);
}

struct stage *solve_stage(struct autodict *autodict)
{
    struct solve_stage *solver = allocate(1, sizeof *solver);
    solver->stage = (struct stage){.part.close = close_stage, .name = "its", .run = solve};
    solver->first_attempts.percent = FIRST_ATTEMPT_PERCENT;
    solver->retries.percent = RETRY_PERCENT;
    solver->searches.percent = SEARCH_PERCENT;
    solver->autodict = autodict;
    return &solver->stage;
}
