#include "report/report.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/redact.h"
#include "model/program.h"
#include "report/stall.h"

enum {
    ANALYSED_INPUT_SECONDS = 10,
};

bool report_open(struct report *report, const struct report_setup *setup, struct error *error)
{
    struct target *target = setup->target;
    *report = (struct report){setup->archive, target, target->config->command,
                              setup->has_other_launches, .triage = setup->triage};
    timeline_read(&report->timeline, report->archive);
    for (size_t i = 0; i < report->archive->count && !report->stall; i++)
        report->stall = stall_read(report->archive->instances[i].path);
    if (!changed_code_open(&report->changed_code, setup->changes_path, report->archive, target,
                           setup->log, error) ||
        !rerun_open(&report->rerun, report->archive, target, setup->seconds, setup->log, error))
        return false;
    if (request_is_stopped(&target->request))
        return true;
    omissions_take(&setup->triage->omissions, &report->archive->omissions, PART_ANY);
    omissions_take(&setup->triage->omissions, &report->rerun.omissions, PART_ANY);

    coverage_map_open(&report->coverage_map, target, &report->rerun, setup->log);
    blockers_find(&report->blockers, &report->coverage_map, &target->edges, &report->rerun);
    changed_code_measure(&report->changed_code, &report->rerun);
    report->symbols = symbols_open(target->program.path);
    return !setup->is_for_page ||
           analysed_inputs_open(&report->analysed_inputs, &report->rerun, target, &setup->analysis,
                                ANALYSED_INPUT_SECONDS, error);
}

void report_close(struct report *report)
{
    if (report->symbols)
        symbols_close(report->symbols);
    analysed_inputs_close(&report->analysed_inputs);
    coverage_map_close(&report->coverage_map);
    changed_code_close(&report->changed_code);
    free(report->stall);
    rerun_close(&report->rerun);
}

struct bug_range report_bugs(const struct report *report, bool hangs)
{
    const struct triage *triage = report->triage;
    struct bug_range range = {0};
    for (size_t i = 0; i < triage->bug_count; i++) {
        if (bug_hangs(&triage->bugs[i]) != hangs)
            continue;
        if (!range.count++)
            range.bugs = &triage->bugs[i];
        range.inputs += triage->bugs[i].input_count;
    }
    return range;
}

char *report_command_line(const struct report *report)
{
    const struct target_config *config = report->target->config;
    char *command = redact_line(report->command, config->environment.assignments);
    if (!config->function)
        return command;
    char *option = redact_line((char *[]){"--function", (char *)config->function, NULL},
                               config->environment.assignments);
    char *whole = format_string("%s -- %s", option, command);
    free(option);
    free(command);
    return whole;
}

struct frame_list report_frames_of(const struct report *report, const struct module *module,
                                   const struct function *function)
{
    struct stack stack = {.places = {{module->path, function->address}}, .count = 1};
    struct frame_list frames = {0};
    symbols_describe(report->symbols, &stack, &frames);
    struct frame *outermost = &frames.items[frames.count - 1];
    if (!outermost->function)
        outermost->function = function_label(function);
    return frames;
}

char *report_function_name(const struct report *report, const struct module *module,
                           const struct function *function)
{
    struct frame_list frames = report_frames_of(report, module, function);
    char *name = format_string("%s", frames.items[frames.count - 1].function);
    frames_close(&frames);
    return name;
}
