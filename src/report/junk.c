#include "report/junk.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/random.h"
#include "target/target.h"

enum {
    SHORT_BYTES = 600, // more than most headers, so that it is not refused for its size
    LONG_BYTES = 8 * SHORT_BYTES,
    // A target that takes this many times the branches for the long junk has worked through it.
    WORK_FACTOR = 3,
    // Failing a later test of the same header takes a few more edges. Passing takes at least this
    // many, and half as many as the junk has.
    PASSING_MIN_EDGES = 8,
};

enum junk_kind {
    JUNK_RANDOM,
    JUNK_RANDOM_LONG,
    JUNK_LETTERS,
    JUNK_ONE_BYTE,
    JUNK_KINDS,
};

static void take_run(struct junk *junk, const struct run *run)
{
    junk->has_run = true;
    junk->edges = MAX(junk->edges, run->edges.count);
    for (uint32_t i = 0; i < run->edges.count; i++) {
        RESERVE(junk->took, junk->capacity, (size_t)run->edges.hits[i].id + 1);
        junk->took[run->edges.hits[i].id] = true;
    }
}

bool junk_open(struct junk *junk, struct target *target, struct error *error)
{
    *junk = (struct junk){0};
    // No NUL, which an argument could not hold.
    uint8_t bytes[LONG_BYTES], letters[SHORT_BYTES];
    struct random random = {1};
    for (size_t i = 0; i < LONG_BYTES; i++)
        bytes[i] = (uint8_t)(1 + random_below(&random, UINT8_MAX));
    for (size_t i = 0; i < SHORT_BYTES; i++)
        letters[i] = (uint8_t)('a' + bytes[i] % 26);

    struct input inputs[JUNK_KINDS] = {
        {bytes, SHORT_BYTES}, {bytes, LONG_BYTES}, {letters, SHORT_BYTES}, {bytes, 1}};
    struct run runs[JUNK_KINDS];
    if (!target_run(target, inputs, JUNK_KINDS, runs, error))
        return false;
    for (enum junk_kind kind = 0; kind < JUNK_KINDS; kind++)
        if (runs[kind].outcome == OUTCOME_EXIT)
            take_run(junk, &runs[kind]);
    const struct run *longer = &runs[JUNK_RANDOM_LONG];
    junk->is_accepted = longer->outcome == OUTCOME_EXIT && longer->code == 0 &&
                        longer->branches > WORK_FACTOR * runs[JUNK_RANDOM].branches;
    return true;
}

void junk_close(struct junk *junk)
{
    free(junk->took);
}

uint32_t junk_count_others(const struct junk *junk, struct edge_set edges)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < edges.count; i++)
        count += edges.hits[i].id >= junk->capacity || !junk->took[edges.hits[i].id];
    return count;
}

uint32_t junk_threshold(const struct junk *junk)
{
    return junk->has_run && !junk->is_accepted ? MAX(junk->edges / 2, PASSING_MIN_EDGES) : 0;
}
