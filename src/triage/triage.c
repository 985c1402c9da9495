#include "triage/triage.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/order.h"
#include "base/progress_lines.h"
#include "base/redact.h"
#include "base/text.h"
#include "exec/session_player.h"
#include "seeds/sessions.h"
#include "triage/bug.h"
#include "triage/bug_core.h"
#include "triage/bug_name.h"
#include "triage/causes.h"

enum {
    MAX_NOMINEES = 4, // inputs of one bug, among which a steady one is sought
};

// An input that showed a bug.
struct observation {
    const char *path;
    size_t size, order;
    struct diagnosis diagnosis;
    uint32_t context, bug;
    bool is_baselines;
};

struct triage_run {
    struct triage *triage;
    const struct triage_setup *setup;
    struct replayer *replayer;
    size_t earlier_bugs; // those that other harnesses have shown
    struct causes causes;
    struct observation *observations;
    size_t count, capacity;
};

static void count_input(struct triage *triage, const char *path)
{
    triage->input_count++;
    triage->crash_count += !is_saved_as_hang(path);
}

static void add_harmless_input(struct triage *triage, const char *path, const char *why)
{
    RESERVE(triage->harmless, triage->harmless_capacity, triage->harmless_count + 1);
    triage->harmless[triage->harmless_count++] = (struct harmless_input){path, text_printable(why)};
}

// Why a run without a bug does not show that the input has none, or NULL.
static const char *doubt_about(const struct triage_run *triage_run, const char *path,
                               const struct run *run)
{
    if (run->outcome == OUTCOME_LOST)
        return run->why_lost ? run->why_lost : "its run was lost; try again";
    if ((!triage_run->replayer->checker || triage_run->replayer->lacks_allocator) &&
        strstr(basename(path), ",heap:"))
        return "it needs the heap checker, which cannot check this target; see what `truzz-pt run "
               "--heap-check all` says";
    return NULL;
}

static void add_harmless(struct triage_run *triage_run, const char *path, const struct run *run)
{
    struct triage *triage = triage_run->triage;
    const char *doubt = doubt_about(triage_run, path, run);
    if (doubt) {
        omissions_add(&triage->omissions, path, PART_CRASHES, doubt);
        return;
    }
    struct error why;
    if (run->is_deadlock)
        error_set(&why, "the target hangs in a deadlock");
    else if (run->outcome == OUTCOME_HANG)
        error_set(&why, "the target hangs; -t allows more time");
    else
        error_set(&why, "the target exits with status %d", run->code);
    add_harmless_input(triage, path, why.message);
    count_input(triage, path);
}

static void add_observation(struct triage_run *triage_run, struct observation observation)
{
    RESERVE(triage_run->observations, triage_run->capacity, triage_run->count + 1);
    observation.order = triage_run->count;
    triage_run->observations[triage_run->count++] = observation;
    causes_add(&triage_run->causes, &observation.diagnosis.cause);
    if (!observation.is_baselines)
        count_input(triage_run->triage, observation.path);
}

static bool examine_file(struct triage_run *triage_run, const char *path, struct error *error)
{
    struct omissions *omissions = &triage_run->triage->omissions;
    uint8_t *data;
    size_t size;
    struct target *target = triage_run->setup->target;
    if (!omissions_read_input(omissions, path, config_input_limit(target->config), &data, &size))
        return true;
    struct input input = {data, (uint32_t)size};
    if (!triage_run->setup->are_findings && takes_sessions(&target->setup))
        session_note_line_ends(path, input, triage_run->setup->log);
    struct examination examination = {0};
    uint32_t context;
    struct error why;
    if (!(triage_run->setup->are_findings
              ? contexts_of_finding(target, path, &context, &why)
              : contexts_of_file(target, path, input, &context, &why))) {
        omissions_add(omissions, path, PART_CRASHES, why.message);
        free(data);
        return true;
    }
    bool ok = replayer_must_stop(triage_run->replayer) ||
              (contexts_select(target, context, error) &&
               replayer_run_saved(triage_run->replayer, path, input, 0, &examination, error));
    free(data);
    if (!ok)
        return false;

    if (replayer_must_stop(triage_run->replayer))
        omissions_add(omissions, path, PART_CRASHES, "triage was stopped first; run it again");
    else if (examination.shows_bug)
        add_observation(triage_run,
                        (struct observation){path, size, .diagnosis = examination.diagnosis,
                                             .context = context});
    else
        add_harmless(triage_run, path, &examination.run);
    return true;
}

static bool examine_all(struct triage_run *triage_run, struct error *error)
{
    const struct path_list *inputs = triage_run->setup->inputs;
    struct progress_lines pace = {0};
    for (size_t i = 0; i < inputs->count; i++) {
        if (progress_lines_due(&pace))
            log_note(triage_run->setup->log, "examined %zu of %zu inputs; bugs so far: %u", i,
                     inputs->count, triage_run->causes.bug_count);
        if (!examine_file(triage_run, inputs->items[i], error))
            return false;
    }
    return true;
}

static bool examine_baseline(struct triage_run *triage_run, struct error *error)
{
    struct known_bugs *baseline = triage_run->triage->baseline;
    if (baseline && !baseline_replay(baseline, triage_run->replayer, error))
        return false;
    for (size_t i = 0; baseline && i < baseline->count; i++) {
        for (size_t j = 0; j < baseline->bugs[i].input_count; j++) {
            const struct known_input *input = &baseline->bugs[i].inputs[j];
            if (input->diagnosis)
                add_observation(triage_run, (struct observation){input->path, input->size,
                                                                 .diagnosis = *input->diagnosis,
                                                                 .context = input->context,
                                                                 .is_baselines = true});
        }
    }
    return true;
}

static int by_bug_then_size(const void *left, const void *right)
{
    const struct observation *a = left, *b = right;
    if (a->bug != b->bug)
        return COMPARE(a->bug, b->bug);
    if (a->is_baselines != b->is_baselines)
        return COMPARE(a->is_baselines, b->is_baselines);
    return a->size != b->size ? COMPARE(a->size, b->size) : COMPARE(a->order, b->order);
}

static int by_harm(const void *left, const void *right)
{
    const struct bug *a = left, *b = right;
    if (bug_hangs(a) != bug_hangs(b))
        return bug_hangs(a) ? 1 : -1;
    if (a->severity != b->severity)
        return COMPARE(b->severity, a->severity);
    int by_kind = COMPARE(a->diagnosis.kind, b->diagnosis.kind);
    return by_kind ? by_kind : strcmp(a->id, b->id);
}

// The baseline's inputs come last, and count only for a bug that has no other.
static size_t count_own(const struct observation *observations, size_t count)
{
    size_t own = 0;
    while (own < count && !observations[own].is_baselines)
        own++;
    return own;
}

// The earliest input names the bug, so that the name outlasts later finds.
static void name(struct bug *bug, const struct triage_run *triage_run,
                 const struct observation *observations, size_t count)
{
    const struct diagnosis **diagnoses = allocate(count, sizeof(const struct diagnosis *));
    size_t earliest = 0;
    for (size_t i = 0; i < count; i++) {
        diagnoses[i] = &observations[i].diagnosis;
        earliest = observations[i].order < observations[earliest].order ? i : earliest;
    }
    diagnoses[earliest] = diagnoses[0];
    diagnoses[0] = &observations[earliest].diagnosis;
    bug_name(bug, triage_run->triage, diagnoses, count, triage_run->replayer->symbols);
    free(diagnoses);
}

// Instances that were started differently still find the same bugs.
static bool join_earlier_bug(const struct triage_run *triage_run,
                             const struct observation *observations, size_t count, size_t own)
{
    for (size_t i = 0; i < triage_run->earlier_bugs; i++) {
        struct bug *bug = &triage_run->triage->bugs[i];
        size_t shared = 0, capacity = bug->input_count;
        while (shared < count &&
               !cause_shares_mark(&bug->diagnosis.cause, &observations[shared].diagnosis.cause))
            shared++;
        if (shared == count)
            continue;
        RESERVE(bug->inputs, capacity, bug->input_count + own);
        for (size_t j = 0; j < own; j++)
            bug->inputs[bug->input_count++] = observations[j].path;
        return true;
    }
    return false;
}

// The smallest input that shows the bug every time stands for it; failing that, the steadiest.
static bool study_group(struct triage_run *triage_run, const struct observation *observations,
                        size_t count, struct error *error)
{
    struct triage *triage = triage_run->triage;
    struct bug named = {0};
    name(&named, triage_run, observations, count);
    size_t own = count_own(observations, count);
    if (join_earlier_bug(triage_run, observations, count, own))
        return true;
    triage->input_count += own ? 0 : count;
    count = own ? own : count;
    RESERVE(triage->bugs, triage->bug_capacity, triage->bug_count + 1);
    struct bug *bug = &triage->bugs[triage->bug_count++];
    *bug = named;
    bug->inputs = allocate(count, sizeof *bug->inputs);
    for (; bug->input_count < count; bug->input_count++)
        bug->inputs[bug->input_count] = observations[bug->input_count].path;
    struct target *target = triage_run->setup->target;
    uint32_t context = 0;
    for (size_t i = 0; i < count && i < MAX_NOMINEES && (i == 0 || bug_is_flaky(bug)); i++) {
        if (!contexts_select(target, observations[i].context, error) ||
            !bug_nominate(bug, i, &observations[i].diagnosis, triage_run->replayer, error))
            return false;
        if (bug->inputs[0] == observations[i].path)
            context = observations[i].context;
    }
    return contexts_select(target, context, error) &&
           bug_make_reproducer(bug, triage_run->replayer, triage_run->setup, error) &&
           bug_make_core(bug, triage_run->replayer, triage_run->setup, error);
}

static bool study_all(struct triage_run *triage_run, struct error *error)
{
    struct observation *observations = triage_run->observations;
    if (!triage_run->count)
        return true;
    for (size_t i = 0; i < triage_run->count; i++)
        observations[i].bug = causes_bug(&triage_run->causes, &observations[i].diagnosis.cause);
    qsort(observations, triage_run->count, sizeof *observations, by_bug_then_size);

    for (size_t first = 0, end = 0; first < triage_run->count; first = end) {
        while (end < triage_run->count && observations[end].bug == observations[first].bug)
            end++;
        if (!study_group(triage_run, observations + first, end - first, error))
            return false;
    }
    return true;
}

static void hide_secrets(struct bug *bug, char *const *variables)
{
    char *title = redact_text(bug->title, variables);
    char *detail = redact_message(bug->diagnosis.detail, variables);
    free(bug->title);
    bug->title = title;
    *bug->diagnosis.detail = '\0';
    diagnosis_note(&bug->diagnosis, "%s", detail);
    free(detail);
}

// Reading libc's debug file makes us large, and each later fork slow. So that comes last.
static void describe_all(const struct triage_run *triage_run)
{
    struct triage *triage = triage_run->triage;
    for (size_t i = triage_run->earlier_bugs; i < triage->bug_count; i++) {
        bug_describe(&triage->bugs[i], triage_run->replayer->symbols);
        hide_secrets(&triage->bugs[i], triage_run->setup->target->config->environment.assignments);
    }
    if (triage->bug_count)
        qsort(triage->bugs, triage->bug_count, sizeof *triage->bugs, by_harm);
}

bool triage_add(struct triage *triage, const struct triage_setup *setup, struct error *error)
{
    struct replayer *replayer = allocate(1, sizeof *replayer);
    replayer_open(replayer, setup->target, setup->log);
    replayer->hang_ms = setup->hang_ms;
    RESERVE(triage->replayers, triage->replayer_capacity, triage->replayer_count + 1);
    triage->replayers[triage->replayer_count++] = replayer;

    struct triage_run triage_run = {triage, setup, replayer, .earlier_bugs = triage->bug_count};
    bool ok = examine_all(&triage_run, error) && examine_baseline(&triage_run, error) &&
              study_all(&triage_run, error);
    if (ok)
        describe_all(&triage_run);
    causes_close(&triage_run.causes);
    free(triage_run.observations);
    return ok;
}

void triage_close(struct triage *triage)
{
    for (size_t i = 0; i < triage->bug_count; i++)
        bug_close(&triage->bugs[i]);
    for (size_t i = 0; i < triage->harmless_count; i++)
        free(triage->harmless[i].why);
    for (size_t i = 0; i < triage->replayer_count; i++) {
        replayer_close(triage->replayers[i]);
        free(triage->replayers[i]);
    }
    free(triage->replayers);
    omissions_close(&triage->omissions);
    free(triage->bugs);
    free(triage->harmless);
    *triage = (struct triage){0};
}
