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
// The name that a sidecar has beside a file with this stem. The caller frees it.
char *sidecar_name(const struct sidecar *sidecar, const char *stem);
// Copies a sidecar to `name` in the open folder, or links it if it is large. An entry that is there
// stays, and errno is then EEXIST.
bool sidecar_copy(const struct sidecar *sidecar, int folder, const char *name);
// Makes `name` a folder with all of them, as --sidecars takes. Failure leaves the cause in errno.
bool input_context_save(const struct input_context *context, int parent, const char *name);
void input_context_close(struct input_context *context);
