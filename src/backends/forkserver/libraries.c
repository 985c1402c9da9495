#include "backends/forkserver/libraries.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "sandbox/stand_ins.h"

enum {
    LOADS_PER_PRELOAD = 32 // by runs, which cost about what a library adds to a new start
};

void libraries_close(struct libraries *libraries)
{
    space_close(&libraries->space);
    free(libraries->late);
}

static bool is_driver(const struct libraries *libraries, const char *path)
{
    return libraries->harness && strcmp(path, DRIVER_KERNEL_PATH) == 0;
}

// The file outside the scratch directory that has this one's contents in every run, or NULL. A
// program that an argument names by a relative path, as in `env ./program`, is loaded from a copy.
static const char *lasting_file(const struct libraries *libraries, const char *path)
{
    const struct scratch *scratch = libraries->scratch;
    size_t length = strlen(scratch->directory);
    if (is_driver(libraries, path))
        return DRIVER_PATH;
    if (strncmp(path, scratch->root, strlen(scratch->root)) != 0)
        return path;
    // Intel PT's layout goes by the kernel's names for files.
    if (libraries->native || strncmp(path, scratch->directory, length) != 0 || path[length] != '/')
        return NULL;
    return stand_ins_original(scratch->stand_ins, scratch->directory_fd, path + length + 1);
}

uint64_t libraries_function(const struct libraries *libraries, const char *name)
{
    const struct space *space = &libraries->space;
    for (size_t i = 0; i < space->loaded_count; i++) {
        const struct loaded_module *loaded = &space->loaded[i];
        const struct module *module = loaded->module;
        // A wrapper's shell has left its libraries here, but not in the process.
        if ((module->role != MODULE_LOADER && module->role != MODULE_LIBRARY) ||
            loaded->program != libraries->execs + 1)
            continue;
        uint64_t address = image_export(&module->image, name);
        if (address)
            return loaded->bias + address;
    }
    return 0;
}

static void remember_late(struct libraries *libraries, const struct module *module)
{
    libraries->late_loads++;
    for (size_t i = 0; i < libraries->late_count; i++)
        if (libraries->late[i] == module)
            return;
    if (!libraries_function(libraries, "dlopen"))
        return;
    libraries->late_execs = libraries->execs;
    libraries->has_traced_news |= module->traced;
    RESERVE(libraries->late, libraries->late_capacity, libraries->late_count + 1);
    libraries->late[libraries->late_count++] = module;
}

bool libraries_can_execute(const struct libraries *libraries, const char *path)
{
    struct image image;
    struct error ignored;
    path = lasting_file(libraries, path);
    if (!path || !image_open(&image, path, &ignored))
        return false;
    // Two programs with fixed addresses cannot share one cache of translations.
    bool fits = image.relocatable || image.end <= NEAR_ARENA;
    for (size_t i = 0; i < libraries->space.loaded_count && !image.relocatable; i++) {
        const struct module *other = libraries->space.loaded[i].module;
        if (!other->image.relocatable && strcmp(other->path, path) != 0)
            fits = false;
    }
    image_close(&image);
    return fits;
}

static enum module_role role_of(uint64_t mapper, enum phase phase)
{
    if (mapper == MAPPED_AS_EXECUTABLE)
        return MODULE_EXECUTABLE;
    if (mapper == MAPPED_AS_LOADER)
        return MODULE_LOADER;
    return mapper == MAPPED_AFTER_EXEC || phase == PHASE_LOADING ? MODULE_LIBRARY
                                                                 : MODULE_LATE_LIBRARY;
}

void libraries_warn_untraced(struct libraries *libraries, const char *what)
{
    if (libraries->log && !libraries->has_warned)
        log_note(libraries->log,
                 "warning: %s gives no edges, since it is packed, generated, or not loaded from a "
                 "lasting file by a dynamic loader; fuzz the unpacked program itself if you can",
                 what);
    libraries->has_warned = true;
}

// For code that cannot be a module, because another run may have it elsewhere.
static void warn_if_program(struct libraries *libraries, const char *path)
{
    // V8 maps a second copy of some of its own code.
    for (size_t i = 0; i < libraries->modules->count; i++)
        if (strcmp(libraries->modules->items[i]->path, path) == 0)
            return;
    struct image image;
    struct error ignored;
    if (libraries->has_warned || libraries->native || !image_open(&image, path, &ignored))
        return;
    image_close(&image);
    libraries_warn_untraced(libraries, path);
}

// Gives NULL for what is run as generated code.
static const struct module *module_of(struct libraries *libraries, const struct call *call,
                                      enum module_role role)
{
    const char *path = lasting_file(libraries, call->text);
    bool stays =
        path && (libraries->native || space_is_placed(&libraries->space, path, call->arguments[0]));
    if (role != MODULE_EXECUTABLE && !stays) {
        warn_if_program(libraries, call->text);
        return NULL;
    }
    if (is_driver(libraries, call->text))
        return &libraries->harness->driver;
    if (libraries->harness && path && strcmp(path, libraries->harness->program->path) == 0)
        role = MODULE_EXECUTABLE;
    struct error ignored;
    const struct module *module =
        module_list_add(libraries->modules, path ? path : call->text, role, &ignored);
    // An executable with fixed addresses needs no place kept for it.
    return module && (stays || !module->image.relocatable) ? module : NULL;
}

uint64_t libraries_place(struct libraries *libraries, const struct call *call, enum phase phase)
{
    const char *path = lasting_file(libraries, call->text);
    if (!path)
        return 0;
    // Under Intel PT, the traced libraries lie side by side, for one address filter to take them.
    if (libraries->native && call->arguments[2]) {
        const struct module *module = module_of(libraries, call, role_of(MAPPED_BY_GUEST, phase));
        if (!module || !module->traced)
            return space_place_apart(&libraries->space, path, call->arguments[0]);
    }
    return space_place(&libraries->space, path, call->arguments[0], call->arguments[1]);
}

uint64_t libraries_mapped(struct libraries *libraries, const struct call *call, enum phase phase)
{
    struct space *space = &libraries->space;
    uint64_t address = call->arguments[0], offset = call->arguments[1];
    enum module_role role = role_of(call->arguments[2], phase);
    if (libraries->native && role == MODULE_EXECUTABLE)
        space->loaded_count = 0;

    const struct module *module = module_of(libraries, call, role);
    struct loaded_module *loaded = module ? space_admit(space, module, address, offset) : NULL;
    if (module && role == MODULE_LATE_LIBRARY && phase == PHASE_RUNNING && libraries->load_once)
        remember_late(libraries, module);
    if (!loaded)
        return space_find(space, address) ? ANSWER_OVER_CODE : 0;
    if (phase != PHASE_RUNNING)
        loaded->program = libraries->execs + 1;
    if (role != MODULE_EXECUTABLE)
        return 0;
    bool loads_program = module->role == MODULE_LOADER ||
                         (module->role == MODULE_DRIVER && !module->image.interpreter);
    return loads_program ? ANSWER_LOADER : loaded->bias + module->image.entry;
}

uint64_t libraries_next_preload(struct libraries *libraries, uint64_t index, char *path)
{
    if (!libraries->load_once || libraries->execs != libraries->late_execs ||
        index >= libraries->late_count) {
        libraries->preloaded = libraries->late_count;
        libraries->late_loads = 0;
        libraries->has_traced_news = false;
        return 0;
    }
    snprintf(path, PATH_BYTES, "%s", libraries->late[index]->path);
    return libraries_function(libraries, "dlopen");
}

bool libraries_want_restart(const struct libraries *libraries)
{
    // Without edges only speed is at stake, and each start loads all the earlier ones again.
    return libraries->load_once && libraries->late_count > libraries->preloaded &&
           (libraries->has_traced_news ||
            libraries->late_loads > LOADS_PER_PRELOAD * libraries->preloaded);
}
