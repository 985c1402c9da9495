#include "report/report.h"

#include "model/program.h"

enum {
    ANALYSED_INPUT_SECONDS = 10,
};

bool report_open(struct report *report, const struct report_setup *setup, struct error *error)
{
    struct target *target = setup->target;
    *report = (struct report){setup->archive, target, target->config->command,
                              setup->has_other_launches, .triage = setup->triage};
    timeline_read(&report->timeline, report->archive);
    if (!rerun_open(&report->rerun, report->archive, target, setup->seconds, setup->log, error))
        return false;
    if (request_is_stopped(&target->request))
        return true;
    omissions_take(&setup->triage->omissions, &report->archive->omissions, PART_ANY);
    omissions_take(&setup->triage->omissions, &report->rerun.omissions, PART_ANY);

    coverage_map_open(&report->coverage_map, target, &report->rerun, setup->log);
    blockers_find(&report->blockers, &report->coverage_map, &target->edges, &report->rerun);
    report->symbols = symbols_open(target->program.path);
    return analysed_inputs_open(&report->analysed_inputs, &report->rerun, target, &setup->analysis,
                                ANALYSED_INPUT_SECONDS, error);
}

void report_close(struct report *report)
{
    if (report->symbols)
        symbols_close(report->symbols);
    analysed_inputs_close(&report->analysed_inputs);
    coverage_map_close(&report->coverage_map);
    rerun_close(&report->rerun);
}
