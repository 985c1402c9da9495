#include "target/contexts.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/memory.h"
#include "base/path.h"
#include "exec/input/mode.h"
#include "sandbox/scratch.h"
#include "target/sidecar_probe.h"
#include "target/target.h"

#define NO_CONTEXT UINT32_MAX

enum {
    // Each costs a start of the target. More than this are serial numbers, not formats.
    MAX_EXTENSIONS = 256,
    MAX_BARREN_PROBES = 16, // after which files of that extension are taken to have no sidecars
};

static const char *extension_in(const struct input_context *context)
{
    return context->extension ? context->extension : "";
}

// Gives the first context that has it.
static bool find_extension(const struct contexts *contexts, const char *extension,
                           uint32_t *context)
{
    for (*context = 0; *context < contexts->count; ++*context)
        if (strcmp(extension_in(&contexts->items[*context]), extension) == 0)
            return true;
    return false;
}

static bool knows_extension(const struct contexts *contexts, const char *extension)
{
    uint32_t context;
    return find_extension(contexts, extension, &context);
}

// Takes over the context, and gives its number.
static uint32_t intern(struct contexts *contexts, struct input_context context)
{
    for (size_t i = 0; i < contexts->count; i++) {
        const struct input_context *known = &contexts->items[i];
        if (known->sidecar_id == context.sidecar_id &&
            strcmp(extension_in(known), extension_in(&context)) == 0) {
            input_context_close(&context);
            return (uint32_t)i;
        }
    }
    contexts->extensions += !knows_extension(contexts, extension_in(&context));
    RESERVE(contexts->items, contexts->capacity, contexts->count + 1);
    contexts->items[contexts->count] = context;
    return (uint32_t)contexts->count++;
}

static bool add_folder(struct input_context *context, const char *folder, struct error *error)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return fail(error, "cannot read the sidecars in %s: %s; name their folder with --sidecars",
                    folder, strerror(errno));
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(listing));) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        char *path = format_string("%s/%s", folder, entry->d_name);
        ok = input_context_add(context, entry->d_name, path) ||
             fail(error, "cannot find the sidecar that %s leads to; put it back", path);
        free(path);
    }
    closedir(listing);
    return ok;
}

bool contexts_open(struct target *target, struct error *error)
{
    const struct target_config *options = target->config;
    struct input_context first = {.extension = options->extension && *options->extension
                                                   ? format_string("%s", options->extension)
                                                   : NULL};
    bool ok = !options->sidecars || add_folder(&first, options->sidecars, error);
    intern(&target->contexts, first);
    return ok && (!first.sidecar_count || scratch_set_context(&target->scratch, &first, error));
}

void contexts_close(struct contexts *contexts)
{
    for (size_t i = 0; i < contexts->count; i++)
        input_context_close(&contexts->items[i]);
    free(contexts->items);
    map_close(&contexts->barren_probes);
}

bool contexts_select(struct target *target, uint32_t context, struct error *error)
{
    struct contexts *contexts = &target->contexts;
    if (context == contexts->selected)
        return true;
    contexts->selected = context;
    return scratch_set_context(&target->scratch, contexts_selected(contexts), error);
}

bool contexts_can_vary(const struct target *target)
{
    return target->setup.input->names_file;
}

// With the sidecars that the user named, if any.
static struct input_context begin_context(const struct target *target, const char *extension)
{
    const struct contexts *contexts = &target->contexts;
    const struct input_context *first = &contexts->items[0];
    if (target->config->extension_is_fixed || !contexts_can_vary(target) ||
        (contexts->extensions >= MAX_EXTENSIONS && !knows_extension(contexts, extension)))
        extension = extension_in(first);
    struct input_context context = {*extension ? format_string("%s", extension) : NULL,
                                    .capacity = 0};
    for (size_t i = 0; i < first->sidecar_count; i++)
        input_context_add(&context, first->sidecars[i].name, first->sidecars[i].path);
    return context;
}

// As name_field, for a path that may be no finding's.
static const char *field_of(const char *path, const char *key)
{
    return name_is_finding(basename(path)) ? name_field(basename(path), key) : NULL;
}

bool contexts_name_has_sidecars(const char *path)
{
    return field_of(path, SIDECARS_FIELD);
}

// The caller frees the path. NULL unless the file's name says that it has sidecars.
static char *stored_sidecars(const char *path)
{
    const char *id = field_of(path, SIDECARS_FIELD);
    return id ? format_string("%.*s../" SIDECARS_FOLDER "/%.*s", (int)(basename(path) - path), path,
                              (int)strspn(id, "0123456789abcdef"), id)
              : NULL;
}

static bool add_stored(struct target *target, const char *path, const char *extension,
                       uint32_t *context, struct error *error)
{
    struct input_context found = begin_context(target, extension);
    char *folder = target->config->sidecars ? NULL : stored_sidecars(path);
    bool ok = !folder || add_folder(&found, folder, error);
    free(folder);
    *context = intern(&target->contexts, found);
    return ok;
}

bool contexts_of_finding(struct target *target, const char *path, uint32_t *context,
                         struct error *error)
{
    const char *field = field_of(path, EXTENSION_FIELD);
    const char *extension = !field          ? extension_in(&target->contexts.items[0])
                            : *field == ',' ? ""
                                            : path_extension(path);
    return add_stored(target, path, extension, context, error);
}

bool contexts_of_import(struct target *target, const char *path, uint32_t *context)
{
    struct error ignored;
    if (name_is_finding(basename(path)))
        return contexts_of_finding(target, path, context, &ignored);
    return find_extension(&target->contexts, path_extension(path), context);
}

bool contexts_of_file(struct target *target, const char *path, struct input input,
                      uint32_t *context, struct error *error)
{
    struct contexts *contexts = &target->contexts;
    const char *extension = path_extension(path);
    struct error moved; // such a file may have been copied from its campaign, and its sidecars too
    if (contexts_name_has_sidecars(path) && add_stored(target, path, extension, context, &moved))
        return true;

    *context = intern(contexts, begin_context(target, extension));
    uint64_t key = XXH3_64bits(extension, strlen(extension));
    uint32_t barren = map_get(&contexts->barren_probes, key, 0);
    if (!contexts_can_vary(target) || target->config->sidecars || barren == MAX_BARREN_PROBES)
        return true;

    struct input_context found = begin_context(target, extension);
    bool ok = contexts_select(target, *context, error);
    uint32_t changes = target->scratch.context_changes;
    ok = ok && sidecar_probe(target, path, input, &found, error);
    if (target->scratch.context_changes != changes)
        contexts->selected = NO_CONTEXT;
    map_put(&contexts->barren_probes, key, 0,
            found.sidecar_count    ? 0
            : barren == MAP_ABSENT ? 1
                                   : barren + 1);
    *context = intern(contexts, found);
    return ok;
}
