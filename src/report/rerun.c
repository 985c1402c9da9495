#include "report/rerun.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/figures.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/progress_lines.h"
#include "store/names.h"
#include "target/target.h"

// What is run first, in case time runs out.
enum turn {
    TURN_NEW_EDGES, // seeds, and finds that are marked +cov
    TURN_CRASHES,
    TURN_REST, // finds that only changed a hit count
    TURNS
};

struct player {
    struct rerun *rerun;
    struct target *target;
    const struct log *log;
    struct progress_lines pace;
    uint64_t deadline;   // microseconds
    struct map contents; // the hashes of what was taken
    struct input batch[BATCH_MAX_INPUTS];
    size_t waiting; // the last inputs of the rerun, which are in `batch`
    size_t waiting_bytes;
    bool has_run;
};

static bool is_better_example(const struct played *a, const struct played *b)
{
    bool a_exits = a->outcome == OUTCOME_EXIT, b_exits = b->outcome == OUTCOME_EXIT;
    return a_exits != b_exits ? a_exits : a->size < b->size;
}

static struct edge_record *record_of(struct rerun *rerun, uint32_t id)
{
    RESERVE(rerun->edges, rerun->edge_capacity, (size_t)id + 1);
    return &rerun->edges[id];
}

static void take_run(struct rerun *rerun, uint32_t index, const struct run *run)
{
    struct played *input = &rerun->inputs[index];
    input->outcome = run->outcome;
    input->code = run->code;
    if (run->outcome == OUTCOME_LOST) {
        rerun->lost++;
        if (run->why_lost)
            omissions_add(&rerun->omissions, input->path, PART_ANY, run->why_lost);
        return;
    }
    input->edges = run->edges.count;
    input->own_edges = junk_count_others(&rerun->junk, run->edges);
    rerun->read_input |= run->read_input;
    for (uint32_t i = 0; i < run->edges.count; i++) {
        struct edge_record *edge = record_of(rerun, run->edges.hits[i].id);
        if (!edge->inputs || input->execs < rerun->inputs[edge->earliest].execs)
            edge->earliest = index;
        if (!edge->inputs++ || is_better_example(input, &rerun->inputs[edge->example]))
            edge->example = index;
    }
}

static bool run_batch(struct player *self, struct error *error)
{
    struct rerun *rerun = self->rerun;
    if (!self->has_run && (!target_choose_reset(self->target, self->batch, self->waiting, error) ||
                           !junk_open(&rerun->junk, self->target, error)))
        return false;
    self->has_run = true;

    struct executor *executor = self->target->executor;
    struct run runs[BATCH_MAX_INPUTS];
    if (!target_run(self->target, self->batch, self->waiting, runs, error))
        return false;
    for (size_t i = 0; i < self->waiting; i++)
        take_run(rerun, (uint32_t)(rerun->count - self->waiting + i), &runs[i]);
    for (uint32_t i = 0; i < executor->startup_edges.count; i++)
        record_of(rerun, executor->startup_edges.hits[i].id)->at_start = true;

    if (progress_lines_due(&self->pace))
        log_note(self->log, "ran %s inputs so far", figure_count(rerun->count).text);
    return true;
}

static bool flush(struct player *self, struct error *error)
{
    bool ok = !self->waiting || run_batch(self, error);
    while (self->waiting)
        free((void *)self->batch[--self->waiting].data);
    self->waiting_bytes = 0;
    return ok;
}

static bool play(struct player *self, struct played input, struct error *error)
{
    struct rerun *rerun = self->rerun;
    if (request_is_stopped(&self->target->request) ||
        (self->has_run && clock_micros() > self->deadline)) {
        rerun->skipped++;
        return true;
    }
    struct error why;
    if (!contexts_of_finding(self->target, input.path, &input.context, &why)) {
        omissions_add(&rerun->omissions, input.path, PART_ANY, why.message);
        return true;
    }
    if (input.context != self->target->contexts.selected &&
        (!flush(self, error) || !contexts_select(self->target, input.context, error)))
        return false;

    uint8_t *data;
    size_t size;
    if (!omissions_read_input(&rerun->omissions, input.path,
                              config_input_limit(self->target->config), &data, &size))
        return true;
    XXH128_hash_t hash = XXH3_128bits_withSeed(data, size, input.context);
    if (map_get(&self->contents, hash.high64, hash.low64) != MAP_ABSENT) {
        free(data);
        return true;
    }
    map_put(&self->contents, hash.high64, hash.low64, 0);

    input.size = (uint32_t)size;
    RESERVE(rerun->inputs, rerun->capacity, rerun->count + 1);
    rerun->inputs[rerun->count++] = input;
    self->batch[self->waiting++] = (struct input){data, input.size};
    self->waiting_bytes += size;
    return batch_has_room(self->waiting, self->waiting_bytes) || flush(self, error);
}

static bool play_turn(struct player *self, const struct archive_instance *instance, enum turn turn,
                      struct error *error)
{
    bool queued = turn != TURN_CRASHES;
    const struct path_list *files = queued ? &instance->queue : &instance->crashes;
    for (size_t i = 0; i < files->count; i++) {
        const char *name = basename(files->items[i]);
        struct played input = {files->items[i], queued, .is_seed = name_field(name, "orig"),
                               .execs = name_count(name, "execs")};
        bool brought_edges = input.is_seed || strstr(name, ",+cov");
        if ((!queued || brought_edges == (turn == TURN_NEW_EDGES)) && !play(self, input, error))
            return false;
    }
    return true;
}

bool rerun_open(struct rerun *rerun, const struct archive *archive, struct target *target,
                uint64_t seconds, const struct log *log, struct error *error)
{
    *rerun = (struct rerun){0};
    struct player player = {rerun, target, log, .deadline = clock_micros() + seconds * 1000000};
    bool ok = true;
    for (enum turn turn = 0; ok && turn < TURNS; turn++) {
        for (size_t i = 0; ok && i < archive->count; i++)
            ok = play_turn(&player, &archive->instances[i], turn, error);
        ok = ok && flush(&player, error);
    }
    map_close(&player.contents);
    return ok;
}

void rerun_close(struct rerun *rerun)
{
    free(rerun->inputs);
    free(rerun->edges);
    omissions_close(&rerun->omissions);
    junk_close(&rerun->junk);
}

struct ratio rerun_passed(const struct rerun *rerun)
{
    struct ratio ratio = {0};
    uint32_t threshold = junk_threshold(&rerun->junk);
    for (size_t i = 0; threshold && i < rerun->count; i++) {
        const struct played *input = &rerun->inputs[i];
        bool counts = input->queued && input->outcome != OUTCOME_LOST;
        ratio.total += counts;
        ratio.reached += counts && input->own_edges >= threshold;
    }
    return ratio;
}

struct edge_record rerun_edge(const struct rerun *rerun, size_t id)
{
    return id < rerun->edge_capacity ? rerun->edges[id] : (struct edge_record){0};
}
