#include "triage/triage.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/progress_lines.h"
#include "base/redact.h"
#include "base/text.h"
#include "triage/bug.h"
#include "triage/causes.h"

enum {
    MAX_NOMINEES = 4, // inputs of one bug, among which a steady one is sought
};

// An input that showed a bug.
struct sighting {
    const char *path;
    size_t size, order;
    struct diagnosis diagnosis;
    uint32_t context, bug;
};

struct sifting {
    struct triage *triage;
    const struct triage_setup *setup;
    struct examiner *examiner;
    size_t earlier_bugs; // those that other harnesses have shown
    struct causes causes;
    struct sighting *sightings;
    size_t count, capacity;
};

static void add_dud(struct triage *triage, const char *path, const char *why)
{
    RESERVE(triage->duds, triage->dud_capacity, triage->dud_count + 1);
    triage->duds[triage->dud_count++] = (struct dud){path, text_printable(why)};
}

// Why a run without a bug does not show that the input has none, or NULL.
static const char *doubt_about(const struct sifting *sifting, const char *path,
                               const struct run *run)
{
    if (run->outcome == OUTCOME_LOST)
        return run->why_lost ? run->why_lost : "its run was lost; try again";
    if ((!sifting->examiner->checker || sifting->examiner->lacks_allocator) &&
        strstr(basename(path), ",heap:"))
        return "it needs the heap checker, which cannot check this target; see what `truzz-pt run "
               "--heap-check all` says";
    return NULL;
}

static void add_harmless(struct sifting *sifting, const char *path, const struct run *run)
{
    struct triage *triage = sifting->triage;
    const char *doubt = doubt_about(sifting, path, run);
    if (doubt) {
        omissions_add(&triage->omissions, path, PART_CRASHES, doubt);
        return;
    }
    struct error why;
    if (run->outcome == OUTCOME_HANG)
        error_set(&why, "the target hangs; -t allows more time");
    else
        error_set(&why, "the target exits with status %d", run->code);
    add_dud(triage, path, why.message);
    triage->input_count++;
}

static void add_sighting(struct sifting *sifting, const char *path, size_t size,
                         const struct diagnosis *diagnosis)
{
    RESERVE(sifting->sightings, sifting->capacity, sifting->count + 1);
    sifting->sightings[sifting->count] =
        (struct sighting){path, size, sifting->count, .diagnosis = *diagnosis,
                          .context = sifting->setup->harness->contexts.selected};
    sifting->count++;
    causes_add(&sifting->causes, &diagnosis->cause);
    sifting->triage->input_count++;
}

static bool examine_file(struct sifting *sifting, const char *path, struct error *error)
{
    struct omissions *omissions = &sifting->triage->omissions;
    uint8_t *data;
    size_t size;
    if (!omissions_read_input(omissions, path, &data, &size))
        return true;
    struct harness *harness = sifting->setup->harness;
    struct input input = {data, (uint32_t)size};
    struct examination examination = {0};
    uint32_t context;
    struct error why;
    if (!(sifting->setup->are_findings ? contexts_of_finding(harness, path, &context, &why)
                                       : contexts_of_file(harness, path, input, &context, &why))) {
        omissions_add(omissions, path, PART_CRASHES, why.message);
        free(data);
        return true;
    }
    bool ok = examiner_must_stop(sifting->examiner) ||
              (contexts_select(harness, context, error) &&
               examiner_insist(sifting->examiner, input, &examination, error));
    free(data);
    if (!ok)
        return false;

    if (examiner_must_stop(sifting->examiner))
        omissions_add(omissions, path, PART_CRASHES, "triage was stopped first; run it again");
    else if (examination.shows_bug)
        add_sighting(sifting, path, size, &examination.diagnosis);
    else
        add_harmless(sifting, path, &examination.run);
    return true;
}

static bool examine_all(struct sifting *sifting, struct error *error)
{
    const struct path_list *inputs = sifting->setup->inputs;
    struct pace pace = {0};
    for (size_t i = 0; i < inputs->count; i++) {
        if (pace_is_due(&pace))
            log_note(sifting->setup->log, "examined %zu of %zu inputs; bugs so far: %u", i,
                     inputs->count, sifting->causes.bug_count);
        if (!examine_file(sifting, inputs->items[i], error))
            return false;
    }
    return true;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int by_bug_then_size(const void *left, const void *right)
{
    const struct sighting *a = left, *b = right;
    if (a->bug != b->bug)
        return COMPARE(a->bug, b->bug);
    return a->size != b->size ? COMPARE(a->size, b->size) : COMPARE(a->order, b->order);
}

static int by_harm(const void *left, const void *right)
{
    const struct bug *a = left, *b = right;
    if (a->severity != b->severity)
        return COMPARE(b->severity, a->severity);
    int by_kind = COMPARE(a->diagnosis.kind, b->diagnosis.kind);
    return by_kind ? by_kind : strcmp(a->id, b->id);
}

// The earliest input names the bug, so that the name outlasts later finds.
static void gather(struct bug *bug, const struct sighting *sightings, size_t count)
{
    const struct sighting *earliest = sightings;
    *bug = (struct bug){.inputs = allocate(count, sizeof *bug->inputs), .input_count = count};
    for (size_t i = 0; i < count; i++) {
        bug->inputs[i] = sightings[i].path;
        if (sightings[i].order < earliest->order)
            earliest = &sightings[i];
    }
    snprintf(bug->id, sizeof bug->id, "%08x", (uint32_t)earliest->diagnosis.cause.marks[0]);
}

// Instances that were started differently still find the same bugs.
static bool join_earlier_bug(const struct sifting *sifting, const struct sighting *sightings,
                             size_t count)
{
    for (size_t i = 0; i < sifting->earlier_bugs; i++) {
        struct bug *bug = &sifting->triage->bugs[i];
        size_t shared = 0, capacity = bug->input_count;
        while (shared < count &&
               !cause_shares_mark(&bug->diagnosis.cause, &sightings[shared].diagnosis.cause))
            shared++;
        if (shared == count)
            continue;
        RESERVE(bug->inputs, capacity, bug->input_count + count);
        for (size_t j = 0; j < count; j++)
            bug->inputs[bug->input_count++] = sightings[j].path;
        return true;
    }
    return false;
}

// The smallest input that shows the bug every time stands for it; failing that, the steadiest.
static bool study_group(struct sifting *sifting, const struct sighting *sightings, size_t count,
                        struct error *error)
{
    struct triage *triage = sifting->triage;
    if (join_earlier_bug(sifting, sightings, count))
        return true;
    RESERVE(triage->bugs, triage->bug_capacity, triage->bug_count + 1);
    struct bug *bug = &triage->bugs[triage->bug_count++];
    gather(bug, sightings, count);
    struct harness *harness = sifting->setup->harness;
    uint32_t context = 0;
    for (size_t i = 0; i < count && i < MAX_NOMINEES && (i == 0 || bug_is_flaky(bug)); i++) {
        if (!contexts_select(harness, sightings[i].context, error) ||
            !bug_nominate(bug, i, &sightings[i].diagnosis, sifting->examiner, error))
            return false;
        if (bug->inputs[0] == sightings[i].path)
            context = sightings[i].context;
    }
    return contexts_select(harness, context, error) &&
           bug_make_reproducer(bug, sifting->examiner, sifting->setup, error);
}

static bool study_all(struct sifting *sifting, struct error *error)
{
    struct sighting *sightings = sifting->sightings;
    if (!sifting->count)
        return true;
    for (size_t i = 0; i < sifting->count; i++)
        sightings[i].bug = causes_bug(&sifting->causes, &sightings[i].diagnosis.cause);
    qsort(sightings, sifting->count, sizeof *sightings, by_bug_then_size);

    for (size_t first = 0, end = 0; first < sifting->count; first = end) {
        while (end < sifting->count && sightings[end].bug == sightings[first].bug)
            end++;
        if (!study_group(sifting, sightings + first, end - first, error))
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
    // What makes it longer is ASCII, but the cut could split a character that follows.
    size_t length = strnlen(detail, sizeof bug->diagnosis.detail - 1);
    while (length && (detail[length] & 0xc0) == 0x80)
        length--;
    snprintf(bug->diagnosis.detail, sizeof bug->diagnosis.detail, "%.*s", (int)length, detail);
    free(detail);
}

// Reading libc's debug file makes us large, and each later fork slow. So that comes last.
static void describe_all(const struct sifting *sifting)
{
    struct triage *triage = sifting->triage;
    for (size_t i = sifting->earlier_bugs; i < triage->bug_count; i++) {
        bug_describe(&triage->bugs[i], sifting->examiner->symbols);
        hide_secrets(&triage->bugs[i], sifting->setup->harness->options->environment.assignments);
    }
    if (triage->bug_count)
        qsort(triage->bugs, triage->bug_count, sizeof *triage->bugs, by_harm);
}

bool triage_add(struct triage *triage, const struct triage_setup *setup, struct error *error)
{
    struct examiner *examiner = allocate(1, sizeof *examiner);
    examiner_open(examiner, setup->harness, setup->log);
    RESERVE(triage->examiners, triage->examiner_capacity, triage->examiner_count + 1);
    triage->examiners[triage->examiner_count++] = examiner;

    struct sifting sifting = {triage, setup, examiner, .earlier_bugs = triage->bug_count};
    bool ok = examine_all(&sifting, error) && study_all(&sifting, error);
    if (ok)
        describe_all(&sifting);
    causes_close(&sifting.causes);
    free(sifting.sightings);
    return ok;
}

void triage_close(struct triage *triage)
{
    for (size_t i = 0; i < triage->bug_count; i++)
        bug_close(&triage->bugs[i]);
    for (size_t i = 0; i < triage->dud_count; i++)
        free(triage->duds[i].why);
    for (size_t i = 0; i < triage->examiner_count; i++) {
        examiner_close(triage->examiners[i]);
        free(triage->examiners[i]);
    }
    free(triage->examiners);
    omissions_close(&triage->omissions);
    free(triage->bugs);
    free(triage->duds);
    *triage = (struct triage){0};
}
