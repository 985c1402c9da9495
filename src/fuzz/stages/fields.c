// Gives entries their field maps: by inheritance where that will do, and by probes for seeds and
// for entries that have reached much new code.
#include <string.h>

#include "base/memory.h"
#include "fields/infer.h"
#include "fuzz/cmplog.h"
#include "fuzz/entry_fields.h"
#include "fuzz/printable.h"
#include "fuzz/stages/stages.h"
#include "fuzz/time_budget.h"

enum {
    ROOT_PERCENT = 5,     // of the campaign's effort, for entries that inherit no map
    CHILD_PERCENT = 2,    // likewise for the others
    OWN_PROBES_EDGES = 8, // an entry with so many new ones may have new fields as well
    MAX_PROBES = 8192,    // for one entry
    MAX_HANGS = 16,       // among those
    MAX_GENERATIONS = 16, // over which a map is handed down at once
};

struct fields_stage {
    struct stage stage;
    struct time_budget roots, children;
};

struct round_oracle {
    struct field_oracle oracle;
    struct round *round;
    struct error *error;
    uint32_t probes, hangs;
    bool has_operands; // the run that waits in the batch
    bool has_failed;
};

static bool judge_last_probe(struct round_oracle *self)
{
    struct round *round = self->round;
    self->hangs += round->timeouts;
    round->timeouts = 0; // the time budget pays for them, and protection keeps havoc from more
    self->has_failed |= !(self->has_operands ? cmplog_dismiss : round_evaluate)(round, self->error);
    return !self->has_failed;
}

// A probe is judged like any other run, once the inference has finished with it.
static bool run_probe(struct field_oracle *oracle, struct input input, bool wants_operands,
                      struct run *run)
{
    struct round_oracle *self = (struct round_oracle *)oracle;
    struct round *round = self->round;
    if (!judge_last_probe(self) || runner_is_done(round->runner) || ++self->probes > MAX_PROBES ||
        self->hangs > MAX_HANGS)
        return false;
    if (!round_allows_size(round, input.size)) {
        *run = (struct run){.outcome = OUTCOME_LOST};
        return true;
    }
    batch_add_copy(round->batch, input, round_origin(round));
    self->has_operands = wants_operands;
    if (wants_operands)
        cmplog_execute(round, ALL_SITES);
    else
        self->has_failed = !round_execute(round, self->error);
    *run = round->batch->runs[0];
    return !self->has_failed;
}

static bool infer(struct round *round, struct time_budget *budget, struct error *error)
{
    struct entry *entry = round->entry;
    struct round_oracle oracle = {
        {run_probe, round->options->analysis.floor}, round, .error = error};
    struct mark mark = mark_now(round);
    struct field_map map = {0};
    if (entry->fields)
        field_map_copy(&map, entry_fields(entry));
    if (fields_infer(&map, entry_input(entry), &oracle.oracle))
        entry_set_fields(entry, map);
    else
        field_map_close(&map);
    bool ok = !oracle.has_failed && judge_last_probe(&oracle);
    // What probes find, the solver mostly would have, and for less.
    mark.discoveries = round->corpus->discoveries;
    time_budget_settle(budget, round, mark);
    return ok;
}

// Havoc leaves odd bytes in any text, but a seed has a NUL only for a reason.
static bool is_binary(const struct entry *entry)
{
    return !looks_like_text(entry_input(entry)) ||
           (entry->parent == NO_ENTRY && memchr(entry->data, 0, entry->size));
}

// The solver makes children of entries that have had no round, and so no map.
static void inherit_late(const struct corpus *corpus, struct entry *entry, uint32_t generations)
{
    if (entry->fields || entry->parent == NO_ENTRY || generations == 0)
        return;
    struct entry *parent = corpus->entries[entry->parent];
    inherit_late(corpus, parent, generations - 1);
    entry_inherit_fields(entry, parent, NULL);
}

static bool map_entry(struct stage *self, struct round *round, struct error *error)
{
    struct fields_stage *stage = (struct fields_stage *)self;
    struct entry *entry = round->entry;
    if (round_has_sessions(round) || entry->size > MAX_MAPPED_SIZE)
        return true;
    inherit_late(round->corpus, entry, MAX_GENERATIONS);
    struct time_budget *budget = entry->fields ? &stage->children : &stage->roots;
    bool is_due = entry->fields
                      ? entry->rounds == 0 && entry->new_edges >= OWN_PROBES_EDGES
                      : (entry->new_edges || entry->parent == NO_ENTRY) && is_binary(entry);
    return !is_due || !time_budget_has_credit(budget, round) || infer(round, budget, error);
}

static void inherit(struct part *self, const struct evaluation *evaluation)
{
    (void)self;
    struct entry *entry = evaluation->entry;
    if (entry && entry->parent != NO_ENTRY)
        entry_inherit_fields(entry, evaluation->corpus->entries[entry->parent],
                             evaluation->origin->fields);
}

struct stage *fields_stage(void)
{
    struct fields_stage stage = {
        {{.watch = inherit}, "analysis", map_entry}, {ROOT_PERCENT, 0}, {CHILD_PERCENT, 0}};
    return duplicate(&stage, sizeof stage);
}
