// The private directory that the target works in, and the input file.
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/input.h"
#include "sandbox/input_context.h"
#include "sandbox/sandbox.h"
#include "sandbox/scratch_environment.h"
#include "sandbox/stand_ins.h"

struct scratch_options {
    char *const *command;    // as typed, with @@ in place
    const char *program;     // its file, which a new root must show; or NULL
    const char *extension;   // or NULL
    const char *input_file;  // a fixed path for the input (-f), or NULL
    const char *input_alias; // what @@ becomes, or NULL for `input_path`
    struct sandbox_options sandbox;
    const uint64_t *seed; // with `command`, it decides the directory's name; NULL for any name
    struct environment_options environment;
    bool adds_argument; // a first one, which names the input file
    bool keeps_mark;    // each run fills in @@, which is added if the command has none
    bool has_driver;    // which learns the input's path from the environment
    // The contents of a file that @@ names in place of the input; or NULL.
    const struct input *start;
};

struct scratch {
    char *root;       // what is removed at the end; its length is the same in every campaign
    ino_t root_inode; // once `root` is removed, another campaign may take the name
    char *directory;  // the target's working directory and $TMPDIR, in `root`
    char *input_path; // absolute; in `directory`, unless fixed by -f
    char *start_path; // likewise, of the options' `start`; or NULL
    char **arguments; // the target's argv, with @@ filled in
    char **environment;
    struct stand_ins *stand_ins; // which keep relative paths in the arguments working
    struct stand_ins sidecars;
    uint32_t context_changes; // a target that was started before the last must start again
    struct sandbox sandbox;   // what keeps the target in `directory`
    int directory_fd;
    int driver_fd; // its user sets this; a process gets it as DRIVER_FD unless it is negative
    const char *input_name; // `input_path` as seen from `directory`
    bool input_is_fixed;    // by -f
    bool input_was_there;   // the -f file, as an empty one: it is left so
};

// Leaves the directory as scratch_sweep does. Refuses a -f file that exists and is not empty.
bool scratch_open(struct scratch *scratch, const struct scratch_options *options,
                  struct error *error);
// Does nothing to a zeroed or closed one.
void scratch_close(struct scratch *scratch);

// Removes the directory and the -f file. Part of scratch_close; a supervisor calls it if we die.
void scratch_remove(const struct scratch *scratch);

// Renames the input file, in the arguments too, and puts the context's sidecars beside it.
bool scratch_set_context(struct scratch *scratch, const struct input_context *context,
                         struct error *error);
// Gives the input file these contents.
bool scratch_put_input(struct scratch *scratch, struct input input, struct error *error);

// Undoes whatever a run did in the directory. Afterwards it holds the stand-ins and a regular
// input file of mode 0600, with any contents, and nothing else.
bool scratch_sweep(struct scratch *scratch, struct error *error);
