#include "compare/measure.h"

#include <stdlib.h>

#include "base/environment.h"
#include "base/memory.h"
#include "base/shell.h"
#include "target/back_ends.h"

struct compared_build {
    const struct back_end *trace;
    char **command;
    struct program program;
};

// The target's command line, perhaps with another program. The caller frees the array.
static char **command_with(char *const *target, const char *program)
{
    size_t count = words_count(target);
    char **command = duplicate(target, (count + 1) * sizeof *target);
    if (program)
        command[0] = (char *)program;
    return command;
}

// Finds out now, rather than after the first side's work, if a program is missing or unfit.
static bool inspect(struct compared_build *build, const struct target_config *config,
                    struct error *error)
{
    const struct back_end *trace = build->trace;
    struct error cause;
    return program_open(&build->program, build->command, config->sysroot, error) &&
           (!trace || !trace->check || trace->check(config, &build->program, &cause) ||
            fail(error, "cannot use %s: %s; %s", trace->name, cause.message,
                 trace->makes_packets ? "compare pt-soft instead, or see `truzz-pt doctor`"
                                      : "name a build that was, with --against-target"));
}

// On one program, a side that was left open takes the most telling back end that the other lacks.
static bool choose_traces(struct compared_build *a, struct compared_build *b, bool one_program,
                          const struct target_config *config, struct error *error)
{
    if (!inspect(a, config, error) || !inspect(b, config, error))
        return false;
    if (one_program && !a->trace)
        a->trace = b->trace == &translate_back_end ? back_end_rival(b->trace, config, &a->program)
                                                   : &translate_back_end;
    if (one_program && !b->trace)
        b->trace = back_end_rival(a->trace, config, &b->program);
    return true;
}

// The workload keeps the inputs, and opens the target of each side in turn.
static bool measure(struct compare_side *side, struct workload *workload,
                    const struct compared_build *build, const struct compare_plan *plan,
                    struct error *error)
{
    struct target_config usual = workload->config, *config = &workload->config;
    config->command = build->command;
    config->trace = build->trace;
    const char *why;
    const struct back_end *first = back_end_first(
        &(struct target_config){.input_place = config->input_place}, &build->program, &why);
    if (!config->trace && why)
        config->trace = first;
    // What a side cannot obey was meant for the other.
    if (config->trace && !config->trace->has_addresses)
        config->modules = (struct module_filter){0};
    if (config->trace && !config->trace->sees_system_calls && config->reset == RESET_RESTORE)
        config->reset = RESET_AUTO;

    bool ok =
        workload_start(workload, WORKLOAD_TIMEOUT_MS, error) &&
        workload_choose_reset(workload, error) &&
        compare_side_open(side, &workload->target, build->command, plan, &workload->log, error);
    target_close(&workload->target);
    workload->config = usual;
    return ok;
}

static void add_lost(struct omissions *omissions, const struct compare_side *side,
                     const struct seed_list *inputs)
{
    struct error why;
    error_set(&why, "%s could not follow its run; compare other back ends", side->trace);
    for (size_t i = 0; i < side->input_count; i++)
        if (side->seen[i].outcome == OUTCOME_LOST)
            omissions_add(omissions, inputs->items[i].path, PART_ANY, why.message);
}

bool compare_measure(struct compare_side sides[2], struct workload *workload,
                     const struct back_end *const traces[2], const char *program,
                     const struct compare_plan *plan, struct omissions *omissions,
                     struct error *error)
{
    workload->config.favours_speed = true;
    workload->config.pin = !environment_flag("AFL_NO_AFFINITY");
    workload_use_plain_messages();
    char *const *command = workload->config.command;
    struct compared_build builds[] = {{traces[0], .command = command_with(command, NULL)},
                                      {traces[1], .command = command_with(command, program)}};
    bool ok = choose_traces(&builds[0], &builds[1], !program, &workload->config, error);
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        ok = ok && measure(&sides[i], workload, &builds[i], plan, error);
        program_close(&builds[i].program);
        free(builds[i].command);
    }
    for (size_t i = 0; ok && i < COUNT_OF(builds); i++)
        add_lost(omissions, &sides[i], &workload->inputs);
    return ok;
}
