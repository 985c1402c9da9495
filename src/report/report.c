#include "report/report.h"

#include "model/program.h"

enum {
    SPECIMEN_SECONDS = 10,
};

bool report_open(struct report *report, const struct report_setup *setup, struct error *error)
{
    struct harness *harness = setup->harness;
    *report = (struct report){setup->archive, harness, harness->options->command,
                              setup->has_other_launches, .triage = setup->triage};
    timeline_read(&report->timeline, report->archive);
    if (!rerun_open(&report->rerun, report->archive, harness, setup->seconds, setup->log, error))
        return false;
    if (executor_must_stop(harness->executor))
        return true;
    omissions_take(&setup->triage->omissions, &report->archive->omissions, PART_ANY);
    omissions_take(&setup->triage->omissions, &report->rerun.omissions, PART_ANY);

    atlas_open(&report->atlas, harness, &report->rerun, setup->log);
    blockers_find(&report->blockers, &report->atlas, &harness->edges, &report->rerun);
    report->symbols = symbols_open(harness->target->path);
    return specimens_open(&report->specimens, &report->rerun, harness, harness->executor,
                          &setup->analysis, SPECIMEN_SECONDS, error);
}

void report_close(struct report *report)
{
    if (report->symbols)
        symbols_close(report->symbols);
    specimens_close(&report->specimens);
    atlas_close(&report->atlas);
    rerun_close(&report->rerun);
}
