#include "audit/report/report.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "target/target.h"

enum {
    // Crashes that are triaged, over all instances. Each takes a few native runs.
    TRIAGED_MAX = 500,
    SPECIMEN_SECONDS = 10,
};

// Takes crashes at even steps, if there are too many.
static void sample_crashes(struct archive *sample, const struct archive *archive)
{
    size_t step = MAX((archive_crash_count(archive) + TRIAGED_MAX - 1) / TRIAGED_MAX, 1), seen = 0;
    *sample = *archive;
    sample->instances = duplicate(archive->instances, archive->count * sizeof *archive->instances);
    for (size_t i = 0; i < sample->count; i++) {
        const struct path_list *all = &archive->instances[i].crashes;
        struct path_list *some = &sample->instances[i].crashes;
        *some = (struct path_list){.items = allocate(all->count, sizeof *all->items)};
        for (size_t k = 0; k < all->count; k++)
            if (seen++ % step == 0)
                some->items[some->count++] = all->items[k];
    }
}

bool report_open(struct report *report, const struct report_setup *setup, struct error *error)
{
    struct triage_setup triage = setup->triage;
    struct harness *harness = triage.harness;
    *report = (struct report){triage.archive, harness, .command = harness->options->command};
    timeline_read(&report->timeline, report->archive);
    if (!rerun_open(&report->rerun, report->archive, harness, setup->seconds, triage.log, error))
        return false;
    if (executor_must_stop(harness->executor))
        return true;

    atlas_open(&report->atlas, harness, &report->rerun, triage.log);
    blockers_find(&report->blockers, &report->atlas, &harness->edges, &report->rerun);
    report->symbols = symbols_open(harness->target->path);
    sample_crashes(&report->sample, report->archive);
    triage.archive = &report->sample;
    return specimens_open(&report->specimens, &report->rerun, harness->executor, &setup->analysis,
                          SPECIMEN_SECONDS, error) &&
           (!archive_crash_count(&report->sample) || triage_run(&report->triage, &triage, error));
}

void report_close(struct report *report)
{
    triage_close(&report->triage);
    for (size_t i = 0; i < report->sample.count; i++)
        free(report->sample.instances[i].crashes.items);
    free(report->sample.instances);
    if (report->symbols)
        symbols_close(report->symbols);
    specimens_close(&report->specimens);
    atlas_close(&report->atlas);
    rerun_close(&report->rerun);
}
