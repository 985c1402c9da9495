#include "triage/baseline.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/progress_lines.h"
#include "triage/causes.h"

// Recognising a bug.

static bool are_same(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

static bool are_same_file(const char *a, const char *b)
{
    return a && b && strcmp(basename(a), basename(b)) == 0;
}

static bool has_kind(const struct known_bug *known, const struct diagnosis *diagnosis)
{
    return are_same(known->kind, bug_kind_name(diagnosis->kind));
}

// How the culprit compares with that of a list without keys.
struct likeness {
    bool has_same_place, has_other_name;
};

static struct likeness compare_culprits(const struct known_bug *known,
                                        const struct diagnosis *diagnosis, struct symbols *symbols)
{
    if (!diagnosis->where.count)
        return (struct likeness){.has_same_place = !known->module && has_kind(known, diagnosis)};
    struct frame_list frames = {0};
    symbols_describe_culprit(symbols, &diagnosis->where, &frames);
    const struct frame *then = &known->culprit, *now = &frames.items[frames.culprit];
    struct likeness likeness = {.has_other_name = then->function && now->function &&
                                                  !are_same(then->function, now->function)};
    if (then->file && now->file)
        likeness.has_same_place = are_same_file(then->file, now->file) && then->line == now->line &&
                                  !likeness.has_other_name;
    else
        likeness.has_same_place =
            are_same_file(then->module, now->module) && then->address == now->address &&
            strcmp(known->instruction ? known->instruction : "", diagnosis->instruction) == 0;
    frames_close(&frames);
    return likeness;
}

bool known_bug_matches(const struct known_bug *known, const struct diagnosis *diagnosis,
                       const struct keys *keys, struct symbols *symbols)
{
    if (known->keys.place.count)
        return key_lists_meet(&known->keys.place, &keys->place);
    return has_kind(known, diagnosis) && compare_culprits(known, diagnosis, symbols).has_same_place;
}

// For what the bug's own input shows, which needs less proof. But a fix may only uncover the next
// bug on that input's way.
static bool is_same_bug(const struct known_bug *known, const struct diagnosis *diagnosis,
                        struct symbols *symbols)
{
    if (!known->kind)
        return true;
    if (!known->keys.place.count) {
        struct likeness likeness = compare_culprits(known, diagnosis, symbols);
        return likeness.has_same_place || (has_kind(known, diagnosis) && !likeness.has_other_name);
    }
    struct keys keys = {0};
    keys_find(&keys, diagnosis, symbols);
    return key_lists_meet(&known->keys.place, &keys.place) ||
           (has_kind(known, diagnosis) &&
            key_lists_meet(&known->keys.surroundings, &keys.surroundings));
}

bool known_bug_shows(const struct known_bug *known, const struct cause *cause)
{
    for (size_t i = 0; i < known->input_count; i++)
        if (known->inputs[i].is_same_bug &&
            cause_shares_mark(&known->inputs[i].diagnosis->cause, cause))
            return true;
    return false;
}

bool baseline_knows(const struct known_bugs *baseline, const struct diagnosis *diagnosis,
                    struct symbols *symbols)
{
    bool is_unplaced_flood = diagnosis_is_flood(diagnosis) && diagnosis->is_placeless;
    for (size_t i = 0; i < baseline->count; i++)
        if (known_bug_shows(&baseline->bugs[i], &diagnosis->cause) ||
            (is_unplaced_flood && has_kind(&baseline->bugs[i], diagnosis)))
            return true;
    struct keys keys = {0};
    keys_find(&keys, diagnosis, symbols);
    for (size_t i = 0; i < baseline->count; i++)
        if (known_bug_matches(&baseline->bugs[i], diagnosis, &keys, symbols))
            return true;
    return false;
}

const char *known_bug_doubt(const struct known_bug *known)
{
    if (!known->input_count)
        return "its input is missing; keep that beside the baseline";
    if (!known->was_run)
        return "its input could not be run";
    if (!known->ran_clean)
        return "its input now shows another bug";
    return known->is_flaky ? "it did not come, but is flaky" : NULL;
}

// Running its inputs.

// A run without the checker says nothing of a bug that only the checker sees.
static void take_run(struct known_bug *known, struct known_input *input,
                     const struct examination *examination, const struct replayer *replayer)
{
    if (examination->shows_bug) {
        input->diagnosis = duplicate(&examination->diagnosis, sizeof *input->diagnosis);
        input->is_same_bug = is_same_bug(known, input->diagnosis, replayer->symbols);
        known->was_run = true;
    } else if (examination->run.outcome == OUTCOME_EXIT &&
               (!known->needs_checker || (replayer->checker && !replayer->lacks_allocator))) {
        known->was_run = known->ran_clean = true;
    }
}

static bool replay_input(struct known_bug *known, struct known_input *input,
                         struct replayer *replayer, struct error *error)
{
    struct target *target = replayer->target;
    uint8_t *data;
    struct error ignored; // known_bug_doubt tells of it
    if (!file_read(input->path, config_input_limit(target->config), &data, &input->size, &ignored))
        return true;
    struct input bytes = {data, (uint32_t)input->size};
    struct examination examination = {.run.outcome = OUTCOME_LOST};
    bool has_context = *path_extension(input->path)
                           ? contexts_of_file(target, input->path, bytes, &input->context, &ignored)
                           : contexts_of_finding(target, input->path, &input->context, &ignored);
    bool ok = !has_context || (contexts_select(target, input->context, error) &&
                               replayer_run_saved(replayer, input->path, bytes, known->schedule,
                                                  &examination, error));
    if (ok && !replayer_must_stop(replayer))
        take_run(known, input, &examination, replayer);
    free(data);
    return ok;
}

bool baseline_replay(struct known_bugs *baseline, struct replayer *replayer, struct error *error)
{
    struct progress_lines pace = {0};
    uint32_t usual = replayer->target->contexts.selected;
    for (size_t i = 0; i < baseline->count; i++) {
        struct known_bug *known = &baseline->bugs[i];
        if (progress_lines_due(&pace))
            log_note(replayer->log, "running the baseline's inputs: %zu of %zu", i,
                     baseline->count);
        for (struct known_input *input = known->inputs; input < known->inputs + known->input_count;
             input++) {
            free(input->diagnosis);
            *input = (struct known_input){.path = input->path};
            bool is_wanted = (!known->hangs || replayer->hang_ms) && !replayer_must_stop(replayer);
            if (is_wanted && !replay_input(known, input, replayer, error))
                return false;
        }
    }
    return contexts_select(replayer->target, usual, error);
}
