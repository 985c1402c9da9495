#include "exec/process/input_context.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "base/file.h"
#include "base/memory.h"
#include "exec/process/scratch_props.h"

// What is too large to copy is known by its path.
static uint32_t hash_sidecar(const struct sidecar *sidecar)
{
    uint8_t *data = NULL;
    size_t size;
    struct stat status;
    struct error ignored;
    uint32_t hash = XXH32(sidecar->name, strlen(sidecar->name), 0);
    bool is_small = stat(sidecar->path, &status) == 0 && props_would_copy(&status) &&
                    file_read(sidecar->path, PROP_COPY_LIMIT, &data, &size, &ignored);
    hash = is_small ? XXH32(data, size, hash) : XXH32(sidecar->path, strlen(sidecar->path), hash);
    free(data);
    return hash;
}

bool input_context_add(struct input_context *context, const char *name, const char *path)
{
    for (size_t i = 0; i < context->sidecar_count; i++)
        if (strcmp(context->sidecars[i].name, name) == 0)
            return false;
    struct sidecar sidecar = {.path = realpath(path, NULL)};
    if (!sidecar.path)
        return false;
    sidecar.name = format_string("%s", name);
    RESERVE(context->sidecars, context->capacity, context->sidecar_count + 1);
    context->sidecars[context->sidecar_count++] = sidecar;
    context->sidecar_id += hash_sidecar(&sidecar);
    return true;
}

void input_context_close(struct input_context *context)
{
    for (size_t i = 0; i < context->sidecar_count; i++) {
        free(context->sidecars[i].name);
        free(context->sidecars[i].path);
    }
    free(context->sidecars);
    free(context->extension);
}
