// The bugs that were known before, and what has become of them in the build at hand.
#pragma once

#include "triage/keys.h"
#include "triage/replayer.h"

enum {
    BUG_ID_BYTES = 9 // hex digits, and a NUL
};

// A file that showed a known bug, and its last run by baseline_replay.
struct known_input {
    char *path;
    size_t size;
    uint32_t context;
    struct diagnosis *diagnosis; // NULL unless it shows a bug
    bool is_same_bug;
};

struct known_bug {
    char id[BUG_ID_BYTES]; // empty for a file of a folder, which is known by running it alone
    char *title;           // printable
    char *kind;            // its name; NULL for such a file
    bool hangs, is_flaky, needs_checker;
    uint32_t schedule;
    struct keys keys;
    // For a list that has no keys. Any of the strings may be NULL.
    struct frame culprit;
    char *module, *instruction;
    struct known_input inputs[2]; // as minimised, and as found; those that are still there
    size_t input_count;

    bool was_run, ran_clean; // any of them, in any replay
    bool is_seen;            // its user sets this
};

struct known_bugs {
    struct known_bug *bugs;
    size_t count, capacity;
    bool has_hangs; // or it was made without looking at them
};

// `path` is what `triage --json` printed, or a folder as for triage. It must be closed even after a
// failure.
bool baseline_open(struct known_bugs *baseline, const char *path, struct error *error);
void baseline_close(struct known_bugs *baseline);

// Runs the known bugs' inputs, but those of hangs only if the replayer takes hangs for bugs. Their
// diagnoses live no longer than it does.
bool baseline_replay(struct known_bugs *baseline, struct replayer *replayer, struct error *error);

// Whether the known bug's input shows this one's cause.
bool known_bug_shows(const struct known_bug *known, const struct cause *cause);
// Whether it was at this one's place. `keys` are the diagnosis's.
bool known_bug_matches(const struct known_bug *known, const struct diagnosis *diagnosis,
                       const struct keys *keys, struct symbols *symbols);
// Whether either holds for any. A run at the memory limit whose place is unknown may be any such.
bool baseline_knows(const struct known_bugs *baseline, const struct diagnosis *diagnosis,
                    struct symbols *symbols);

// For one that was not seen: NULL if it is fixed, or else why we cannot tell.
const char *known_bug_doubt(const struct known_bug *known);
