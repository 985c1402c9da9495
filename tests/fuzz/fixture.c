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
        .timeout_ms = fake->executor.request.timeout_ms,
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
    if (self->request.fresh)
        fake->age = 0;
    // Spoils the last batch's edge sets, as a real executor may.
    for (size_t i = 0; i < BATCH_MAX_INPUTS; i++)
        fake->hits[i][0] = (struct edge_hit){FAKE_EDGES + (uint32_t)fake->batches, 1};
    for (size_t i = 0; i < count; i++)
        runs[i] = run_one(fake, inputs[i], fake->hits[i]);
    return true;
}

struct fixture *fixture_open(fake_target *target, uint64_t max_execs)
{
    struct fixture *fixture = allocate(1, sizeof *fixture);
    fixture->traced.executor = (struct executor){.run = run_batch};
    fixture->native.executor = fixture->traced.executor;
    fixture->traced.target = fixture->native.target = target;
    fixture->native.native = true;
    fixture->options = fuzzer_defaults();
    fixture->options.max_execs = max_execs;
    fixture->options.random_seed_given = true;
    fixture->options.stop = &fixture->stop;
    return fixture;
}

void fixture_close(struct fixture *fixture)
{
    for (size_t i = 0; i < fixture->finding_count; i++)
        free((void *)fixture->findings[i].input.data);
    free(fixture);
}

struct finding *fixture_finding(struct fixture *fixture, enum finding_kind kind, uint32_t id)
{
    for (size_t i = 0; i < fixture->finding_count; i++)
        if (fixture->findings[i].kind == kind && fixture->findings[i].id == id)
            return &fixture->findings[i];
    return NULL;
}

size_t fixture_noted(const struct fixture *fixture, const char *text)
{
    size_t count = 0;
    for (const char *at = fixture->notes; (at = strstr(at, text)); at++)
        count++;
    return count;
}

static bool found(void *context, const struct finding *finding, struct error *error)
{
    struct fixture *fixture = context;
    if (fixture->finding_count == FIXTURE_MAX_FINDINGS ||
        (fixture->refuse_finds && !finding->origin.seed_name))
        return fail(error, "no room");
    cr_assert_null(fixture_finding(fixture, finding->kind, finding->id));
    cr_assert(finding->id == 0 || fixture_finding(fixture, finding->kind, finding->id - 1));

    struct finding *copy = &fixture->findings[fixture->finding_count++];
    *copy = *finding;
    copy->input.data = duplicate(finding->input.data, finding->input.size);
    if (fixture->stop_at_crash && finding->kind == FINDING_CRASH)
        fixture->stop = 1;
    return true;
}

static bool trimmed(void *context, uint32_t id, struct input input, struct error *error)
{
    struct finding *entry = fixture_finding(context, FINDING_QUEUE, id);
    if (!entry || input.size >= entry->input.size)
        return fail(error, "entry %u was not trimmed", id);
    free((void *)entry->input.data);
    entry->input = (struct input){duplicate(input.data, input.size), input.size};
    return true;
}

static bool tick(void *context, const struct fuzzer_stats *stats, struct error *error)
{
    (void)error;
    struct fixture *fixture = context;
    fixture->ticks++;
    fixture->stats = *stats;
    return true;
}

static void note(void *context, const char *line)
{
    struct fixture *fixture = context;
    size_t used = strlen(fixture->notes);
    snprintf(fixture->notes + used, sizeof fixture->notes - used, "%s\n", line);
}

static bool read_seed(void *context, size_t index, struct seed *seed, struct error *error)
{
    (void)error;
    const char *text = ((const char *const *)context)[index];
    *seed = (struct seed){text, {(const uint8_t *)text, (uint32_t)strlen(text)}, 0};
    return true;
}

bool fixture_fuzz(struct fixture *fixture, const char *const *seeds)
{
    struct seed_source source = {0, fixture->samples, read_seed, (void *)seeds};
    while (seeds[source.count])
        source.count++;

    struct log log = {note, fixture};
    struct fuzzer_setup setup = {
        .executor = &fixture->traced.executor,
        .native = &fixture->native.executor,
        .cmplog = fixture->cmplog,
        .takes_sessions = fixture->takes_sessions,
        .log = &log,
        .listener = {found, trimmed, tick, .context = fixture},
        .options = fixture->options,
    };
    struct fuzzer *fuzzer = fuzzer_open(&setup, &fixture->error);
    bool ok = fuzzer && fuzzer_dry_run(fuzzer, &source, &fixture->error) &&
              fuzzer_run(fuzzer, &fixture->error);
    fuzzer_close(fuzzer);
    return ok;
}
