#include "model/modules.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

// Bytes of file. A late library this large is a toolkit behind a plugin, such as LLVM: its edges
// would drown the target's own.
enum {
    LATE_LIBRARY_LIMIT = 16 << 20
};

// Globs for library names, without the version and the ".so".
static const struct {
    const char *what;
    const char *stems[20];
} run_times[] = {
    {"loader", {"ld", "ld-linux*", "ld-musl*"}},
    {"C run-time",
     {"libc", "libc.musl*", "libm", "libmvec", "libpthread", "libdl", "librt", "libresolv",
      "libutil", "libanl", "libnsl", "libnss_*", "libBrokenLocale", "libthread_db",
      "libc_malloc_debug", "libgcc_s", "libatomic", "libssp"}},
    {"C++ run-time", {"libstdc++", "libc++", "libc++abi"}},
    {"sanitizer run-time",
     {"libasan", "libhwasan", "liblsan", "libtsan", "libubsan", "libclang_rt.*"}},
};

// Both "libc.so.6" and "libc-2.31.so" have the stem "libc"; "libc-client.so" does not.
static int stem_length(const char *name)
{
    int length = 0;
    while (name[length] && strncmp(name + length, ".so", 3) != 0 &&
           !(name[length] == '-' && isdigit((unsigned char)name[length + 1])))
        length++;
    return length;
}

// Which run-time a library of this name belongs to, or NULL.
static const char *run_time_of(const char *name)
{
    char *stem = format_string("%.*s", stem_length(name), name);
    const char *what = NULL;
    for (size_t i = 0; i < COUNT_OF(run_times); i++)
        for (const char *const *glob = run_times[i].stems; *glob; glob++)
            if (fnmatch(*glob, stem, 0) == 0)
                what = run_times[i].what;
    free(stem);
    return what;
}

bool module_is_sanitizer(const char *name)
{
    return run_time_of(name) == run_times[COUNT_OF(run_times) - 1].what;
}

static const char *why_not_by_default(const struct module *module)
{
    if (module->role == MODULE_EXECUTABLE)
        return NULL;
    if (module->role == MODULE_LOADER)
        return "loader";
    if (fnmatch("*/gconv/*.so", module->path, 0) == 0)
        return "C run-time";

    const char *run_time = run_time_of(module->name);
    if (!run_time && module->image.soname)
        run_time = run_time_of(module->image.soname);
    if (run_time)
        return run_time;
    if (module->role == MODULE_LATE_LIBRARY && module->image.file_size > LATE_LIBRARY_LIMIT)
        return "very large, and loaded late";
    return NULL;
}

// The plain comparison is for names that hold a glob's characters, such as the program "[".
static bool glob_matches(const char *glob, const char *text)
{
    return text && (strcmp(glob, text) == 0 || fnmatch(glob, text, 0) == 0);
}

static bool is_listed(const struct module *module, const char *const *globs)
{
    for (; globs && *globs; globs++)
        if (glob_matches(*globs, module->name) || glob_matches(*globs, module->image.soname) ||
            (strchr(*globs, '/') && glob_matches(*globs, module->path)))
            return true;
    return false;
}

const char *module_why_not(const struct module *module, const struct module_filter *filter)
{
    if (is_listed(module, filter->skip))
        return "named by --skip-module";
    if (filter->trace && *filter->trace)
        return is_listed(module, filter->trace) ? NULL : "not named by --module";
    return why_not_by_default(module);
}

bool image_is_loader(const struct image *image)
{
    return image->relocatable && !image->interpreter && image_export(image, "_dl_debug_state") &&
           !image_export(image, "_start");
}

static void module_free(struct module *module)
{
    image_close(&module->image);
    free(module->path);
    free(module);
}

struct module *module_list_add(struct module_list *list, const char *path, enum module_role role,
                               struct error *error)
{
    char *resolved = realpath(path, NULL);
    if (!resolved) {
        error_set(error, "cannot find %s, which the target loaded: %s; leave its files in place",
                  path, strerror(errno));
        return NULL;
    }
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->items[i]->path, resolved) == 0) {
            free(resolved);
            return list->items[i];
        }
    }

    struct module *module = allocate(1, sizeof *module);
    module->path = resolved;
    module->name = strrchr(resolved, '/') + 1;
    module->role = role;
    module->index = (uint32_t)list->count;
    if (!image_open(&module->image, resolved, error)) {
        module_free(module);
        return NULL;
    }
    if (role == MODULE_EXECUTABLE && image_is_loader(&module->image))
        module->role = MODULE_LOADER;
    module->why_not = module_why_not(module, &list->filter);
    module->traced = !module->why_not;

    RESERVE(list->items, list->capacity, list->count + 1);
    return list->items[list->count++] = module;
}

void module_list_close(struct module_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        module_free(list->items[i]);
    free(list->items);
    *list = (struct module_list){.filter = list->filter};
}
