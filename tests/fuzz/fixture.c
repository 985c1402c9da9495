#include "fixture.h"

#include <criterion/criterion.h>
#include <stdio.h>

#include "base/memory.h"

void cover(struct trial *trial, uint32_t first, uint32_t count)
{
    for (uint32_t id = first; id < first + count; id++)
        trial->counts[id]++;
}

void crash(struct trial *trial, int signal)
{
    trial->run.outcome = OUTCOME_CRASH;
    trial->run.code = signal;
}

static struct run run_one(struct fake *fake, struct input input, struct edge_hit *hits)
{
    struct trial trial = {
        .data = input.data,
        .size = input.size,
        .native = fake->native,
        .timeout_ms = fake->executor.timeout_ms,
        .age = fake->age++,
        .context = fake->context,
        .run = {.read_input = true, .edges = {hits, 0}},
    };
    fake->target(&trial);
    fake->runs++;
    for (uint32_t id = 0; id < FAKE_EDGES && trial.run.outcome != OUTCOME_LOST; id++) {
        if (!trial.counts[id])
            continue;
        hits[trial.run.edges.count++] = (struct edge_hit){id, trial.counts[id]};
        trial.run.branches += trial.counts[id];
    }
    return trial.run;
}

static bool run_batch(struct executor *self, const struct input *inputs, size_t count,
                      struct run *runs, struct error *error)
{
    if (count < 1 || count > BATCH_MAX_INPUTS)
        return fail(error, "a batch of %zu", count);
    struct fake *fake = (struct fake *)self;
    fake->batches++;
    // Spoils the last batch's edge sets, as a real executor may.
    for (size_t i = 0; i < BATCH_MAX_INPUTS; i++)
        fake->hits[i][0] = (struct edge_hit){FAKE_EDGES + (uint32_t)fake->batches, 1};
    for (size_t i = 0; i < count; i++)
        runs[i] = run_one(fake, inputs[i], fake->hits[i]);
    return true;
}

static void refresh(struct executor *self)
{
    ((struct fake *)self)->age = 0;
}

struct rig *rig_open(fake_target *target, uint64_t max_execs)
{
    struct rig *rig = allocate(1, sizeof *rig);
    rig->traced.executor = (struct executor){.run = run_batch, .refresh = refresh};
    rig->native.executor = rig->traced.executor;
    rig->traced.target = rig->native.target = target;
    rig->native.native = true;
    rig->options = campaign_defaults();
    rig->options.max_execs = max_execs;
    rig->options.random_seed_given = true;
    rig->options.stop = &rig->stop;
    return rig;
}

void rig_close(struct rig *rig)
{
    for (size_t i = 0; i < rig->finding_count; i++)
        free((void *)rig->findings[i].input.data);
    free(rig);
}

struct finding *rig_finding(struct rig *rig, enum finding_kind kind, uint32_t id)
{
    for (size_t i = 0; i < rig->finding_count; i++)
        if (rig->findings[i].kind == kind && rig->findings[i].id == id)
            return &rig->findings[i];
    return NULL;
}

size_t rig_noted(const struct rig *rig, const char *text)
{
    size_t count = 0;
    for (const char *at = rig->notes; (at = strstr(at, text)); at++)
        count++;
    return count;
}

static bool found(void *context, const struct finding *finding, struct error *error)
{
    struct rig *rig = context;
    if (rig->finding_count == RIG_MAX_FINDINGS || (rig->refuse_finds && !finding->origin.seed_name))
        return fail(error, "no room");
    cr_assert_null(rig_finding(rig, finding->kind, finding->id));
    cr_assert(finding->id == 0 || rig_finding(rig, finding->kind, finding->id - 1));

    struct finding *copy = &rig->findings[rig->finding_count++];
    *copy = *finding;
    copy->input.data = duplicate(finding->input.data, finding->input.size);
    if (rig->stop_at_crash && finding->kind == FINDING_CRASH)
        rig->stop = 1;
    return true;
}

static bool trimmed(void *context, uint32_t id, struct input input, struct error *error)
{
    struct finding *entry = rig_finding(context, FINDING_QUEUE, id);
    if (!entry || input.size >= entry->input.size)
        return fail(error, "entry %u was not trimmed", id);
    free((void *)entry->input.data);
    entry->input = (struct input){duplicate(input.data, input.size), input.size};
    return true;
}

static bool tick(void *context, const struct campaign_stats *stats, struct error *error)
{
    (void)error;
    struct rig *rig = context;
    rig->ticks++;
    rig->stats = *stats;
    return true;
}

static void note(void *context, const char *line)
{
    struct rig *rig = context;
    size_t used = strlen(rig->notes);
    snprintf(rig->notes + used, sizeof rig->notes - used, "%s\n", line);
}

static bool read_seed(void *context, size_t index, struct seed *seed, struct error *error)
{
    (void)error;
    const char *text = ((const char *const *)context)[index];
    *seed = (struct seed){text, {(const uint8_t *)text, (uint32_t)strlen(text)}, 0};
    return true;
}

bool rig_fuzz(struct rig *rig, const char *const *seeds)
{
    struct seed_source source = {0, rig->samples, read_seed, (void *)seeds};
    while (seeds[source.count])
        source.count++;

    struct log log = {note, rig};
    struct campaign_setup setup = {
        .executor = &rig->traced.executor,
        .native = &rig->native.executor,
        .spy = rig->spy,
        .log = &log,
        .observer = {found, trimmed, tick, rig},
        .options = rig->options,
    };
    struct campaign *campaign = campaign_open(&setup, &rig->error);
    bool ok = campaign && campaign_dry_run(campaign, &source, &rig->error) &&
              campaign_run(campaign, &rig->error);
    campaign_close(campaign);
    return ok;
}
