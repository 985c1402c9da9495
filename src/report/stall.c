#include "report/stall.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/draft.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "report/advice.h"
#include "target/target.h"

#define STALL_FILE "stall"
#define FIRST_LINE "truzz-pt stall 1\n"

enum {
    // Every stage has had its turn by then. A slow target is judged by the clock instead.
    PATIENCE_EXECS = 100000,
    PATIENCE_MS = 5 * 60 * 1000,
    STALL_MAX_BYTES = 16 << 10,
    NAME_MAX_BYTES = 100,
};

bool stall_watch_update(struct stall_watch *watch, const struct fuzzer_stats *stats)
{
    if (stats->edges_found != watch->edges || stats->progress.total)
        *watch = (struct stall_watch){stats->edges_found, stats->execs, stats->elapsed_ms};
    return stats->execs - watch->execs >= MAX(watch->execs, PATIENCE_EXECS) ||
           stats->elapsed_ms - watch->ms >= MAX(watch->ms, PATIENCE_MS);
}

// Every edge in the table has been hit by some run, though which is no longer known.
static struct rerun rerun_of_table(const struct target *target)
{
    struct rerun rerun = {.edges = allocate(target->edges.count, sizeof *rerun.edges),
                          .edge_capacity = target->edges.count};
    for (size_t id = 0; id < target->edges.count; id++)
        rerun.edges[id].inputs = 1;
    const struct executor *executor =
        target->back_end->has_addresses ? target->executor : target->cmplog;
    for (uint32_t i = 0; executor && i < executor->startup_edges.count; i++)
        rerun.edges[executor->startup_edges.hits[i].id] = (struct edge_record){.at_start = true};
    return rerun;
}

// Otherwise the code behind an option would count for that, even where an input could reach it too.
static void settle_start_up(struct coverage_map *map, const struct edge_table *edges,
                            const struct rerun *rerun)
{
    for (size_t id = 0; id < edges->count; id++) {
        struct location from = edges->edges[id].from;
        struct module_coverage *module = map->by_module[from.module];
        uint32_t block = module ? cfg_block_at(&module->cfg, from.address) : NO_BLOCK;
        if (block != NO_BLOCK && rerun->edges[id].at_start)
            module->reach.marks[block] |= REACH_TAKEN | REACH_FELL;
    }
}

static void describe(const struct blocker *blocker, FILE *out)
{
    const struct cfg *cfg = &blocker->module_coverage->cfg;
    const struct cfg_block *block = &cfg->blocks[blocker->block];
    char *function = function_label(&cfg->functions[block->function]);
    char *decision = blocker_decision(blocker), *clues = clues_line(&blocker->clues);
    char *advice = advice_for(blocker);
    fprintf(out, "the branch at %s+0x%" PRIx64 " in %.*s %s (%s)\n",
            blocker->module_coverage->module->name, block->last, NAME_MAX_BYTES, function,
            blocker_habit(blocker).text, decision);
    fprintf(out, "unreached behind it: %s%s%s\n%s\n",
            figure_counted(blocker->instructions, "instruction").text, *clues ? ", with " : "",
            clues, advice);
    free(advice);
    free(clues);
    free(decision);
    free(function);
}

char *stall_explain(const struct target *target, bool has_seeds)
{
    struct rerun rerun = rerun_of_table(target);
    struct coverage_map map;
    struct blocker_list blockers;
    coverage_map_open(&map, target, &rerun, &silent_log);
    settle_start_up(&map, &target->edges, &rerun);
    blockers_find(&blockers, &map, &target->edges, &rerun);
    size_t first = 0;
    while (first < blockers.count &&
           (!blockers.items[first].inputs || is_error_handling(&blockers.items[first])))
        first++;

    struct draft draft;
    draft_open(&draft);
    if (first < blockers.count)
        describe(&blockers.items[first], draft.out);
    else
        fputs("no branch that an input decides is known to hide more code, so try other options\n",
              draft.out);
    if (first < blockers.count && !has_seeds)
        fputs("the campaign had only built-in samples; real inputs of the target's format help "
              "most, and -i adds them when it is resumed\n",
              draft.out);
    coverage_map_close(&map);
    rerun_close(&rerun);
    return draft_finish(&draft);
}

bool stall_save(const struct instance *instance, const char *lines, struct error *error)
{
    if (!lines) {
        unlinkat(instance->fd, STALL_FILE, 0);
        return true;
    }
    char *text = format_string(FIRST_LINE "%s", lines);
    bool ok = instance_write(instance, STALL_FILE, text, strlen(text), false, error);
    free(text);
    return ok;
}

char *stall_read(const char *path)
{
    char *text = file_read_record(path, STALL_FILE, STALL_MAX_BYTES), *lines = NULL;
    if (text && strncmp(text, FIRST_LINE, strlen(FIRST_LINE)) == 0) {
        struct draft draft;
        draft_open(&draft);
        char *rest = text + strlen(FIRST_LINE);
        for (char *line; (line = strsep(&rest, "\n")) && rest;) {
            char *printable = text_printable(line);
            fprintf(draft.out, "%s\n", printable);
            free(printable);
        }
        lines = draft_finish(&draft);
    }
    free(text);
    return lines;
}

void stall_print(const char *lines, int indent, FILE *out)
{
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1)
        fprintf(out, "%*s%.*s\n", indent, "", (int)(end - lines), lines);
}
