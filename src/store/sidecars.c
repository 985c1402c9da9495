#include "store/sidecars.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "exec/process/scratch_props.h"

static bool save_one(const struct instance *instance, const char *folder,
                     const struct sidecar *sidecar, struct error *error)
{
    char *name = format_string("%s/%s", folder, sidecar->name);
    uint8_t *data = NULL;
    size_t size;
    struct stat status;
    bool ok;
    if (stat(sidecar->path, &status) == 0 && props_would_copy(&status))
        ok = file_read(sidecar->path, PROP_COPY_LIMIT, &data, &size, error) &&
             instance_write(instance, name, data, size, true, error);
    else
        ok = symlinkat(sidecar->path, instance->fd, name) == 0 || errno == EEXIST ||
             fail(error, "cannot make the link %s/%s: %s", instance->path, name, strerror(errno));
    free(data);
    free(name);
    return ok;
}

// The folder gets its name once it is whole.
bool sidecars_save(const struct instance *instance, const struct input_context *context,
                   struct error *error)
{
    char folder[32], draft[32];
    if (!context->sidecar_count)
        return true;
    snprintf(folder, sizeof folder, SIDECARS_FOLDER "/%08" PRIx32, context->sidecar_id);
    snprintf(draft, sizeof draft, SIDECARS_FOLDER "/.%08" PRIx32, context->sidecar_id);
    if (faccessat(instance->fd, folder, F_OK, 0) == 0)
        return true;

    bool ok = instance_make_folder(instance, SIDECARS_FOLDER, error) &&
              instance_make_folder(instance, draft, error);
    for (size_t i = 0; ok && i < context->sidecar_count; i++)
        ok = save_one(instance, draft, &context->sidecars[i], error);
    return ok && (renameat(instance->fd, draft, instance->fd, folder) == 0 ||
                  fail(error, "cannot make %s/%s: %s", instance->path, folder, strerror(errno)));
}
