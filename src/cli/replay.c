#include "cli/replay.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/redact.h"
#include "base/shell.h"

static void discard(struct launch *launch)
{
    launch_close(launch);
    free(launch);
}

static struct launch *launch_for(struct replay *replay, const struct archive_setup *setup)
{
    struct launch *launch = allocate(1, sizeof *launch);
    launch_open(launch, replay->typed, setup);
    for (size_t i = 0; i < replay->count; i++) {
        if (strcmp(replay->launches[i]->key, launch->key) == 0) {
            discard(launch);
            return replay->launches[i];
        }
    }
    RESERVE(replay->launches, replay->capacity, replay->count + 1);
    return replay->launches[replay->count++] = launch;
}

bool replay_open(struct replay *replay, const struct options *typed, struct error *error)
{
    *replay = (struct replay){.typed = typed};
    struct archive *archive = &replay->archive;
    if (!archive_open(archive, typed->operand, error))
        return false;
    workload_use_plain_messages();
    for (size_t i = 0; i < archive->count; i++) {
        const struct archive_instance *instance = &archive->instances[i];
        launch_add(launch_for(replay, instance->setup.target ? &instance->setup : archive->setup),
                   instance);
    }
    return true;
}

void replay_close(struct replay *replay)
{
    for (size_t i = 0; i < replay->count; i++)
        discard(replay->launches[i]);
    free(replay->launches);
    archive_close(&replay->archive);
}

// As long as the campaign waited before it saved one.
static uint32_t hang_ms_of(const struct launch *launch)
{
    const struct workload *workload = &launch->workload;
    uint32_t start_ms = (uint32_t)(workload->target.executor->start_us / 1000);
    return workload->timeout_ms ? workload->timeout_ms
                                : MAX(launch->stored.timeout.ms, PATIENT_TIMEOUT_MS) + start_ms;
}

static bool triage_launch(const struct replay *replay, struct launch *launch,
                          const struct path_list *inputs, struct triage *triage, const char *output,
                          struct error *error)
{
    struct workload *workload = &launch->workload;
    char *target = redact_line(launch->options.target, launch->variables.items);
    log_note(&workload->log, "inputs to examine: %zu, with %s%s", inputs->count, target,
             workload->config.sandbox.off ? ", outside the sandbox" : "");
    free(target);
    struct triage_setup setup = {inputs,
                                 &workload->target,
                                 launch->directory,
                                 output,
                                 &workload->log,
                                 .hang_ms = triage->takes_hangs ? hang_ms_of(launch) : 0,
                                 .are_findings = !replay->archive.is_plain};
    bool ok = triage_add(triage, &setup, error);
    target_close(&workload->target);
    return ok;
}

// Records that cannot be read are the likelier cause of a target that is unknown or does not start.
static bool explain_failure(const struct replay *replay, const struct triage *triage)
{
    struct error why;
    if (!omissions_check(&triage->omissions, &replay->log, &why))
        log_note(&replay->log, "%s", why.message);
    return false;
}

static bool start_and_triage(const struct replay *replay, struct launch *launch,
                             const struct path_list *inputs, struct triage *triage,
                             const char *output, struct error *error)
{
    if (launch_start(launch, error))
        return triage_launch(replay, launch, inputs, triage, output, error);
    if (replay->count == 1)
        return explain_failure(replay, triage);
    for (size_t i = 0; i < inputs->count; i++)
        omissions_add(&triage->omissions, inputs->items[i], PART_CRASHES, error->message);
    return true;
}

bool replay_triage(struct replay *replay, struct triage *triage, const char *output,
                   struct error *error)
{
    triage->crashed_before = replay->archive.crashed_before;
    triage->has_named_target = replay->typed->target != NULL;
    omissions_take(&triage->omissions, &replay->archive.omissions,
                   PART_CRASHES | PART_SETUP | (triage->takes_hangs ? PART_HANGS : 0));
    bool ok = true;
    for (size_t i = 0; ok && i < replay->count; i++) {
        struct launch *launch = replay->launches[i];
        struct path_list inputs = {0};
        path_list_borrow(&inputs, &launch->crashes);
        if (triage->takes_hangs)
            path_list_borrow(&inputs, &launch->hangs);
        bool has_work = inputs.count || (i == 0 && triage->baseline && triage->baseline->count);
        ok = !has_work || start_and_triage(replay, launch, &inputs, triage, output, error);
        free(inputs.items);
    }
    return ok;
}

// With a target that the user has named, no crash may be just what they hope to see.
bool replay_check(const struct replay *replay, const struct triage *triage, struct error *error)
{
    if (!omissions_check(&triage->omissions, &replay->log, error))
        return false;
    return !triage_lost_its_crashes(triage) ||
           fail(error, "none of the campaign's crashes came again; give the target the options, "
                       "variables and files that it had then, or to check a fixed build, name it "
                       "with `-- TARGET ARGS`");
}

char **replay_shown_target(const struct replay *replay)
{
    const struct launch *launch = replay->launches[0];
    char *const *target = launch->options.target;
    size_t count = words_count(target);
    char **shown = allocate(count + 1, sizeof *shown);
    for (size_t i = 0; i < count; i++)
        shown[i] = redact_text(target[i], launch->variables.items);
    return shown;
}
