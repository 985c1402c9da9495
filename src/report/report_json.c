// The report for programs. docs/reference.md describes each key.

#include "archive/omissions_json.h"
#include "base/json_text.h"
#include "base/memory.h"
#include "report/advice.h"
#include "report/report.h"

enum {
    JSON_VERSION = 1
};

static json_t *json_ratio(struct ratio ratio, const char *part)
{
    return json_pack("{s:I, s:I}", part, (json_int_t)ratio.reached, "total",
                     (json_int_t)ratio.total);
}

static json_t *json_reached(uint64_t reached, uint64_t total)
{
    return json_ratio((struct ratio){reached, total}, "reached");
}

static json_t *json_strings(const struct clues *clues)
{
    json_t *strings = json_array();
    for (size_t i = 0; i < clues->string_count; i++)
        json_array_append_new(strings, json_text(clues->strings[i]));
    return strings;
}

static json_t *coverage_as_json(const struct coverage *coverage, uint64_t edges)
{
    return json_pack("{s:I, s:o, s:o, s:o}", "edges", (json_int_t)edges, "instructions",
                     json_ratio(coverage->instructions, "reached"), "branches",
                     json_ratio(coverage->branches, "reached"), "functions",
                     json_ratio(coverage->functions, "reached"));
}

static json_t *modules_as_json(const struct coverage_map *map)
{
    json_t *modules = json_array();
    for (size_t i = 0; i < map->count; i++) {
        json_t *module = coverage_as_json(&map->items[i]->coverage, map->items[i]->edges);
        json_object_set_new(module, "name", json_text(map->items[i]->module->name));
        json_array_append_new(modules, module);
    }
    return modules;
}

static json_t *bugs_as_json(struct bug_range range)
{
    json_t *bugs = json_array();
    for (size_t i = 0; i < range.count; i++) {
        const struct bug *bug = &range.bugs[i];
        json_array_append_new(bugs,
                              json_pack("{s:s, s:o, s:s, s:o, s:o}", "id", bug->id, "title",
                                        json_text(bug->title), "severity",
                                        severity_name(bug->severity), "reproducer",
                                        json_text(bug->path), "command", json_text(bug->command)));
    }
    return bugs;
}

static json_t *nearest_as_json(const struct nearest_branch *nearest)
{
    if (nearest->result != NEAREST_FOUND)
        return json_null();
    return json_pack("{s:o, s:o, s:I, s:o}", "module", json_text(nearest->module->name), "address",
                     json_address(nearest->address), "distance", (json_int_t)nearest->distance,
                     "input", json_text(nearest->input ? nearest->input->path : NULL));
}

static json_t *changed_as_json(const struct report *report, const struct changed_function *changed)
{
    const struct module *module = changed->module->module;
    const struct function *function = &changed->module->cfg.functions[changed->index];
    const struct played *first = changed->first;
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "module", json_text(module->name),
                     "address", json_address(function->address), "function",
                     json_owned_text(report_function_name(report, module, function)), "strings",
                     json_strings(&changed->clues), "blocks",
                     json_reached(changed->counts.blocks_reached, changed->counts.blocks), "input",
                     json_text(first ? first->path : NULL), "execs",
                     first ? json_integer((json_int_t)first->execs) : json_null(), "nearest",
                     nearest_as_json(&changed->nearest));
}

static json_t *changes_as_json(const struct report *report)
{
    const struct changed_code *code = &report->changed_code;
    if (!code->changes)
        return json_null();
    json_t *functions = json_array();
    for (size_t i = 0; i < code->count; i++)
        json_array_append_new(functions, changed_as_json(report, &code->functions[i]));
    return json_pack("{s:o, s:o, s:o}", "blocks",
                     json_reached(code->counts.blocks_reached, code->counts.blocks), "functions",
                     json_reached(code->counts.functions_reached, code->counts.functions),
                     "by_function", functions);
}

static json_t *blocker_as_json(const struct report *report, const struct blocker *blocker)
{
    const struct module *module = blocker->module_coverage->module;
    const struct cfg *cfg = &blocker->module_coverage->cfg;
    const struct cfg_block *block = &cfg->blocks[blocker->block];
    return json_pack(
        "{s:o, s:o, s:o, s:o, s:o, s:I, s:o, s:o, s:o}", "module", json_text(module->name),
        "address", json_address(block->last), "function",
        json_owned_text(report_function_name(report, module, &cfg->functions[block->function])),
        "never_goes_to", json_address(cfg->blocks[blocker->beyond].address), "decided_by",
        json_owned_text(blocker_decision(blocker)), "instructions",
        (json_int_t)blocker->instructions, "strings", json_strings(&blocker->clues), "input",
        json_text(blocker->inputs ? report->rerun.inputs[blocker->example].path : NULL), "advice",
        json_owned_text(advice_for(blocker)));
}

void report_write_json(FILE *out, const struct report *report)
{
    const struct timeline *timeline = &report->timeline;
    const struct rerun *rerun = &report->rerun;
    struct ratio passed = rerun_passed(rerun);
    json_t *blockers = json_array();
    for (size_t i = 0; i < report->blockers.count; i++)
        json_array_append_new(blockers, blocker_as_json(report, &report->blockers.items[i]));

    const struct {
        const char *key;
        json_t *value;
    } members[] = {
        {"version", json_integer(JSON_VERSION)},
        {"target", json_owned_text(report_command_line(report))},
        {"running", json_integer((json_int_t)timeline->running)},
        {"run_time", json_integer((json_int_t)timeline->seconds)},
        {"execs_done", json_integer((json_int_t)timeline->execs)},
        {"stall", json_text(report->stall)},
        {"bugs", bugs_as_json(report_bugs(report, false))},
        {"hangs",
         report->triage->takes_hangs ? bugs_as_json(report_bugs(report, true)) : json_null()},
        {"coverage", coverage_as_json(&report->coverage_map.coverage, report->coverage_map.edges)},
        {"modules", modules_as_json(&report->coverage_map)},
        {"changes", changes_as_json(report)},
        {"validation", passed.total ? json_ratio(passed, "passed") : json_null()},
        {"one_way_branches", blockers},
        {"not_run", json_integer((json_int_t)rerun->skipped)},
        {"not_examined", omissions_as_json(&report->triage->omissions)},
        {"complete", json_boolean(triage_is_complete(report->triage) && !rerun->skipped)},
    };
    json_t *root = json_object();
    for (size_t i = 0; i < COUNT_OF(members); i++)
        json_object_set_new(root, members[i].key, members[i].value);
    json_print(out, root, 0);
}
