#include "fuzz/i2s/goals.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"

enum {
    MAX_TOPICS_PER_SITE = 128, // a long table of keywords; beyond it, the values must be data
    MAX_CASES = 256,           // of a jump table
    SETTLED_BACKOFF = 4,       // the factor between attempts at a branch that went both ways
};

// One expected value at one site.
struct topic {
    uint32_t observations, due; // in runs; it is taken up when they are equal
    uint32_t attempts;
    uint32_t run, turns; // the last run that had it, and how often
    bool met;            // some entry has had the value
    bool chosen;         // in that run
};

struct site_notes {
    uint32_t topics;
    uint32_t run;      // the last that came here
    uint32_t unbroken; // its first turns with equal sides
};

static uint64_t hash_side(uint64_t hash, const struct operands *operands, enum side side)
{
    for (uint32_t i = 0; i < side_size(operands, side); i++)
        hash = scramble(hash + side_bytes(operands, side)[i] + 1);
    return hash;
}

static bool is_four_letters(const struct operands *operands, enum side side)
{
    uint64_t value = operands->kind == OPERANDS_INTEGER ? side_value(operands, side) : 0;
    bool is = value >> 24 > 0 && value <= UINT32_MAX;
    for (; is && value; value >>= 8)
        is = isalnum((uint8_t)value) || (uint8_t)value == ' ';
    return is;
}

// Tells the topics of a site apart. Two variable numbers are all one topic, unless they are tags:
// a loop may be looking one up in a table.
static uint64_t expectation(const struct goal *goal)
{
    const struct operands *operands = goal->operands;
    if (goal->cases)
        return UINT64_MAX;
    if (goal->chained)
        return operands->turn;
    if (operands->constant)
        return hash_side(0, operands, SIDE_RIGHT);
    return compares_bytes(operands) ||
                   (is_four_letters(operands, SIDE_LEFT) && is_four_letters(operands, SIDE_RIGHT))
               ? hash_side(hash_side(0, operands, SIDE_LEFT), operands, SIDE_RIGHT)
               : 0;
}

static struct topic *find_topic(struct goal_history *history, const struct goal *goal)
{
    uint32_t site = goal->operands->site;
    uint64_t key = expectation(goal);
    uint32_t index = map_get(&history->indices, site, key);
    if (index == MAP_ABSENT && history->sites[site].topics == MAX_TOPICS_PER_SITE)
        index = map_get(&history->indices, site, key = 0);
    if (index == MAP_ABSENT) {
        index = (uint32_t)history->topic_count++;
        RESERVE(history->topics, history->topic_capacity, history->topic_count);
        map_put(&history->indices, site, key, index);
        history->sites[site].topics +=
            key != 0 && history->sites[site].topics < MAX_TOPICS_PER_SITE;
    }
    return &history->topics[index];
}

static bool is_open(const struct topic *topic, const struct goal *goal)
{
    return goal->operands->one_sided || goal->chained || goal->operands->skipped ||
           (expects_magic(goal->operands) && !topic->met);
}

// An open comparison is tried about √n times in n observations, and a settled one log n times.
static bool take_up(struct topic *topic, const struct goal *goal, bool only_new)
{
    if (only_new && topic->attempts > 0)
        return false;
    if (topic->observations++ < topic->due)
        return false;
    topic->attempts++;
    topic->due = is_open(topic, goal)
                     ? topic->observations + topic->attempts - 1
                     : MIN(topic->observations, UINT32_MAX / SETTLED_BACKOFF) * SETTLED_BACKOFF;
    return true;
}

static bool continues_chain(struct goal_history *history, const struct operands *operands)
{
    RESERVE(history->sites, history->site_capacity, (size_t)operands->site + 1);
    struct site_notes *site = &history->sites[operands->site];
    if (site->run != history->runs)
        *site = (struct site_notes){site->topics, history->runs, 0};
    if (operands->kind != OPERANDS_INTEGER || site->unbroken != operands->turn)
        return false;
    site->unbroken += sides_are_equal(operands);
    return site->unbroken == operands->turn && operands->turn > 0;
}

// A random index never reaches its jump table, but it does reach the check of its range.
static bool guards_table(const struct operands *check, const struct operands *next)
{
    return check->kind == OPERANDS_INTEGER && next->kind == OPERANDS_SWITCH && check->constant &&
           side_value(check, SIDE_LEFT) == side_value(next, SIDE_LEFT);
}

static uint32_t count_cases(struct operand_log log, size_t i)
{
    const struct operands *operands = &log.items[i];
    bool is_guard = i + 1 < log.count && guards_table(operands, operands + 1);
    bool is_bare =
        operands->kind == OPERANDS_SWITCH && !(i > 0 && guards_table(operands - 1, operands));
    if (!is_guard && !is_bare)
        return 0;
    uint64_t highest = side_value(operands, SIDE_RIGHT);
    return highest > 0 && highest < MAX_CASES ? (uint32_t)highest + 1 : MAX_CASES;
}

// Equal sides are of interest only where one step may send a branch its other way.
static bool is_unsolved(const struct goal *goal)
{
    const struct operands *operands = goal->operands;
    if (goal->cases)
        return true;
    return (is_comparison(operands) || compares_floats(operands)) &&
           (!sides_are_equal(operands) || (operands->one_sided && !compares_bytes(operands)));
}

void goal_history_choose(struct goal_history *history, struct operand_log log, bool only_new,
                         struct random *random, struct goals *goals)
{
    history->runs++;
    goals->count = 0;
    for (size_t i = 0; i < log.count && goals->count < MAX_GOALS; i++) {
        struct goal *goal = &goals->items[goals->count];
        goal->operands = &log.items[i];
        goal->cases = count_cases(log, i);
        goal->chained = continues_chain(history, goal->operands);
        if (expects_magic(goal->operands) && sides_are_equal(goal->operands))
            find_topic(history, goal)->met = true;
        if (!is_unsolved(goal))
            continue;

        struct topic *topic = find_topic(history, goal);
        if (topic->run != history->runs) {
            topic->run = history->runs;
            topic->turns = 0;
            topic->chosen = take_up(topic, goal, only_new);
        }
        // The first turn, and a few of the later ones.
        if (topic->chosen && random_one_in(random, ++topic->turns))
            goals->items[goals->count++] = (struct goal){.operands = goal->operands,
                                                         .cases = goal->cases,
                                                         .chained = goal->chained,
                                                         .open = is_open(topic, goal),
                                                         .retried = topic->attempts > 1};
    }
}

void goal_history_close(struct goal_history *history)
{
    map_close(&history->indices);
    free(history->topics);
    free(history->sites);
}
