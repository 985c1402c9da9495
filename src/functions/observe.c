#include "functions/observe.h"

#include <inttypes.h>
#include <string.h>

#include "backends/dbt/lazy.h"
#include "base/figures.h"
#include "base/memory.h"
#include "exec/crash_text.h"
#include "exec/input/mode.h"
#include "functions/signatures.h"
#include "model/cfg/reach.h"

static bool check_run(const struct workload *workload, const struct run *run, struct error *error)
{
    if (run->outcome == OUTCOME_CRASH)
        return fail(error, "%s crashes the target with %s; give -i a file that it accepts",
                    workload->inputs.items[0].path,
                    crash_text(run->crash, run->code, run->exit_status).text);
    return workload_check_run(workload, run, error);
}

// The function that starts here, unless calling it would be running the whole program; or NULL.
static const struct function *function_at(const struct cfg *cfg, uint64_t address)
{
    uint32_t block = cfg_block_at(cfg, address);
    if (block == NO_BLOCK || block == cfg->main)
        return NULL;
    const struct function *function = &cfg->functions[cfg->blocks[block].function];
    return function->address == address && !function->stubs ? function : NULL;
}

static enum naming choose_naming(const struct cfg *cfg, const struct function *function)
{
    if (!function->name || !candidate_name_is_plain(function->name))
        return NAMED_BY_ADDRESS;
    if (image_export(cfg->image, function->name) == function->address)
        return NAMED_BY_EXPORT;
    // Static functions of several source files may share a name.
    for (const struct function *other = cfg->functions;
         other < cfg->functions + cfg->function_count; other++)
        if (other != function && other->name && strcmp(other->name, function->name) == 0)
            return NAMED_BY_ADDRESS;
    return NAMED_BY_SYMBOL;
}

static void add_call(struct candidates *list, const struct module *module, struct reach *reach,
                     const struct observed_call *call)
{
    const struct function *function = function_at(reach->cfg, call->function.address);
    struct candidate candidate = {
        .edges = call->edges, .entered = call->entered, .left = call->left};
    if (!function || !signatures_derive(&candidate, call))
        return;
    const char *file = module->image.soname ? module->image.soname : module->name;
    candidate.naming = choose_naming(reach->cfg, function);
    candidate.name = candidate.naming == NAMED_BY_ADDRESS
                         ? format_string("%s+0x%" PRIx64, file, function->address)
                         : format_string("%s", function->name);
    candidate.instructions = reach_behind(reach, function->first_block, UINT32_MAX);
    candidates_add(list, candidate);
}

static bool is_in(const struct observed_call *call, const struct module *module)
{
    return call->function.module == module->index && call->edges;
}

static bool add_module(struct candidates *list, const struct module *module,
                       const struct observed_calls *calls, struct error *error)
{
    size_t first = 0;
    while (first < calls->count && !is_in(&calls->items[first], module))
        first++;
    // --function looks only in what is loaded at the start.
    if (first == calls->count || module->role == MODULE_LATE_LIBRARY)
        return true;

    struct cfg cfg;
    if (!cfg_open(&cfg, &module->image, module->name, error))
        return fail(error, "%s; leave it out with --skip-module", error->message);
    struct reach reach;
    reach_open(&reach, &cfg);
    for (size_t i = first; i < calls->count; i++)
        if (is_in(&calls->items[i], module))
            add_call(list, module, &reach, &calls->items[i]);
    reach_close(&reach);
    cfg_close(&cfg);
    return true;
}

static bool observe_run(struct candidates *list, struct workload *workload, struct error *error)
{
    struct target *target = &workload->target;
    struct executor *observer =
        lazy_executor_open(&target->setup, CLIENT_BIT(CLIENT_CALLS), &target->executor);
    observer->exit_check = target->exit_check;
    struct input input = workload_input(workload);
    struct run run;
    bool ok = executor_run(observer, target->request, &input, 1, &run, error) &&
              check_run(workload, &run, error);
    if (ok)
        log_note(&workload->log, "the whole program takes %s edges once it turns to its input",
                 figure_count(run.edges.count).text);
    for (size_t i = 0; ok && i < target->modules.count; i++)
        ok = add_module(list, target->modules.items[i], run.calls, error);
    observer->close(observer);
    return ok;
}

bool observe_program(struct candidates *list, struct workload *workload, struct error *error)
{
    bool ok = workload_start_on_file(workload, WORKLOAD_TIMEOUT_MS, error) &&
              observe_run(list, workload, error);
    target_close(&workload->target);
    return ok;
}
