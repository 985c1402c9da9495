// The code that --changed names, function by function, with what the campaign's inputs reach of it.
#pragma once

#include "fuzz/feedbacks/changes.h"
#include "model/cfg/excerpt.h"
#include "report/rerun.h"

// Where the inputs turn away from some code.
struct nearest_branch {
    enum {
        NEAREST_NOT_SOUGHT,
        NEAREST_NONE, // no way is known from code that has run
        NEAREST_FOUND,
    } result;
    const struct module *module;
    uint64_t address;
    uint32_t distance;          // in blocks
    const struct played *input; // that gets there; NULL if it comes before the input is read
};

struct changed_function {
    const struct module_places *module;
    uint32_t index;
    struct change_counts counts;
    const struct played *first;    // the earliest input that is known to reach it; or NULL
    struct nearest_branch nearest; // to those of its changed blocks that have not run
    struct clues clues;            // of its changed blocks, or else of the others
};

// A zeroed struct is for a campaign without --changed.
struct changed_code {
    struct places *changes;
    struct change_counts counts;
    struct changed_function *functions; // by module and address
    size_t count;
};

// `path` is a file for --changed. If it is NULL, the list that the campaign has stored is used
// where there is one that fits the target. It must be closed even after a failure.
bool changed_code_open(struct changed_code *code, const char *path, const struct archive *archive,
                       const struct target *target, const struct log *log, struct error *error);
void changed_code_close(struct changed_code *code);

void changed_code_measure(struct changed_code *code, const struct rerun *rerun);

// What keeps the inputs from the rest, in a few words; perhaps none. The caller frees them.
char *nearest_branch_text(const struct nearest_branch *nearest);
