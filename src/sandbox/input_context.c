#include "sandbox/input_context.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/file.h"
#include "base/memory.h"
#include "sandbox/scratch_tree.h"
#include "sandbox/stand_ins.h"

// NULL for what is too large to copy, or no regular file.
static uint8_t *read_sidecar(const struct sidecar *sidecar, size_t *size)
{
    uint8_t *data = NULL;
    struct stat status;
    struct error ignored;
    if (stat(sidecar->path, &status) == 0 && stand_ins_would_copy(&status))
        file_read(sidecar->path, STAND_IN_COPY_LIMIT, &data, size, &ignored);
    return data;
}

static uint32_t hash_sidecar(const struct sidecar *sidecar)
{
    size_t size;
    uint8_t *data = read_sidecar(sidecar, &size);
    uint32_t hash = XXH32(sidecar->name, strlen(sidecar->name), 0);
    hash = data ? XXH32(data, size, hash) : XXH32(sidecar->path, strlen(sidecar->path), hash);
    free(data);
    return hash;
}

bool sidecar_copy(const struct sidecar *sidecar, int folder, const char *name)
{
    size_t size;
    uint8_t *data = read_sidecar(sidecar, &size);
    if (!data)
        return symlinkat(sidecar->path, folder, name) == 0;

    int fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    bool ok = fd >= 0 && file_write_all(fd, data, size) && fsync(fd) == 0;
    int cause = errno;
    if (fd >= 0)
        close(fd);
    if (fd >= 0 && !ok)
        unlinkat(folder, name, 0);
    free(data);
    errno = cause;
    return ok;
}

bool input_context_save(const struct input_context *context, int parent, const char *name)
{
    // The folder gets its name once it is whole.
    char *draft = format_string("%s.incoming", name);
    bool ok = tree_remove(parent, draft) && mkdirat(parent, draft, S_IRWXU) == 0;
    for (size_t i = 0; ok && i < context->sidecar_count; i++) {
        char *path = format_string("%s/%s", draft, context->sidecars[i].name);
        ok = sidecar_copy(&context->sidecars[i], parent, path);
        free(path);
    }
    ok = ok && tree_remove(parent, name) && renameat(parent, draft, parent, name) == 0;
    free(draft);
    return ok;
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

char *sidecar_name(const struct sidecar *sidecar, const char *stem)
{
    size_t length = strlen(STEM_MARK);
    return strncmp(sidecar->name, STEM_MARK, length) == 0
               ? format_string("%s%s", stem, sidecar->name + length)
               : format_string("%s", sidecar->name);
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
