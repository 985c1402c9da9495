#include "report/changed_code.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/figures.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/order.h"
#include "fuzz/schedulers/distances.h"
#include "store/place.h"
#include "target/target.h"

enum {
    SEARCHES_MAX = 100, // for a nearest branch; each looks at every edge
};

bool changed_code_open(struct changed_code *code, const char *path, const struct archive *archive,
                       const struct target *target, const struct log *log, struct error *error)
{
    *code = (struct changed_code){0};
    if (path) {
        code->changes = changes_load(path, &target->modules, &target->edges, log, error);
        return code->changes;
    }
    for (size_t i = 0; i < archive->count && !code->changes; i++) {
        char *stored = format_string("%s/" CHANGES_FILE, archive->instances[i].path);
        struct error why;
        if (file_is_regular(stored)) {
            code->changes = changes_read(stored, &target->modules, &target->edges, &why);
            if (!code->changes)
                log_note(log, "leaving out the changed code: %s", why.message);
        }
        free(stored);
    }
    return true;
}

void changed_code_close(struct changed_code *code)
{
    places_close(code->changes);
    free(code->functions);
}

static struct clues gather_clues(const struct module_places *module, uint32_t index)
{
    const struct function *function = &module->cfg.functions[index];
    struct clues clues = {0};
    for (int listed = 1; listed >= 0; listed--)
        for (uint32_t i = 0; i < function->block_count; i++)
            if (module->listed[function->first_block + i] == listed)
                clues_gather(&clues, &module->cfg, function->first_block + i);
    return clues;
}

static void list_functions(struct changed_code *code)
{
    code->counts = changes_count(code->changes);
    code->functions = allocate(code->counts.functions, sizeof *code->functions);
    for (size_t m = 0; m < code->changes->count; m++) {
        const struct module_places *module = &code->changes->by_module[m];
        for (uint32_t i = 0; i < module->cfg.function_count; i++) {
            struct change_counts counts = changes_count_in(module, i);
            if (counts.blocks)
                code->functions[code->count++] =
                    (struct changed_function){module, i, counts, .clues = gather_clues(module, i)};
        }
    }
}

static int by_place(const void *left, const void *right)
{
    const struct changed_function *a = left, *b = right;
    return a->module != b->module ? COMPARE(a->module, b->module) : COMPARE(a->index, b->index);
}

static void note_input(struct changed_code *code, struct location block, const struct played *input)
{
    struct changed_function key = {.module = &code->changes->by_module[block.module]};
    key.index = key.module->cfg.blocks[cfg_block_at(&key.module->cfg, block.address)].function;
    struct changed_function *function =
        bsearch(&key, code->functions, code->count, sizeof key, by_place);
    if (function->counts.blocks_reached &&
        (!function->first || input->execs < function->first->execs))
        function->first = input;
}

// A branch that an input decides is preferred to any before the input is read.
static struct nearest_branch find_nearest(const struct distances *distances,
                                          const struct rerun *rerun)
{
    const struct places *changes = distances->changes;
    struct nearest_branch best = {NEAREST_NONE, .distance = FAR_AWAY};
    for (size_t id = 0; id < changes->edges->count; id++) {
        struct edge_record record = rerun_edge(rerun, id);
        struct edge edge = changes->edges->edges[id];
        uint32_t distance =
            record.inputs || record.at_start ? distances_beside(distances, edge) : FAR_AWAY;
        const struct played *input = record.inputs ? &rerun->inputs[record.example] : NULL;
        if (distance != FAR_AWAY && (!input == !best.input ? distance < best.distance : !!input))
            best = (struct nearest_branch){NEAREST_FOUND, changes->modules->items[edge.from.module],
                                           edge.from.address, distance, input};
    }
    return best;
}

static void find_nearest_branches(struct changed_code *code, struct distances *distances,
                                  const struct rerun *rerun)
{
    for (size_t i = 0, searches = 0; i < code->count && searches < SEARCHES_MAX; i++) {
        struct changed_function *function = &code->functions[i];
        if (function->counts.blocks_reached == function->counts.blocks)
            continue;
        distances_narrow(distances, function->module->module,
                         &function->module->cfg.functions[function->index]);
        function->nearest = find_nearest(distances, rerun);
        searches++;
    }
}

char *nearest_branch_text(const struct nearest_branch *nearest)
{
    if (nearest->result != NEAREST_FOUND)
        return format_string("%s", nearest->result == NEAREST_NONE
                                       ? "no way there is known from the code that ran"
                                       : "");
    return format_string("%s %s+0x%" PRIx64 ", %s away",
                         nearest->input ? "inputs turn off at" : "start-up turns off at",
                         nearest->module->name, nearest->address,
                         figure_counted(nearest->distance, "block").text);
}

void changed_code_measure(struct changed_code *code, const struct rerun *rerun)
{
    if (!code->changes)
        return;
    const struct edge_table *edges = code->changes->edges;
    struct edge_hit *hits = allocate(edges->count, sizeof *hits);
    uint32_t count = 0;
    for (uint32_t id = 0; id < edges->count; id++)
        if (rerun_edge(rerun, id).inputs || rerun_edge(rerun, id).at_start)
            hits[count++].id = id;
    struct distances distances;
    distances_open(&distances, code->changes);
    places_reach(code->changes, (struct edge_set){.hits = hits, .count = count});
    list_functions(code);
    find_nearest_branches(code, &distances, rerun);
    distances_close(&distances);
    for (uint32_t i = 0; i < count; i++) {
        struct edge_record record = rerun_edge(rerun, hits[i].id);
        struct edge edge = edges->edges[hits[i].id];
        struct location block;
        if (record.inputs && places_of_edge(code->changes, edge, &block))
            note_input(code, block, &rerun->inputs[record.earliest]);
        // The edge may also lead from one changed function to another.
        if (record.inputs && places_of_edge(code->changes, (struct edge){edge.to, edge.to}, &block))
            note_input(code, block, &rerun->inputs[record.earliest]);
    }
    free(hits);
}
