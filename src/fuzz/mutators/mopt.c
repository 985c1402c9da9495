// MOPT (Lyu et al., USENIX Security 2019). A swarm is a probability for each havoc operator, and
// each of those is a particle. The swarms take turns as pilots, the one that found most serves for
// the core period, and then every particle moves.
#include <math.h>

#include "base/memory.h"
#include "fuzz/mutators/mutators.h"
#include "fuzz/mutators/stack.h"

// The authors' figures.
enum {
    SWARMS = 5,
    COOLING_MOVES = 5000, // in which inertia falls from first to last, and then starts over
    MAX_DEPTH_LOG2 = 7,   // AFL's stacks, of 2 to 128
};
static const double first_inertia = 0.9, last_inertia = 0.3;
static const double min_position = 0.05, max_position = 1; // before a swarm is scaled to sum to 1
static const double min_start = 0.1, max_start = 0.8, first_velocity = 0.1;

struct particle {
    double position, velocity;
    double best_position, best_efficiency; // its local best; in finds for each use
};

struct swarm {
    struct particle particles[MAX_OPERATORS];
    uint64_t pilot_finds; // its fitness, as pilot periods are equally long
};

// One swarm's time in charge.
struct period {
    struct swarm *swarm;
    struct weighted_choice choice;
    uint64_t runs_left, finds;
    uint64_t finds_with[MAX_OPERATORS];
};

struct swarm_mutator {
    struct mutator mutator;
    uint32_t pilot_runs, core_runs;
    struct random random;
    struct swarm swarms[SWARMS];
    size_t pilot; // the swarm on trial; SWARMS in the core period
    struct period period;
    uint64_t finds_with[MAX_OPERATORS]; // in the whole campaign
    uint32_t moves;
};

static void normalise(struct swarm *swarm)
{
    double total = 0;
    for (size_t i = 0; i < havoc_operator_count; i++)
        total += swarm->particles[i].position;
    for (size_t i = 0; i < havoc_operator_count; i++)
        swarm->particles[i].position /= total;
}

// An operator's share in all finds. Before the first, the operators are equal.
static double global_best(const struct swarm_mutator *mopt, size_t index)
{
    uint64_t total = 0;
    for (size_t i = 0; i < havoc_operator_count; i++)
        total += mopt->finds_with[i];
    return total ? (double)mopt->finds_with[index] / (double)total
                 : 1 / (double)havoc_operator_count;
}

static void move_swarms(struct swarm_mutator *mopt)
{
    double cooled = (double)(mopt->moves++ % (COOLING_MOVES + 1)) / COOLING_MOVES;
    double inertia = first_inertia + (last_inertia - first_inertia) * cooled;
    for (struct swarm *swarm = mopt->swarms; swarm < mopt->swarms + SWARMS; swarm++) {
        for (size_t i = 0; i < havoc_operator_count; i++) {
            struct particle *p = &swarm->particles[i];
            p->velocity *= inertia;
            p->velocity += random_fraction(&mopt->random) * (p->best_position - p->position);
            p->velocity += random_fraction(&mopt->random) * (global_best(mopt, i) - p->position);
            p->position = fmin(fmax(p->position + p->velocity, min_position), max_position);
        }
        normalise(swarm);
    }
}

static void start_period(struct period *period, struct swarm *swarm, uint32_t runs)
{
    *period = (struct period){.swarm = swarm, .runs_left = runs};
    for (size_t i = 0; i < havoc_operator_count; i++)
        weighted_choice_add(&period->choice, i,
                            (uint32_t)(swarm->particles[i].position * MAX_SHARES));
}

static void score_pilot(const struct period *period)
{
    period->swarm->pilot_finds = period->finds;
    for (size_t i = 0; i < havoc_operator_count; i++) {
        struct particle *particle = &period->swarm->particles[i];
        uint64_t uses = period->choice.uses[i];
        double efficiency = uses ? (double)period->finds_with[i] / (double)uses : 0;
        if (efficiency > particle->best_efficiency) {
            particle->best_efficiency = efficiency;
            particle->best_position = particle->position;
        }
    }
}

static struct swarm *fittest(struct swarm_mutator *mopt)
{
    struct swarm *best = mopt->swarms;
    for (struct swarm *swarm = mopt->swarms; swarm < mopt->swarms + SWARMS; swarm++)
        if (swarm->pilot_finds > best->pilot_finds)
            best = swarm;
    return best;
}

static void next_period(struct swarm_mutator *mopt)
{
    if (mopt->pilot < SWARMS) {
        score_pilot(&mopt->period);
        mopt->pilot++;
    } else {
        move_swarms(mopt);
        mopt->pilot = 0;
    }
    if (mopt->pilot < SWARMS)
        start_period(&mopt->period, &mopt->swarms[mopt->pilot], mopt->pilot_runs);
    else
        start_period(&mopt->period, fittest(mopt), mopt->core_runs);
}

// Periods change only here, between batches, so that each run is credited to the swarm that made
// it.
static void mutate(struct mutator *self, struct mutant *mutant, struct origin *origin)
{
    struct swarm_mutator *mopt = (struct swarm_mutator *)self;
    if (mopt->period.runs_left == 0)
        next_period(mopt);
    uint32_t depth = 2U << random_below(mutant->random, MAX_DEPTH_LOG2);
    stack_operators(&mopt->period.choice, depth, mutant, origin);
}

// Every operator in the stack of a find gets the credit for it.
static void watch(struct part *self, const struct evaluation *evaluation)
{
    struct swarm_mutator *mopt = (struct swarm_mutator *)self;
    uint32_t operators = evaluation->origin->operators;
    if (!operators)
        return;
    mopt->period.runs_left -= mopt->period.runs_left > 0;
    if (!evaluation->kept)
        return;
    mopt->period.finds++;
    for (size_t i = 0; i < havoc_operator_count; i++) {
        mopt->period.finds_with[i] += operators >> i & 1;
        mopt->finds_with[i] += operators >> i & 1;
    }
}

static void scatter(struct swarm *swarm, struct random *random)
{
    for (size_t i = 0; i < havoc_operator_count; i++)
        swarm->particles[i].position =
            min_start + (max_start - min_start) * random_fraction(random);
    normalise(swarm);
    for (size_t i = 0; i < havoc_operator_count; i++) {
        swarm->particles[i].velocity = first_velocity;
        swarm->particles[i].best_position = swarm->particles[i].position;
    }
}

struct mutator *swarm_mutator(uint32_t pilot_runs, uint32_t core_runs, uint64_t random_seed)
{
    struct swarm_mutator *mopt = allocate(1, sizeof *mopt);
    mopt->mutator = (struct mutator){{.watch = watch}, .mutate = mutate};
    mopt->pilot_runs = pilot_runs;
    mopt->core_runs = core_runs;
    mopt->random.state = scramble(random_seed);
    for (size_t i = 0; i < SWARMS; i++)
        scatter(&mopt->swarms[i], &mopt->random);
    start_period(&mopt->period, &mopt->swarms[0], pilot_runs);
    return &mopt->mutator;
}
