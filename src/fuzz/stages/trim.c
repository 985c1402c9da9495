// AFL's trimming, in batches: a batch tries one cut per input, and the cuts that left the path
// alone are then tried together. Passes go from back to front, so a cut moves no later one.
#include "fuzz/stages/trim.h"

#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "fields/checksum.h"
#include "fields/edit.h"
#include "fuzz/entry_fields.h"
#include "fuzz/messages.h"
#include "fuzz/stages/stages.h"

enum {
    COARSEST_PIECES = 16, // AFL's passes: the entry in so many pieces, then twice as many, ...
    FINEST_PIECES = 1024,
    MIN_CUT = 4,       // bytes
    TRIM_GRANT = 8192, // executions; the coarsest pass is always made, the others within budget
    TRIM_PERCENT = 5,
    MIN_TRIMMED_SPAN = 512, // bytes
    WHOLE_ITEM = 0,         // as the size of a cut: a session's message, or a map's chunk or record
    LARGE_GAIN = 8, // a pass must cut one part in so many from a large entry, or it is the last
};

struct trim_stage {
    struct stage stage;
    struct budget budget;
};

// Blocks of `size` bytes to delete, the last of the entry perhaps shorter, in falling order.
struct cuts {
    uint32_t at[BATCH_MAX_INPUTS];
    uint32_t count, size;
};

// A block of a session ends with its message, and is empty if it would start in a separator.
static uint32_t cut_length(const struct round *round, struct input input, uint32_t at,
                           uint32_t size)
{
    if (!round_has_sessions(round))
        return MIN(size, input.size - at);
    uint32_t rest = message_from(input, at).size;
    if (size == WHOLE_ITEM)
        return MIN(rest + SEPARATOR_BYTES, input.size - at);
    return touches_separator(input, at, 1) ? 0 : MIN(size, rest);
}

// Bytes that the path does not need are room for later mutants, and in a short span cost little.
static bool leaves_room(const struct field_map *map, struct byte_range cut)
{
    FOR_EACH_FIELD (field, map) {
        uint32_t loss = is_size(field) ? range_overlap(field->span, cut) : 0;
        if (loss && range_size(field->span) - loss < MIN_TRIMMED_SPAN)
            return false;
    }
    return true;
}

// Leaves out the cuts that the map forbids, and leaves the new map in `map`.
static uint32_t apply_mapped_cuts(const struct entry *entry, uint8_t *data, const struct cuts *cuts,
                                  struct field_map *map, const struct host *to_tell)
{
    struct mapped_input input = {data, entry->size, entry->size, map};
    field_map_copy(map, entry_fields(entry));
    for (uint32_t i = 0; i < cuts->count; i++) {
        uint32_t at = cuts->at[i];
        struct byte_range cut = cuts->size == WHOLE_ITEM
                                    ? field_map_item_at(map, at)
                                    : (struct byte_range){at, MIN(at + cuts->size, input.size)};
        if ((cuts->size == WHOLE_ITEM || leaves_room(map, cut)) && mapped_cut(&input, cut) &&
            to_tell)
            host_cut(to_tell, entry, at, range_size(cut));
    }
    checksums_update(map, data);
    return input.size;
}

static uint32_t apply_cuts(const struct round *round, uint8_t *data, const struct cuts *cuts)
{
    uint32_t size = round->entry->size;
    for (uint32_t i = 0; i < cuts->count; i++) {
        uint32_t at = cuts->at[i];
        uint32_t count = cut_length(round, (struct input){data, size}, at, cuts->size);
        size -= count;
        memmove(data + at, data + at + count, size - at);
    }
    return size;
}

// Adds the entry less the cuts to the batch, unless that would be too short or no shorter.
static void propose(struct round *round, const struct cuts *cuts)
{
    uint8_t *draft = batch_draft(round->batch, entry_input(round->entry));
    struct field_map map = {0};
    uint32_t size = round->entry->fields ? apply_mapped_cuts(round->entry, draft, cuts, &map, NULL)
                                         : apply_cuts(round, draft, cuts);
    field_map_close(&map);
    struct origin origin = round_origin(round);
    origin.position = cuts->at[0];
    if (size >= round->options->min_length && size < round->entry->size)
        batch_add(round->batch, size, origin);
}

static bool is_as_good(const struct round *round, const struct run *run)
{
    const struct host *host = round->evaluator->host;
    bool is = takes_path_of(round->entry, run);
    for (size_t i = 0; is && i < host->feedback_count; i++) {
        const struct feedback *feedback = host->feedbacks[i];
        is = !feedback->holds || feedback->holds(feedback, round->entry, run);
    }
    return is;
}

// Runs the batch and gives the first cut of each input that kept the entry's path.
static bool find_harmless(struct round *round, struct cuts *harmless, struct error *error)
{
    const struct batch *batch = round->batch;
    if (!round_execute(round, error))
        return false;
    for (size_t i = 0; i < batch->count; i++) {
        if (is_as_good(round, &batch->runs[i]))
            harmless->at[harmless->count++] = batch->origins[i].position;
    }
    return round_evaluate(round, error);
}

// Makes all of the cuts if they are harmless together, or else as many as halving finds to be.
static bool commit(struct round *round, struct cuts *cuts, struct error *error)
{
    for (; cuts->count > 1; cuts->count /= 2) {
        struct cuts together = {0};
        propose(round, cuts);
        if (!find_harmless(round, &together, error))
            return false;
        if (together.count > 0)
            break;
    }
    struct entry *entry = round->entry;
    if (entry->fields && cuts->count > 0) {
        struct field_map map = {0};
        entry->size = apply_mapped_cuts(entry, entry->data, cuts, &map, round->evaluator->host);
        entry_set_fields(entry, map);
        return true;
    }
    for (uint32_t i = 0; i < cuts->count; i++)
        host_cut(round->evaluator->host, entry, cuts->at[i],
                 round_has_sessions(round)
                     ? cut_length(round, entry_input(entry), cuts->at[i], cuts->size)
                     : cuts->size);
    entry->size = apply_cuts(round, entry->data, cuts);
    return true;
}

// The start of the last message, chunk or record before this place; 0 if there is none.
static uint32_t item_before(const struct round *round, uint32_t at)
{
    const struct entry *entry = round->entry;
    return round_has_sessions(round) ? message_around(entry_input(entry), at - 1).at
                                     : field_map_item_before(entry_fields(entry), at);
}

static bool drop_items(struct round *round, struct error *error)
{
    for (uint32_t at = round->entry->size; at > 0 && !round_is_over(round);) {
        while (at > 0 && !batch_is_full(round->batch)) {
            at = item_before(round, at);
            propose(round, &(struct cuts){.at = {at}, .count = 1, .size = WHOLE_ITEM});
        }
        struct cuts harmless = {.size = WHOLE_ITEM};
        if (!find_harmless(round, &harmless, error) || !commit(round, &harmless, error))
            return false;
    }
    return true;
}

// As in AFL, the first block is never cut.
static bool trim_pass(struct round *round, uint32_t cut_size, struct error *error)
{
    uint32_t at = (round->entry->size - 1) / cut_size * cut_size;
    while (at > 0 && !round_is_over(round)) {
        for (; at > 0 && !batch_is_full(round->batch); at -= cut_size)
            propose(round, &(struct cuts){.at = {at}, .count = 1, .size = cut_size});
        struct cuts harmless = {.size = cut_size};
        if (!find_harmless(round, &harmless, error) || !commit(round, &harmless, error))
            return false;
    }
    return true;
}

// To the parts, any change is a cut after the bytes that stay as they are.
static void adopt(struct round *round, struct input contents)
{
    struct entry *entry = round->entry;
    uint32_t same = 0;
    while (same < contents.size && contents.data[same] == entry->data[same])
        same++;
    entry_drop_fields(entry);
    host_cut(round->evaluator->host, entry, same, entry->size - contents.size);
    memcpy(entry->data, contents.data, contents.size);
    entry->size = contents.size;
}

bool trim_try(struct round *round, struct input candidate, bool *is_kept, struct error *error)
{
    struct batch *batch = round->batch;
    *is_kept = false;
    if (candidate.size > round->entry->size || !round_offer(round, candidate, round_origin(round)))
        return true;
    if (!round_execute(round, error))
        return false;
    *is_kept = is_as_good(round, &batch->runs[0]);
    if (*is_kept)
        adopt(round, batch->inputs[0]);
    return round_evaluate(round, error);
}

bool trim_is_due(const struct entry *entry)
{
    return entry->rounds == 0 && !entry->inherited && !entry->stays_whole;
}

bool trim_announce(struct round *round, struct error *error)
{
    struct entry *entry = round->entry;
    struct run run;
    if (!round_run_entry(round, &run, error))
        return false;
    if (run.outcome == OUTCOME_EXIT)
        corpus_measure(round->corpus, entry, &run);
    if (!heap_check_entry(&round->evaluator->heap_check, round->runner, entry_input(entry),
                          round_origin(round), error))
        return false;
    const struct listener *listener = &round->runner->setup.listener;
    return !listener->trimmed ||
           listener->trimmed(listener->context, entry->id, entry_input(entry), error);
}

static uint32_t piece_size(uint32_t size, uint32_t pieces)
{
    uint32_t piece = MIN_CUT;
    while (piece * pieces < size)
        piece *= 2;
    return piece;
}

static bool has_stopped_paying(uint32_t size_before, uint32_t size)
{
    return is_large(size) && size_before - size < size_before / LARGE_GAIN;
}

// A chunk that the path does not need is there to be turned into another, unless it is one too
// many.
static bool has_gained_items(const struct round *round)
{
    const struct entry *entry = round->entry;
    return entry->fields && entry->size > round->corpus->largest_seed * 3 / 2;
}

static bool trim(struct stage *self, struct round *round, struct error *error)
{
    struct budget *budget = &((struct trim_stage *)self)->budget;
    struct entry *entry = round->entry;
    if (!trim_is_due(entry))
        return true;

    uint32_t old_size = entry->size;
    uint64_t before = round->runner->stats.execs;
    if ((round_has_sessions(round) || (has_gained_items(round) && budget_left(budget, round))) &&
        !drop_items(round, error))
        return false;
    budget->spent += round->runner->stats.execs - before;
    uint32_t cut_size = piece_size(entry->size, COARSEST_PIECES);
    do {
        before = round->runner->stats.execs;
        uint32_t size_before = entry->size;
        if (!trim_pass(round, cut_size, error))
            return false;
        budget->spent += round->runner->stats.execs - before;
        if (has_stopped_paying(size_before, entry->size))
            break;
        cut_size = MIN(cut_size / 2, piece_size(entry->size, COARSEST_PIECES));
    } while (cut_size >= piece_size(entry->size, FINEST_PIECES) &&
             entry->size / cut_size < budget_left(budget, round));
    entry_memory_shrink(&round->corpus->memory, &entry->data, &entry->allotment, entry->size);
    return entry->size == old_size || trim_announce(round, error);
}

struct stage *trim_stage(void)
{
    struct trim_stage *trimmer = allocate(1, sizeof *trimmer);
    *trimmer = (struct trim_stage){{.name = "trim", .run = trim}, {TRIM_GRANT, TRIM_PERCENT, 0}};
    return &trimmer->stage;
}
