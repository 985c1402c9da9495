#include "compare/compare_side.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/redact.h"
#include "coverage/bucket.h"
#include "coverage/novelty.h"
#include "exec/session_player.h"

struct survey {
    struct compare_side *side;
    struct target *target;
    const struct compare_plan *plan;
    const struct log *log;

    struct novelty queue;   // what a campaign would know: the runs that exit, after the snapshot
    struct novelty covered; // everything
    struct map paths;
    bool read_input;
};

struct loaded_batch {
    struct input inputs[BATCH_MAX_INPUTS];
    struct run runs[BATCH_MAX_INPUTS];
    size_t count;
};

static bool read_input(const struct survey *survey, size_t index, struct input *input,
                       struct error *error)
{
    struct seed_list *list = survey->plan->inputs;
    *input = (struct input){seeds_read(list, index, error), list->items[index].size};
    return input->data;
}

// Reads as many of these inputs, from the first on, as a batch takes.
static bool read_batch(const struct survey *survey, const size_t *indices, size_t count,
                       struct loaded_batch *batch, struct error *error)
{
    size_t bytes = 0;
    for (batch->count = 0; batch->count < count && batch_has_room(batch->count, bytes);) {
        if (!read_input(survey, indices[batch->count], &batch->inputs[batch->count], error))
            return false;
        bytes += batch->inputs[batch->count++].size;
    }
    return true;
}

// Fails at a request to stop, which would leave the figures incomplete.
static bool run_batch(const struct target *target, struct loaded_batch *batch, struct error *error)
{
    return target_run(target, batch->inputs, batch->count, batch->runs, error) &&
           (!request_is_stopped(&target->request) || fail(error, "interrupted"));
}

static void take_run(struct survey *survey, size_t index, const struct run *run)
{
    struct compare_side *side = survey->side;
    struct observation *seen = &side->seen[index];
    *seen = (struct observation){run->outcome, run->code, .edges = run->edges.count};
    side->outcomes[run->outcome]++;
    if (run->outcome == OUTCOME_LOST) {
        if (side->outcomes[OUTCOME_LOST] == 1 && run->why_lost)
            log_note(survey->log, "%s could not follow %s: %s", side->trace,
                     survey->plan->inputs->items[index].path, run->why_lost);
        return;
    }
    survey->read_input |= run->read_input;
    novelty_merge(&survey->covered, survey->target->executor->startup_edges);
    novelty_merge(&survey->covered, run->edges);
    if (run->outcome != OUTCOME_EXIT)
        return;
    seen->is_new = novelty_in(&survey->queue, run->edges);
    seen->rank = novelty_merge(&survey->queue, run->edges);
    side->new_inputs += seen->is_new;
    map_put(&survey->paths, path_hash(run->edges), 0, 0);
}

static bool run_corpus(struct survey *survey, struct error *error)
{
    struct compare_side *side = survey->side;
    struct loaded_batch batch;
    for (size_t first = 0; first < side->input_count; first += batch.count) {
        size_t indices[BATCH_MAX_INPUTS], count = MIN(side->input_count - first, BATCH_MAX_INPUTS);
        for (size_t i = 0; i < count; i++)
            indices[i] = first + i;
        if (!read_batch(survey, indices, count, &batch, error) ||
            !run_batch(survey->target, &batch, error))
            return false;
        for (size_t i = 0; i < batch.count; i++)
            take_run(survey, first + i, &batch.runs[i]);
    }
    side->paths = survey->paths.count;
    if (side->outcomes[OUTCOME_LOST] == side->input_count)
        return fail(error, "%s could follow none of the runs; compare other back ends",
                    side->trace);
    return survey->read_input ||
           fail(error, "the target never read its input; if it takes a file name, put @@ where "
                       "the name goes");
}

static int by_text(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

// A module's index differs from one target to the next, and its name does not.
static void name_edges(const struct survey *survey)
{
    const struct target *target = survey->target;
    struct module *const *modules = target->modules.items;
    char **names = allocate(survey->covered.edges, sizeof *names);
    size_t count = 0;
    for (size_t id = 0; id < survey->covered.capacity; id++) {
        if (!survey->covered.buckets[id])
            continue;
        struct edge edge = target->edges.edges[id];
        names[count++] =
            format_string("%s+%" PRIx64 " %s+%" PRIx64, modules[edge.from.module]->name,
                          edge.from.address, modules[edge.to.module]->name, edge.to.address);
    }
    qsort(names, count, sizeof *names, by_text);
    survey->side->edge_names = names;
}

static void count_edges(const struct survey *survey)
{
    struct compare_side *side = survey->side;
    side->edge_count = survey->covered.edges;
    side->map_size = survey->target->executor->map_size;
    if (survey->target->back_end->has_addresses)
        name_edges(survey);
    side->collisions = collisions_of(side->edge_count, side->map_size);
}

// Reading the files is left out of the time.
static bool time_pass(const struct survey *survey, const size_t *pass, size_t length,
                      uint64_t *micros, struct error *error)
{
    struct loaded_batch batch;
    for (size_t first = 0; first < length; first += batch.count) {
        if (!read_batch(survey, pass + first, length - first, &batch, error))
            return false;
        uint64_t start = clock_micros();
        if (!run_batch(survey->target, &batch, error))
            return false;
        *micros += clock_micros() - start;
    }
    return true;
}

// Whole passes over the inputs that exit, so that both sides are timed on the same mix.
static bool measure_speed(const struct survey *survey, struct error *error)
{
    struct compare_side *side = survey->side;
    if (!survey->plan->timing_ms || !side->outcomes[OUTCOME_EXIT])
        return true;
    size_t *pass = allocate(side->input_count + 2UL * BATCH_MAX_INPUTS, sizeof *pass);
    size_t length = 0;
    while (length < BATCH_MAX_INPUTS) // a campaign's batches are full, however small its corpus
        for (size_t i = 0; i < side->input_count; i++)
            if (side->seen[i].outcome == OUTCOME_EXIT)
                pass[length++] = i;

    bool ok = true;
    uint64_t elapsed = 0, execs = 0;
    for (; ok && elapsed < survey->plan->timing_ms * 1000UL; execs += length)
        ok = time_pass(survey, pass, length, &elapsed, error);
    side->execs_per_second = (double)execs * 1e6 / (double)elapsed;
    free(pass);
    return ok;
}

static bool analyse(const struct survey *survey, size_t index, struct error *error)
{
    struct observation *seen = &survey->side->seen[index];
    if (seen->outcome != OUTCOME_EXIT || seen->edges == 0)
        return true;
    const struct target *target = survey->target;
    struct byte_report report;
    struct input input;
    if (!read_input(survey, index, &input, error))
        return false;
    struct analysis_options analysis = survey->plan->analysis;
    analysis.is_session = takes_sessions(&target->setup);
    if (byte_report_open(&report, target->executor, target->request, input, &analysis, error)) {
        seen->fitness = duplicate(report.fitness, input.size * sizeof(float));
        byte_report_close(&report);
        return true;
    }
    if (request_is_stopped(&target->request))
        return false;
    log_note(survey->log, "not analysing %s: %s", survey->plan->inputs->items[index].path,
             error->message);
    return true;
}

// The choice rests on sizes alone, so both sides make the same one.
static bool analyse_sample(const struct survey *survey, struct error *error)
{
    const struct seed_file *files = survey->plan->inputs->items;
    size_t *eligible = allocate(survey->side->input_count, sizeof *eligible), count = 0;
    for (size_t i = 0; i < survey->side->input_count; i++)
        if (files[i].size > 0 && files[i].size <= COMPARE_MAX_ANALYSED_SIZE)
            eligible[count++] = i;

    bool ok = true;
    size_t wanted = MIN(count, survey->plan->analysed_inputs);
    if (wanted)
        log_note(survey->log, "analysing the bytes of %zu of them", wanted);
    for (size_t i = 0; ok && i < wanted; i++)
        ok = analyse(survey, eligible[i * count / wanted], error);
    free(eligible);
    return ok;
}

static bool measure_all(struct survey *survey, struct error *error)
{
    struct compare_side *side = survey->side;
    side->trace = survey->target->back_end->name;
    side->reset = survey->target->executor->reset_name;
    log_note(survey->log, "running %zu input%s under --trace %s: %s", side->input_count,
             side->input_count == 1 ? "" : "s", side->trace, side->command);
    if (!run_corpus(survey, error))
        return false;
    count_edges(survey);
    return measure_speed(survey, error) && analyse_sample(survey, error);
}

bool compare_side_open(struct compare_side *side, struct target *target, char *const *command,
                       const struct compare_plan *plan, const struct log *log, struct error *error)
{
    size_t count = plan->inputs->count;
    *side = (struct compare_side){.command = redact_line(command, NULL),
                                  .seen = allocate(count, sizeof *side->seen),
                                  .input_count = count,
                                  .execs_per_second = NAN};
    struct survey survey = {side, target, plan, .log = log};
    bool ok = measure_all(&survey, error);
    novelty_close(&survey.queue);
    novelty_close(&survey.covered);
    map_close(&survey.paths);
    return ok;
}

void compare_side_close(struct compare_side *side)
{
    for (size_t i = 0; i < side->input_count; i++)
        free(side->seen[i].fitness);
    for (size_t i = 0; side->edge_names && i < side->edge_count; i++)
        free(side->edge_names[i]);
    free(side->edge_names);
    free(side->seen);
    free(side->command);
    *side = (struct compare_side){0};
}
