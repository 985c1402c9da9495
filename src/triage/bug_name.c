#include "triage/bug_name.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"

static bool is_taken(const struct triage *triage, const char *id)
{
    for (size_t i = 0; i < triage->bug_count; i++)
        if (strcmp(triage->bugs[i].id, id) == 0)
            return true;
    return false;
}

static bool is_in_baseline(const struct known_bugs *baseline, const char *id)
{
    for (size_t i = 0; baseline && i < baseline->count; i++)
        if (strcmp(baseline->bugs[i].id, id) == 0)
            return true;
    return false;
}

// Keeps one diagnosis of each place, and gives their number.
static size_t thin_out(const struct diagnosis **diagnoses, size_t count)
{
    struct map seen = {0};
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const struct cause *cause = &diagnoses[i]->cause;
        uint64_t first = cause->marks[0], last = cause->marks[cause->count - 1];
        if (map_get(&seen, first, last) == MAP_ABSENT)
            diagnoses[kept++] = diagnoses[i];
        map_put(&seen, first, last, 0);
    }
    map_close(&seen);
    return kept;
}

static void recognise(struct bug *bug, struct known_bug *known, const struct triage *triage)
{
    known->is_seen = true;
    bug->standing = STANDING_KNOWN;
    if (!*bug->id && !is_taken(triage, known->id))
        memcpy(bug->id, known->id, sizeof bug->id);
}

// What an old input shows counts for more than keys, since a fix may hand those to a neighbour.
static void consult_baseline(struct bug *bug, const struct triage *triage,
                             const struct diagnosis **diagnoses, size_t count,
                             struct symbols *symbols)
{
    bug->standing = STANDING_NEW;
    struct known_bug *first = triage->baseline->bugs, *end = first + triage->baseline->count;
    for (struct known_bug *known = first; known < end; known++)
        for (size_t i = 0; i < count; i++)
            if (known_bug_shows(known, &diagnoses[i]->cause))
                recognise(bug, known, triage);
    bool is_shown = bug->standing == STANDING_KNOWN;
    for (struct known_bug *known = first; known < end; known++)
        for (size_t i = 0; i < count && !(is_shown && known->was_run); i++)
            if (known_bug_matches(known, diagnoses[i], &bug->keys, symbols))
                recognise(bug, known, triage);
}

void bug_name(struct bug *bug, const struct triage *triage,
              const struct diagnosis *const *diagnoses, size_t count, struct symbols *symbols)
{
    const struct diagnosis **distinct =
        duplicate(diagnoses, count * sizeof(const struct diagnosis *));
    count = thin_out(distinct, count);
    bug->first_mark = distinct[0]->cause.marks[0];
    for (size_t i = 0; i < count; i++)
        keys_find(&bug->keys, distinct[i], symbols);
    if (triage->baseline && (triage->baseline->has_hangs || !bug_kind_hangs(distinct[0]->kind)))
        consult_baseline(bug, triage, distinct, count, symbols);
    free(distinct);
    if (*bug->id)
        return;
    for (uint64_t key = bug->keys.place.items[0];
         !*bug->id || is_taken(triage, bug->id) || is_in_baseline(triage->baseline, bug->id);
         key = scramble(key + 1))
        snprintf(bug->id, sizeof bug->id, "%08x", (uint32_t)key);
}
