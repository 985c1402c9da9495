// The contexts in which inputs are presented to the target. Context 0 is the one that the
// target starts in: with the extension and the sidecars of its options.
#pragma once

#include "base/map.h"
#include "exec/executor.h"
#include "sandbox/input_context.h"

// In the name of a file that a campaign saved, for a context other than 0: its extension, and the
// folder of its sidecars within the instance's SIDECARS_FOLDER.
#define EXTENSION_FIELD "ext"
#define SIDECARS_FIELD  "sidecars"
#define SIDECARS_FOLDER "sidecars"

struct contexts {
    struct input_context *items;
    size_t count, capacity;
    uint32_t selected;
    size_t extensions;        // distinct ones
    struct map barren_probes; // by extension: those in a row that found no sidecar
};

struct target;
bool contexts_open(struct target *target, struct error *error);
void contexts_close(struct contexts *contexts);

// Only through @@ does the target learn a name of our choosing.
bool contexts_can_vary(const struct target *target);
// Gives the context of a user's file: its own extension, and the files beside it that the target
// looks for. This may run the target on `input`, and leave no context selected.
bool contexts_of_file(struct target *target, const char *path, struct input input,
                      uint32_t *context, struct error *error);
// Gives the context that a campaign found this file of one of its folders in.
bool contexts_of_finding(struct target *target, const char *path, uint32_t *context,
                         struct error *error);
// Gives the context of another fuzzer's file, if its name tells. This runs nothing.
bool contexts_of_import(struct target *target, const char *path, uint32_t *context);
// Whether this is a file of a campaign that keeps sidecars for it.
bool contexts_name_has_sidecars(const char *path);
// Every executor starts the target again, if this is a change.
bool contexts_select(struct target *target, uint32_t context, struct error *error);

static inline const struct input_context *contexts_selected(const struct contexts *contexts)
{
    return &contexts->items[contexts->selected];
}
