#include "cli/replay.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

// Of another fuzzer's options, only these mean what ours do and bear on how the target runs.
static void read_foreign_options(struct options *stored, char *const *words)
{
    struct error ignored;
    for (; words[0] && words[1] && strcmp(words[0], "--") != 0; words++)
        if (words[0][0] == '-' && words[0][1] && strchr("efmt", words[0][1]))
            options_parse(stored, (char *[]){words[0], words[0][2] ? NULL : words[1], NULL},
                          OPTIONS_TARGET, &ignored);
    stored->target = NULL;
}

static void read_stored_options(struct replay *replay)
{
    const struct archive *archive = &replay->archive;
    char *const *words = archive->invocation;
    if (!words || !*words++)
        return;

    struct error why;
    if (!archive->is_ours) {
        read_foreign_options(&replay->stored, words);
    } else if (!options_parse(&replay->stored, words + (*words && strcmp(*words, "fuzz") == 0),
                              OPTIONS_OF_CAMPAIGNS, &why)) {
        log_note(&replay->rig.log, "some of the campaign's options are left out: %s", why.message);
    }
}

// What was typed wins. The back end is not inherited: this may be another machine.
static void inherit(struct options *options, const struct options *stored)
{
    if (!options->memory_mb.given)
        options->memory_mb = stored->memory_mb;
    if (!options->extension)
        options->extension = stored->extension;
    if (!options->input_file)
        options->input_file = stored->input_file;
    if (!options->writable.count)
        options->writable = stored->writable;
    if (!options->modules.count)
        options->modules = stored->modules;
    if (!options->skipped_modules.count)
        options->skipped_modules = stored->skipped_modules;
    options->allow_network |= stored->allow_network;
    options->no_sandbox |= stored->no_sandbox;
}

bool replay_open(struct replay *replay, const struct options *typed, struct error *error)
{
    *replay = (struct replay){.options = *typed};
    if (!archive_open(&replay->archive, typed->operand, error))
        return false;

    read_stored_options(replay);
    if (typed->target) {
        // Paths and permissions were meant for the campaign's own command.
        inherit(&replay->options, &(struct options){.memory_mb = replay->stored.memory_mb,
                                                    .extension = replay->stored.extension});
    } else {
        inherit(&replay->options, &replay->stored);
        // The command line has the exact bytes, which cmdline spells out if they are not text.
        replay->options.target =
            replay->stored.target ? replay->stored.target : replay->archive.target;
        replay->directory = replay->archive.directory;
    }
    rig_open(&replay->rig, &replay->options);
    return true;
}

void replay_close(struct replay *replay)
{
    rig_close(&replay->rig);
    options_close(&replay->stored);
    seeds_close(&replay->names);
    archive_close(&replay->archive);
}

// A campaign ends every name in the extension that it ran with.
static const char *usual_extension(struct replay *replay)
{
    const struct archive_instance *instance = &replay->archive.instances[0];
    const struct path_list *files = instance->queue.count ? &instance->queue : &instance->crashes;
    for (size_t i = 0; i < files->count; i++)
        seeds_add(&replay->names, files->items[i], NULL, 0);
    return seeds_extension(&replay->names);
}

// A harness resolves every path as it opens.
static bool start_in_directory(struct replay *replay, struct error *error)
{
    int home = open(".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    bool moved = home >= 0 && replay->directory && chdir(replay->directory) == 0;
    bool ok = rig_start(&replay->rig, MAX(replay->stored.timeout.ms, RIG_TIMEOUT_MS), error);
    if (moved && fchdir(home) != 0)
        ok = fail(error, "cannot return to the working directory: %s", strerror(errno));
    if (home >= 0)
        close(home);
    return ok;
}

bool replay_start(struct replay *replay, struct error *error)
{
    const char *operand = replay->options.operand;
    if (!replay->options.target)
        return fail(error, "%s does not say which program it is for; add `-- TARGET ARGS`",
                    operand);
    rig_use_plain_messages();
    if (!replay->rig.wishes.extension)
        replay->rig.wishes.extension = usual_extension(replay);
    if (start_in_directory(replay, error))
        return true;
    if (replay->options.target != replay->stored.target &&
        replay->options.target != replay->archive.target)
        return false;
    return fail(error, "%s (%s names this target; `-- TARGET ARGS` names another)", error->message,
                operand);
}
