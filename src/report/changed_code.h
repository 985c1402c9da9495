// The code that --changed names, function by function, with what the campaign's inputs reach of it.
#pragma once

#include "fuzz/feedbacks/changes.h"
#include "model/cfg/excerpt.h"
#include "report/rerun.h"

struct changed_function {
    const struct module_places *module;
    uint32_t index;
    struct change_counts counts;
    const struct played *first; // the earliest input that is known to reach it; or NULL
    struct clues clues;         // of its changed blocks, or else of the others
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
