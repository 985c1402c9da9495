// truzz-pt triage: a campaign's crashes as a short list of distinct bugs.
#include <stdlib.h>
#include <sys/wait.h>

#include "base/memory.h"
#include "base/shell.h"
#include "base/stop.h"
#include "cli/command.h"
#include "cli/replay.h"
#include "triage/triage_print.h"

static bool check(const struct options *options, struct error *error)
{
    return !(options->json && options->sarif) || fail(error, "give --json or --sarif, not both");
}

// A folder that is no campaign is somebody's collection, and stays as it is.
static char *choose_output(const struct replay *replay)
{
    if (replay->typed->output)
        return format_string("%s", replay->typed->output);
    return replay->archive.is_plain ? format_string("truzz-triage")
                                    : format_string("%s/triage", replay->archive.root);
}

static void note_other_findings(const struct replay *replay)
{
    size_t unconfirmed = 0;
    for (size_t i = 0; i < replay->archive.count; i++)
        unconfirmed += replay->archive.instances[i].unconfirmed.count;
    if (unconfirmed)
        log_note(&replay->log,
                 "files in unconfirmed/ are left out: %zu; name that folder to try them again",
                 unconfirmed);
}

static void print(const struct replay *replay, const struct triage *triage)
{
    char **target = replay_shown_target(replay);
    if (replay->typed->json)
        triage_print_json(stdout, triage, target);
    else if (replay->typed->sarif)
        triage_print_sarif(stdout, triage, target[0] ? target[0] : "");
    else
        triage_print_text(stdout, triage);
    words_free(target);
    fflush(stdout);
    note_other_findings(replay);
    if (*stop_flag())
        log_note(&replay->log, "stopped early: this covers %zu of %zu inputs", triage->input_count,
                 triage->input_count + triage->omissions.count);
}

static bool examine(struct replay *replay, struct known_bugs *baseline, int *status,
                    struct error *error)
{
    struct triage triage = {.baseline = baseline, .takes_hangs = !replay->typed->no_hangs};
    char *output = choose_output(replay);
    bool ok = replay_triage(replay, &triage, replay->typed->no_minimise ? NULL : output, error);
    if (ok)
        print(replay, &triage);
    ok = ok && (*stop_flag() || replay_check(replay, &triage, error));
    *status = triage_count(&triage, STANDING_NEW) && !*stop_flag() ? EXIT_BUG_FOUND : 0;
    triage_close(&triage);
    free(output);
    return ok;
}

static bool triage(const struct options *options, int *ending, struct error *error)
{
    struct replay replay;
    struct known_bugs baseline = {0};
    int status = 0;
    bool ok = replay_open(&replay, options, error) &&
              (!options->baseline || baseline_open(&baseline, options->baseline, error)) &&
              examine(&replay, options->baseline ? &baseline : NULL, &status, error);
    *ending = W_EXITCODE(status, *stop_flag());
    baseline_close(&baseline);
    replay_close(&replay);
    return ok;
}

const struct command triage_command = {
    .name = "triage",
    .synopsis = "DIR [options]",
    .summary = "turn a campaign's crashes and hangs into a list of distinct bugs",
    .description =
        "Runs each crash again, natively and under the heap checker, and groups them by\n"
        "cause, and hangs by their loop or wait. Each bug gets a kind, a severity, a\n"
        "backtrace, a minimised input, a core file and a command that reproduces it. DIR\n"
        "is a campaign's folder, which knows its target, any other folder, or one file.\n",
    .examples = "  truzz-pt triage truzz-out\n"
                "  truzz-pt triage truzz-out --sarif > bugs.sarif\n"
                "  truzz-pt triage truzz-out --baseline known.json\n"
                "  truzz-pt triage crashes -o minimised -- readelf -a @@\n",
    .groups = OPTIONS_OPERAND | OPTIONS_JSON | OPTIONS_TRIAGE | OPTIONS_TARGET | OPTIONS_SCHEDULE,
    .check = check,
    .run = triage,
};
