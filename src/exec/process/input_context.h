// What a target sees of an input besides its bytes: the file's extension, and the sidecars, files
// that it expects beside that one, as an index or a subtitle.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define INPUT_STEM ".cur_input" // the input file's name, less its extension
#define STEM_MARK  "@@"         // stands for that at the start of a sidecar's name

struct sidecar {
    char *name;
    char *path; // of the original; absolute
};

struct input_context {
    char *extension; // without the dot; or NULL
    struct sidecar *sidecars;
    size_t sidecar_count, capacity;
    uint32_t sidecar_id; // from their names and contents; 0 if there are none
};

// Does nothing if the context has that name, or there is no such file. Says whether it added one.
bool input_context_add(struct input_context *context, const char *name, const char *path);
void input_context_close(struct input_context *context);
