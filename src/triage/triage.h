// From a campaign's crashes to its distinct bugs.
#pragma once

#include <string.h>

#include "archive/archive.h"
#include "target/target.h"
#include "triage/baseline.h"

enum standing {
    STANDING_NONE, // there is no baseline, or none for hangs
    STANDING_NEW,
    STANDING_KNOWN,
};

struct bug {
    char id[BUG_ID_BYTES]; // follows from its first key, unless the baseline has one for it
    struct keys keys;
    uint64_t first_mark;    // of its earliest input
    enum standing standing; // against the baseline
    struct diagnosis diagnosis;
    enum severity severity;
    char *title; // printable: "heap overflow (read) in parse_name at names.c:41"
    struct frame_list backtrace, allocated, freed, other_thread;

    const char **inputs; // the archive's paths; the first is the one that was diagnosed
    size_t input_count;
    unsigned tries, repeats; // of that one; the bug is flaky if they differ
    uint32_t original_size;

    uint8_t *data; // that input, minimised if that was asked for
    uint32_t size;
    char *path;                 // where it is stored
    char *command;              // printable; reproduces the bug from a shell
    char *core, *debug_command; // its core file, and a printable command that opens that; or NULL
    char *dialogue;             // of a session, shortened as in exec/dialogue_text.h; or NULL
};

static inline bool bug_is_flaky(const struct bug *bug)
{
    return bug->repeats < bug->tries;
}

static inline bool bug_hangs(const struct bug *bug)
{
    return bug_kind_hangs(bug->diagnosis.kind);
}

static inline bool bug_is_minimised(const struct bug *bug)
{
    return strcmp(bug->path, bug->inputs[0]) != 0;
}

// An input that showed no bug.
struct harmless_input {
    const char *path;
    char *why; // printable
};

// A zeroed struct is an empty result.
struct triage {
    struct bug *bugs; // the most severe first, and hangs last
    size_t bug_count, bug_capacity;
    struct harmless_input *harmless;
    size_t harmless_count, harmless_capacity;
    size_t input_count; // those that were examined
    size_t crash_count; // of those, the ones that were not expected to hang
    struct omissions omissions;
    struct known_bugs *baseline; // the caller's, who sets it first; or NULL
    bool takes_hangs;            // likewise
    bool crashed_before;         // a campaign saved the inputs as crashes
    bool has_named_target;       // the user's, which may be a fixed build
    struct replayer **replayers; // one for each triage_add, for they own the paths in diagnoses
    size_t replayer_count, replayer_capacity;
};

// The last so many of `bugs`.
static inline size_t triage_hang_count(const struct triage *triage)
{
    size_t count = 0;
    for (size_t i = 0; i < triage->bug_count; i++)
        count += bug_hangs(&triage->bugs[i]);
    return count;
}

static inline size_t triage_count(const struct triage *triage, enum standing standing)
{
    size_t count = 0;
    for (size_t i = 0; i < triage->bug_count; i++)
        count += triage->bugs[i].standing == standing;
    return count;
}

// Whether this one of the baseline's bugs was sought, and not found.
static inline bool triage_misses(const struct triage *triage, const struct known_bug *known)
{
    return !known->is_seen && (!known->hangs || triage->takes_hangs);
}

// A campaign had crashes, and none has come again.
static inline bool triage_reproduced_nothing(const struct triage *triage)
{
    return triage->crashed_before && triage->crash_count &&
           triage->bug_count == triage_hang_count(triage);
}

// Under a target that the user has named, that is how a fix shows.
static inline bool triage_lost_its_crashes(const struct triage *triage)
{
    return triage_reproduced_nothing(triage) && !triage->has_named_target;
}

static inline bool triage_is_complete(const struct triage *triage)
{
    return !triage->omissions.count && !triage_lost_its_crashes(triage);
}

struct triage_setup {
    const struct path_list *inputs;
    struct target *target; // open; its native executor has the time-out and the stop flag
    const char *directory; // where the target's relative paths start; NULL is our own directory
    const char *output;    // the folder for minimised inputs and core files; NULL makes neither
    const struct log *log; // for progress
    uint32_t hang_ms;      // as in struct replayer
    bool are_findings;     // the inputs lie in a campaign's folders
};

// Adds the inputs that are for one target. Being told to stop is no failure: the rest are then
// omissions. The result points to the inputs' paths, and must be closed even after a failure.
bool triage_add(struct triage *triage, const struct triage_setup *setup, struct error *error);
void triage_close(struct triage *triage);
