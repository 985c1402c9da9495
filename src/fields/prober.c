#include "fields/prober.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "fields/checksum.h"
#include "truzz/fitness.h"

// What an edge adds to the distance. More hits add nothing, since a longer input brings those.
enum {
    LOST_EDGE = 4,
    NEW_EDGE = 2,
    FEWER_HITS = 1,
    SHORT_PATH = 64, // edges; on such a path, the loss of a single one is clear
};

enum {
    // A size or a count that is inverted can make a run take a thousand times as long. Such bytes
    // are protected as if they had failed a check.
    SLOW_FACTOR = 8,
    SLOW_MARGIN = 20000, // branches
    DRAFT_MARGIN = 1024, // bytes, beyond the input and two copies of it
};

static bool has_ended(const struct run *run)
{
    return run->outcome == OUTCOME_EXIT || run->outcome == OUTCOME_CRASH;
}

static bool take_baseline(struct prober *prober, bool wants_operands)
{
    struct run run;
    if (!prober->oracle->run(prober->oracle, prober->input, wants_operands, &run) ||
        !has_ended(&run))
        return false;
    struct baseline *baseline = &prober->baselines[wants_operands];
    baseline->edges = run.edges.count;
    baseline->branches = run.branches;
    for (const struct edge_hit *hit = run.edges.hits; hit < run.edges.hits + run.edges.count;
         hit++) {
        RESERVE(baseline->hits, baseline->capacity, (size_t)hit->id + 1);
        baseline->hits[hit->id] = hit->count;
    }
    if (wants_operands && run.operands.count)
        prober->operands = (struct operand_log){
            duplicate(run.operands.items, run.operands.count * sizeof *run.operands.items),
            run.operands.count};
    return run.edges.count > 0;
}

bool prober_open(struct prober *prober, struct field_map *map, struct input input,
                 struct field_oracle *oracle)
{
    uint32_t room = 3 * input.size + DRAFT_MARGIN;
    *prober = (struct prober){.oracle = oracle, .input = input, .map = map};
    prober->matters = allocate(input.size, sizeof(bool));
    prober->draft = (struct mapped_input){allocate(room, 1), 0, room, &prober->draft_map};
    field_map_copy(&prober->known, map);
    take_baseline(prober, true); // the path alone tells much
    bool ok = take_baseline(prober, false);
    prober->clear_distance =
        prober->baselines[false].edges < SHORT_PATH ? LOST_EDGE : 3 * LOST_EDGE;
    return ok;
}

void prober_close(struct prober *prober)
{
    for (size_t i = 0; i < COUNT_OF(prober->baselines); i++)
        free(prober->baselines[i].hits);
    free((void *)prober->operands.items);
    free(prober->matters);
    free(prober->draft.data);
    field_map_close(&prober->draft_map);
    field_map_close(&prober->known);
}

struct mapped_input *probe_begin(struct prober *prober)
{
    memcpy(prober->draft.data, prober->input.data, prober->input.size);
    prober->draft.size = prober->input.size;
    field_map_copy(&prober->draft_map, prober->map);
    return &prober->draft;
}

bool probe_grow(struct prober *prober, struct insertion insertion, bool with_zeros)
{
    if (!mapped_insert(&prober->draft, insertion))
        return false;
    uint8_t *gap = prober->draft.data + insertion.at;
    if (with_zeros || insertion.at < insertion.count)
        memset(gap, 0, insertion.count);
    else
        memcpy(gap, gap - insertion.count, insertion.count);
    return true;
}

static struct response compare(const struct baseline *baseline, const struct run *run)
{
    struct response response = {.operands = run->operands};
    uint32_t shared = 0;
    for (const struct edge_hit *hit = run->edges.hits; hit < run->edges.hits + run->edges.count;
         hit++) {
        uint32_t own = hit->id < baseline->capacity ? baseline->hits[hit->id] : 0;
        shared += own > 0;
        response.distance += own == 0 ? NEW_EDGE : hit->count < own ? FEWER_HITS : 0;
        response.differs |= hit->count != own;
        response.path += scramble((uint64_t)hit->id << 32 | hit->count);
    }
    response.distance += (baseline->edges - shared) * LOST_EDGE;
    response.differs |= shared < baseline->edges;
    response.fitness = run->branches > baseline->branches * SLOW_FACTOR + SLOW_MARGIN
                           ? 1
                           : truzz_fitness(baseline->edges, run->edges.count, shared);
    return response;
}

static struct response run_draft(struct prober *prober, bool wants_operands)
{
    struct mapped_input *draft = &prober->draft;
    struct run run;
    checksums_update(draft->map, draft->data);
    prober->is_over = prober->is_over ||
                      !prober->oracle->run(prober->oracle, (struct input){draft->data, draft->size},
                                           wants_operands, &run);
    if (prober->is_over || !has_ended(&run))
        return (struct response){FAR_AWAY, .differs = !prober->is_over, .fitness = 1};
    return compare(&prober->baselines[wants_operands], &run);
}

struct response probe_run(struct prober *prober)
{
    return run_draft(prober, false);
}

struct response probe_run_for_operands(struct prober *prober)
{
    return run_draft(prober, prober->operands.count > 0);
}

bool is_untested(const struct prober *prober, const struct format_field *field)
{
    return !prober->is_over && !is_relation(field) && field->encoding != BYTES_FIELD &&
           !field_map_at(&prober->known, field->at);
}
