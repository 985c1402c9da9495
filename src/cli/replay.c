#include "cli/replay.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/redact.h"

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

static bool triage_launch(struct launch *launch, struct triage *triage, const char *output,
                          bool are_findings, struct error *error)
{
    struct workload *workload = &launch->workload;
    char *target = redact_line(launch->options.target, launch->variables.items);
    log_note(&workload->log, "inputs to examine: %zu, with %s%s", launch->crashes.count, target,
             workload->config.sandbox.off ? ", outside the sandbox" : "");
    free(target);
    struct triage_setup inputs = {&launch->crashes, &workload->target, launch->directory,
                                  output,           &workload->log,    are_findings};
    bool ok = triage_add(triage, &inputs, error);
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

bool replay_triage(struct replay *replay, struct triage *triage, const char *output,
                   struct error *error)
{
    triage->crashed_before = replay->archive.crashed_before;
    omissions_take(&triage->omissions, &replay->archive.omissions, PART_CRASHES | PART_SETUP);
    for (size_t i = 0; i < replay->count; i++) {
        struct launch *launch = replay->launches[i];
        if (!launch->crashes.count)
            continue;
        if (launch_start(launch, error)) {
            if (!triage_launch(launch, triage, output, !replay->archive.is_plain, error))
                return false;
        } else if (replay->count == 1) {
            return explain_failure(replay, triage);
        } else {
            for (size_t j = 0; j < launch->crashes.count; j++)
                omissions_add(&triage->omissions, launch->crashes.items[j], PART_CRASHES,
                              error->message);
        }
    }
    return true;
}

// With a target that the user has named, no crash may be just what they hope to see.
bool replay_check(const struct replay *replay, const struct triage *triage, struct error *error)
{
    if (!omissions_check(&triage->omissions, &replay->log, error))
        return false;
    return !triage_reproduced_nothing(triage) || replay->typed->target ||
           fail(error, "none of the campaign's crashes came again; give the target the options, "
                       "variables and files that it had then, or to check a fixed build, name it "
                       "with `-- TARGET ARGS`");
}

char **replay_shown_target(const struct replay *replay)
{
    const struct launch *launch = replay->launches[0];
    char *const *target = launch->options.target;
    size_t count = 0;
    while (target && target[count])
        count++;
    char **shown = allocate(count + 1, sizeof *shown);
    for (size_t i = 0; i < count; i++)
        shown[i] = redact_text(target[i], launch->variables.items);
    return shown;
}
