// truzz-pt report: a campaign as one HTML page, as text or as JSON, and its coverage for a
// disassembler.
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/draft.h"
#include "base/figures.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/stop.h"
#include "cli/command.h"
#include "cli/output_file.h"
#include "cli/replay.h"
#include "report/drcov.h"
#include "report/report.h"

enum {
    // Enough for tens of thousands of inputs, and as long as anyone waits for a page.
    DEFAULT_SECONDS = 60,
};

// The file need not exist yet.
static bool name_one_file(const char *a, const char *b)
{
    char *name_a = strdupa(a), *name_b = strdupa(b);
    return file_is_same(a, b) || (strcmp(basename(name_a), basename(name_b)) == 0 &&
                                  file_is_same(dirname(name_a), dirname(name_b)));
}

static bool check(const struct options *options, struct error *error)
{
    if (options->trace && !options->trace->has_addresses)
        return fail(error, "a report needs addresses, which --trace %s does not give; leave it out",
                    options->trace->name);
    if (options->json && options->text)
        return fail(error, "--json and --text are two formats: choose one");
    if (options->output && options->drcov && name_one_file(options->output, options->drcov))
        return fail(error, "-o and --drcov name the same file; give each its own");
    return true;
}

typedef void report_writer(FILE *out, const struct report *report);

static bool save(const char *path, report_writer *write, const struct report *report,
                 const struct log *log, struct error *error)
{
    struct draft draft;
    write(draft_open(&draft), report);
    bool ok = output_file_write(path, &draft, error);
    if (ok)
        log_note(log, "wrote %s", path);
    return ok;
}

static void write_drcov(FILE *out, const struct report *report)
{
    drcov_write(out, &report->coverage_map);
}

static report_writer *writer_of(const struct options *options)
{
    return options->json   ? report_write_json
           : options->text ? report_write_text
                           : report_write_page;
}

// `page` is NULL for stdout.
static bool publish(const struct report *report, const char *page, const struct options *options,
                    const struct workload *workload, struct error *error)
{
    const char *drcov = options->drcov;
    const struct log *log = &workload->log;
    if (report->rerun.skipped)
        log_note(log, "there was no time for %s files; -V SECONDS allows more",
                 figure_count(report->rerun.skipped).text);
    if (report->rerun.count > report->rerun.lost && !report->rerun.read_input)
        workload_note_unread(workload, &(struct run){0});
    // A page that nobody has named lies beside the campaign, while its reader is at a terminal.
    if (page && !options->output) {
        report_write_text(stdout, report);
        fflush(stdout);
    }
    if (!page)
        writer_of(options)(stdout, report);
    else if (!save(page, writer_of(options), report, log, error))
        return false;
    if (!drcov)
        return true;
    // Only now that the page exists can every name of it be told.
    if (page && file_is_same(page, drcov))
        return fail(error, "%s holds the page; give --drcov a file of its own", drcov);
    return save(drcov, write_drcov, report, log, error);
}

// Coverage is measured with the target as the first instance ran it.
static bool describe(struct replay *replay, struct triage *triage, const char *page,
                     struct error *error)
{
    const struct options *options = replay->typed;
    struct workload *workload = &replay->launches[0]->workload;
    // The translator also runs a build by afl-cc, whose own map has no addresses.
    if (!workload->config.trace)
        workload->config.trace = &translate_back_end;
    if (!launch_start(replay->launches[0], error))
        return false;

    struct report_setup sources = {.archive = &replay->archive,
                                   .target = &workload->target,
                                   .triage = triage,
                                   .has_other_launches = replay->count > 1,
                                   .log = &workload->log,
                                   .changes_path = options->changes,
                                   .is_for_page = writer_of(options) == report_write_page,
                                   .analysis = options_analysis(options),
                                   .seconds = options->seconds.given ? options->seconds.value
                                                                     : DEFAULT_SECONDS};
    struct report *report = allocate(1, sizeof *report);
    bool ok = report_open(report, &sources, error) &&
              (*stop_flag() || publish(report, page, options, workload, error));
    report_close(report);
    free(report);
    return ok;
}

static bool make_report(struct replay *replay, const char *page, struct error *error)
{
    const char *drcov = replay->typed->drcov;
    if (!archive_check_campaign(&replay->archive, &replay->log, error) ||
        (page && !output_file_check(page, error)) || (drcov && !output_file_check(drcov, error)))
        return false;

    struct triage triage = {.takes_hangs = !replay->typed->no_hangs};
    bool ok = replay_triage(replay, &triage, NULL, error) &&
              (*stop_flag() || describe(replay, &triage, page, error)) &&
              (*stop_flag() || replay_check(replay, &triage, error));
    triage_close(&triage);
    return ok;
}

static bool report(const struct options *options, int *ending, struct error *error)
{
    char *beside =
        format_string("%s%sreport.html", options->operand,
                      *options->operand && strchr(options->operand, 0)[-1] == '/' ? "" : "/");
    bool goes_beside = writer_of(options) == report_write_page && isatty(STDOUT_FILENO);
    const char *page = options->output ? options->output : goes_beside ? beside : NULL;
    if (page && strcmp(page, "-") == 0)
        page = NULL;

    struct replay replay;
    bool ok = replay_open(&replay, options, error) && make_report(&replay, page, error);
    replay_close(&replay);
    free(beside);
    *ending = W_EXITCODE(0, *stop_flag());
    return ok || *ending;
}

const struct command report_command = {
    .name = "report",
    .synopsis = "DIR [options]",
    .summary = "describe a campaign as a page, text or JSON, and export its coverage",
    .description =
        "Runs the inputs of the campaign in DIR again, and writes one self-contained page:\n"
        "progress, bugs and hangs, coverage by function, the branches that held the\n"
        "campaign back, and seeds coloured by fitness. The page goes to stdout, or to\n"
        "DIR/report.html if that is a terminal, which then gets the text form. The target\n"
        "is the campaign's, unless one is named.\n",
    .examples = "  truzz-pt report truzz-out\n"
                "  truzz-pt report truzz-out -o readelf.html --drcov readelf.drcov\n"
                "  truzz-pt report truzz-out --json | jq .changes.blocks\n",
    .groups = OPTIONS_OPERAND | OPTIONS_REPORT | OPTIONS_JSON | OPTIONS_ANALYSIS | OPTIONS_TARGET |
              OPTIONS_TRACING | OPTIONS_DECODING,
    .check = check,
    .run = report,
};
